"""100 labels on two linked tables, from their raw columns and links, beside logistic regression.

    python -m benchmarks.labeling_links FOLDER

The folder holds tolokers/nodes.tsv, tolokers/edges.csv.gz and cora/cora.npz. Scores are measured on the rows
not asked about: AUC for Tolokers, accuracy for Cora. Each batch of questions is a fifth of the
answers so far. Logistic regression gets random picks and the best of three strengths of regularisation.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.labeling_tasks import teach_until
from starlace import Labeler
from starlace.tables import Encoder

LABELS = 100
SEEDS = 4


def tolokers(folder):
    frame = pl.read_csv(folder / "tolokers/nodes.tsv", separator="\t").sort("id")
    table, edges = frame.drop("id", "banned"), pl.read_csv(folder / "tolokers/edges.csv.gz").to_numpy()
    return table, Encoder.fit(table).transform(table), edges, frame["banned"].to_numpy()


def cora(folder):
    file = np.load(folder / "cora/cora.npz")
    words, citations = (
        sparse.csr_array(tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr")))
        for name in ("attr", "adj")
    )
    return words, words.toarray(), np.column_stack(citations.nonzero()), file["labels"]


def score(chances, classes, y, asked):
    chances, y = np.delete(chances, asked, axis=0), np.delete(y, asked)
    return roc_auc_score(y, chances[:, 1]) if y.max() == 1 else (classes[chances.argmax(axis=1)] == y).mean()


def starlace(table, edges, y, seed):
    labeler = Labeler(table, edges, seed=seed)
    teach_until(labeler, y, LABELS)
    return score(labeler.predict_proba(), labeler.classes, y, list(labeler.labels))


def logistic(features, y):
    def run(strength, seed):
        asked = np.random.default_rng(seed).choice(len(y), LABELS, replace=False)
        model = LogisticRegression(C=strength, max_iter=1000).fit(features[asked], y[asked])
        return score(model.predict_proba(features), model.classes_, y, asked)

    return max(([run(strength, seed) for seed in range(SEEDS)] for strength in (0.1, 1, 10)), key=np.mean)


def with_link_features(vectors, edges):
    """Own values, the linked rows' means and the logarithm of the degree."""
    one_way = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(len(vectors),) * 2)
    adjacency = (one_way + one_way.T).sign()
    degrees = adjacency.sum(axis=1)[:, None]
    logs = np.log1p(degrees)
    return np.hstack(
        [vectors, adjacency @ vectors / np.maximum(degrees, 1), (logs - logs.mean()) / logs.std()]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for load in (tolokers, cora):
        table, vectors, edges, y = load(folder)
        results = {
            "Starlace, with links": [starlace(table, edges, y, seed) for seed in range(SEEDS)],
            "Starlace, without links": [starlace(table, None, y, seed) for seed in range(SEEDS)],
            "logistic, with link features": logistic(with_link_features(vectors, edges), y),
            "logistic, without": logistic(vectors, y),
        }
        for name, runs in results.items():
            print(f"{load.__name__:9}{name:30}{np.mean(runs):.3f} ± {np.std(runs, ddof=1):.3f}", flush=True)


if __name__ == "__main__":
    main()

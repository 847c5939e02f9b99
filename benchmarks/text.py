"""Labelling, strays and search on short messages, for each text encoding, beside a few lines of scikit-learn.

    python -m benchmarks.text FOLDER [--models words auto] [--seeds 3]

FOLDER has `banking77.csv` (the table), `banking77_new.csv` (new messages) and `strays.csv` (off-topic
ones), each with `id`, `text` and `truth`. Workspaces are built with the defaults. The peers get the same
messages as TF-IDF of words, or as the model's vectors; they label random rows and fit a logistic regression.
"""

import argparse
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from starlace import Workspace
from starlace.tables import Encoder

PER_CLASS = (1, 3, 10)
HITS = 10


def labelling(workspace, table, new):
    """The share of new messages that get their intent, after answering the workspace's questions."""
    truth, classes, asked = dict(table.select("id", "truth").iter_rows()), table["truth"].n_unique(), 0
    for number in PER_CLASS:
        while asked < number * classes:
            ids = workspace.suggest(min(11, number * classes - asked))
            workspace.teach(ids, [truth[id] for id in ids])
            asked += len(ids)
        yield (workspace.score(new.drop("truth"))["predicted_label"] == new["truth"]).mean()


def starlace(folder, model, table, new, strays, seeds):
    """Accuracy at each budget, the strays' AUC and the share of right hits; and the vectors, for a peer."""
    mixed = pl.concat([table, strays])
    first = Workspace.create(folder / "all", mixed.drop("truth"), text_model=model)
    auc = roc_auc_score(np.arange(len(mixed)) >= len(table), first.frame()["anomaly_score"])
    accuracies = []
    for seed in range(seeds):
        path = shutil.copytree(first.path, folder / f"seed-{seed}")  # a rebuild reuses the embeddings
        workspace = Workspace.create(path, table.drop("truth"), text_model=model, seed=seed)
        accuracies.append(list(labelling(workspace, table, new)))
    queries = new.unique("text", keep="first").select(query="text", wanted="truth")
    hits = workspace.search_text(queries["query"], HITS).join(queries, "query").join(table, "id")
    right = (hits["wanted"] == hits["truth"]).sum() / (HITS * len(queries))
    return [*np.mean(accuracies, axis=0), auc, right], first


def peer(vectors, new_vectors, table, new, seeds):
    """`vectors` are those of the table and then of the strays."""
    truth, size = table["truth"].to_numpy(), len(table)
    accuracies = []
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(size)
        for rows in (order[: number * len(set(truth))] for number in PER_CLASS):
            model = LogisticRegression(C=100, max_iter=1000).fit(vectors[rows], truth[rows])
            accuracies.append(model.score(new_vectors, new["truth"]))
    distances = NearestNeighbors(n_neighbors=HITS, metric="cosine").fit(vectors).kneighbors()[0]
    auc = roc_auc_score(np.arange(vectors.shape[0]) >= size, distances.mean(axis=1))
    hits = NearestNeighbors(n_neighbors=HITS, metric="cosine").fit(vectors[:size]).kneighbors(new_vectors)[1]
    right = (truth[hits] == new["truth"].to_numpy()[:, None]).mean()
    return [*np.reshape(accuracies, (seeds, -1)).mean(axis=0), auc, right]


def print_line(name, figures):
    *accuracies, auc, right = figures
    shown = ", ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies)
    print(f"| {name} | {shown}% | {auc:.3f} | {100 * right:.1f}% |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=["words", "auto"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The number of unique classes")  # scikit-learn, at one label a class
    table, new, strays = (
        pl.read_csv(options.folder / f"{name}.csv") for name in ("banking77", "banking77_new", "strays")
    )
    print("| | New messages right at 1, 3 and 10 labels a class | Strays' AUC | Right hits |")
    print("| --- | --- | --- | --- |")
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            figures, workspace = starlace(Path(folder), model, table, new, strays, options.seeds)
            used = workspace.text_models["text"]
            print_line(f"Starlace, {used}", figures)
            if used == "words":
                tfidf = TfidfVectorizer(sublinear_tf=True)
                vectors = (
                    tfidf.fit_transform(pl.concat([table, strays])["text"]),
                    tfidf.transform(new["text"]),
                )
            else:
                encoder = Encoder.fit(table.select("text"), text_model=model)
                vectors = np.array(workspace.vectors), encoder.transform(new)
            name = "TF-IDF" if used == "words" else used
            print_line(f"scikit-learn, {name}", peer(*vectors, table, new, options.seeds))


if __name__ == "__main__":
    main()

"""What the labels are for: business tables, finding a rare class, wrong labels and honest confidence.

    python -m benchmarks.labeling_tasks DATA [--only tables find suspects confidence] [--seeds 4]

Needs `pip install cleanlab`. DATA holds tables/{adult,german_credit,titanic}.csv, text/banking77.csv and
events/{ffsd,handbook}.csv.gz, each with its answer in `truth`; linked/{tolokers,amlsim}; and the tables of
benchmarks/labeling.py in labeling/. The peer is scikit-learn's logistic regression with its defaults.
With `--only tables`, DATA may be a copy of the Rdatasets repository instead, for ten other business tables.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import OneHotEncoder

from benchmarks.labeling import print_table
from benchmarks.labeling_tables import OTHER_BUSINESS, rdatasets
from starlace import Labeler, Workspace
from starlace.tables import Encoder

BUSINESS = ("adult", "german_credit", "titanic")
ANSWERS = (30, 100, 300)
DRAWS = 5  # of the peer's random picks, for each seed


def logistic():
    return LogisticRegression(max_iter=1000)


def read(path, answer="truth"):
    frame = pl.read_csv(path, infer_schema_length=None)
    return frame.drop("id", answer, strict=False), np.unique(frame[answer], return_inverse=True)[1]


def plain(frame):
    """z-scores, and a 0/1 for each value of a column that has at most 50."""
    numbers = frame.select(pl.selectors.numeric().cast(float)).select(pl.all().fill_null(pl.all().median()))
    scores = numbers.select(((pl.all() - pl.all().mean()) / pl.all().std()).fill_nan(0)).to_numpy()
    coded = [column.to_dummies() for column in frame if column.dtype == pl.String and column.n_unique() <= 50]
    return np.hstack([scores, *coded])


def teach_until(labeler, y, budget):
    """Each batch is a fifth of the answers so far."""
    while (count := len(labeler.labels)) < budget:
        rows = labeler.suggest(min(budget - count, max(1, count // 5)))
        labeler.teach(rows, y[rows])


def tables(data, seeds):
    if (data / "csv").is_dir():
        return compare_on(list(rdatasets(data, OTHER_BUSINESS)), seeds)
    return compare_on([(name, *read(data / f"tables/{name}.csv")) for name in BUSINESS], seeds)


def compare_on(tables, seeds):
    lines = []
    for _, frame, y in tables:
        features, runs = plain(frame), []
        for seed in seeds:
            random = np.random.default_rng([seed, 3])
            kept, pool = np.split(random.permutation(len(y)), [len(y) // 3])
            labeler = Labeler(frame[pool], seed=seed)
            for budget in ANSWERS:
                teach_until(labeler, y[pool], budget)
                classifier = labeler.classifier()
                picks = (random.choice(pool, budget, replace=False) for _ in range(DRAWS))
                peers = [
                    logistic().fit(features[rows], y[rows]).decision_function(features[kept])
                    if y[rows].std()
                    else np.zeros(len(kept))
                    for rows in picks
                ]
                peer = np.mean([roc_auc_score(y[kept], scores) for scores in peers])
                labels, confidence = classifier.predict_with_confidence(frame[kept])
                gap = confidence.mean() - (labels == y[kept]).mean()
                runs.append(
                    [roc_auc_score(y[kept], classifier.predict_proba(frame[kept])[:, -1]), peer, 100 * gap]
                )
        lines.append(np.reshape(runs, (len(seeds), len(ANSWERS), 3)).mean(axis=0).T)
    print_table(
        [
            "AUC at 30 / 100 / 300 answers",
            "Starlace",
            "Random picks, logistic regression",
            "Confidence less accuracy",
        ],
        [
            [name, joined(ours, ".3f"), joined(peer, ".3f"), joined(gap, "+.0f")]
            for name, (ours, peer, gap) in zip(
                [*(table[0] for table in tables), "Mean"], [*lines, np.mean(lines, axis=0)], strict=True
            )
        ],
    )


def rare_classes(data):
    """A name, a table, its links, its entity columns, and 1 for the rare class, 0 for the rest, or -1."""
    nodes = pl.read_csv(data / "linked/tolokers/nodes.tsv", separator="\t")
    yield "Tolokers", nodes.drop("banned"), data / "linked/tolokers/edges.csv.gz", [], nodes["banned"]
    nodes = pl.read_csv(data / "linked/amlsim/nodes.csv")
    yield (
        "AMLSim",
        nodes.drop("isFraud", "fraudStep"),
        data / "linked/amlsim/transactions.csv",
        [],
        nodes["isFraud"],
    )
    for name, file, entities in [
        ("S-FFSD", "ffsd", ["Source", "Target", "Location", "Type"]),
        ("Handbook", "handbook", ["CUSTOMER_ID", "TERMINAL_ID"]),
    ]:
        log = pl.read_csv(data / f"events/{file}.csv.gz")
        yield name, log.drop("truth"), None, entities, (log["truth"] == "fraud").cast(int).fill_null(-1)


def find(data, seeds):
    lines = []
    for name, table, edges, entities, truth in rare_classes(data):
        with tempfile.TemporaryDirectory() as folder:
            workspace, y = Workspace.create(Path(folder) / "workspace", table, edges), truth.to_numpy()
            ids, features = workspace.frame()[:, 0].to_numpy(), workspace.vectors
            if entities:
                coded = OneHotEncoder().fit_transform(table[entities].to_numpy())
                features = sparse.hstack([sparse.csr_array(features), coded], format="csr")
                workspace.skip(ids[y < 0])
            runs = []
            for seed in seeds:
                random = np.random.default_rng(seed)
                known = np.r_[
                    random.choice(np.flatnonzero(y == 1), 5, False),
                    random.choice(np.flatnonzero(y == 0), 15, False),
                ]
                runs.append([found_by_starlace(workspace, ids, y, known), found_by_peer(features, y, known)])
        lines.append(
            [name, *(f"{np.mean(run):.0f} ({min(run)} to {max(run)})" for run in np.transpose(runs))]
        )
    print_table(["Found in 100 reviews", "Starlace", "Logistic regression, retrained"], lines)


def found_by_starlace(workspace, ids, y, known):
    row_of, rows = {id: row for row, id in enumerate(ids.tolist())}, known.tolist()
    for _ in range(10):
        new = rows if len(rows) == len(known) else rows[-10:]
        workspace.teach(ids[new], np.array(["ok", "rare"])[y[new]])
        rows += [row_of[id] for id in workspace.suggest(10, find="rare")]
    workspace.forget(ids[rows[:-10]])
    return y[rows[len(known) :]].sum()


def found_by_peer(features, y, known):
    rows = known
    for _ in range(10):
        scores = np.where(y < 0, -np.inf, logistic().fit(features[rows], y[rows]).decision_function(features))
        scores[rows] = -np.inf
        rows = np.r_[rows, np.argpartition(-scores, 10)[:10]]
    return y[rows[len(known) :]].sum()


def suspects(data, seeds):
    from cleanlab.rank import get_label_quality_scores

    paths = [data / f"tables/{name}.csv" for name in BUSINESS] + [data / "text/banking77.csv"]
    paths += [data / f"labeling/{name}.csv.gz" for name in ("optdigits", "segment", "vehicle")]
    lines = []
    for path in paths:
        frame, y = read(path, "label" if path.parent.name == "labeling" else "truth")
        features = Encoder.fit(frame).transform(frame) if "text" in frame.columns else plain(frame)
        labeler, runs = Labeler(frame), []
        for seed in seeds:
            random, classes = np.random.default_rng(seed), y.max() + 1
            flipped, given = random.choice(len(y), len(y) // 10, replace=False), y.copy()
            given[flipped] = (y[flipped] + random.integers(1, classes, len(flipped))) % classes
            labeler.teach(np.arange(len(y)), given)
            chances = cross_val_predict(logistic(), features, given, cv=5, method="predict_proba")
            theirs = np.argsort(get_label_quality_scores(given, chances))[: len(flipped)]
            runs.append(
                100 * np.isin([labeler.suspect_labels(len(flipped)).rows, theirs], flipped).mean(axis=1)
            )
        lines.append([path.name.partition(".")[0], *(f"{share:.1f}" for share in np.mean(runs, axis=0))])
    print_table(["Flipped labels found, %", "Starlace", "cleanlab"], lines)


def confidence(data, seeds):
    frame, y = read(data / "text/banking77.csv")
    lines = []
    for classes, unrelated in [(77, 0), (77, 3), (10, 0), (10, 3)]:
        runs = []
        for seed in seeds:
            random = np.random.default_rng([seed, 4])
            rows = np.flatnonzero(np.isin(y, random.choice(77, classes, replace=False)))
            noise = pl.DataFrame(
                {
                    "a": random.normal(size=len(rows)),
                    "b": random.random(len(rows)),
                    "c": random.choice(list("wxyz"), len(rows)),
                }
            )
            labeler = Labeler(frame[rows].hstack(noise.get_columns()[:unrelated]), seed=seed)
            for each in (1, 3, 10):
                teach_until(labeler, y[rows], each * classes)
                rest = np.delete(np.arange(len(rows)), list(labeler.labels))
                runs.append(
                    [(labeler.predict(rest) == y[rows][rest]).mean(), labeler.confidence(rest).mean()]
                )
        means = 100 * np.reshape(runs, (len(seeds), 3, 2)).mean(axis=0).T
        lines.append(
            [f"{classes} intents, {unrelated} unrelated columns", *(joined(mean, ".0f") for mean in means)]
        )
    print_table(["1 / 3 / 10 labels a class", "Accuracy, %", "Mean confidence, %"], lines)


def joined(figures, form):
    return " / ".join(format(figure, form) for figure in figures)


def main():
    tasks = {task.__name__: task for task in (tables, find, suspects, confidence)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=tasks, default=tasks)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    for name in options.only:
        tasks[name](options.data, range(options.seeds))


if __name__ == "__main__":
    main()

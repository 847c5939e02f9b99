"""Measures raw event logs, built with no options, against a few lines of pandas and scikit-learn.

    python -m benchmarks.events quality DATA [--logs ffsd handbook amlsim]
    python -m benchmarks.events speed FOLDER [--events 100000 1000000]

DATA has events/ffsd.csv.gz and events/handbook.csv.gz, each with a column `truth` that no method sees, and
linked/amlsim. Only rows with a truth are scored. "Later" is the average precision on the last 30% of a log,
with the first 70% labelled. The speed run writes generated card logs to FOLDER, and times whole commands.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import OneHotEncoder, scale

from benchmarks import build
from starlace import Workspace

# The peers are told the entities and the amount. Starlace is told nothing.
LOGS = {
    "ffsd": (["Source", "Target", "Location", "Type"], "Amount"),
    "handbook": (["CUSTOMER_ID", "TERMINAL_ID"], "TX_AMOUNT"),
}


def by_starlace(log: pd.DataFrame, taught: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each event's anomaly score, and its chance of fraud once the labels are taught."""
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(f"{folder}/log.csv", index=False)
        workspace = Workspace.create(f"{folder}/workspace", f"{folder}/log.csv")
        ids, scores = workspace.frame([workspace.names.id, "anomaly_score"])
        workspace.teach(ids[taught.index.to_numpy()], taught.tolist())
        return scores.to_numpy(), workspace.probabilities()["fraud"].to_numpy()


def by_pandas(log: pd.DataFrame, taught: pd.Series, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The same from the amount and each entity's count so far: as a sum of z-scores, and by regression."""
    entities, amount = LOGS[name]
    features = scale(np.log1p(np.column_stack([log[amount], *(log.groupby(c).cumcount() for c in entities)])))
    wide = sparse.hstack([features, OneHotEncoder().fit_transform(log[entities])]).tocsr()
    model = LogisticRegression(max_iter=300).fit(wide[taught.index], taught == "fraud")
    return features.sum(axis=1), model.predict_proba(wide)[:, 1]


def quality(data: Path, names: list[str]) -> None:
    print("| Data | Method | AUC | Frauds in the top 100 | Later |\n| --- | --- | --- | --- | --- |")
    for name in (name for name in LOGS if name in names):
        log = pd.read_csv(data / "events" / f"{name}.csv.gz")  # both are in time order
        truth = log.pop("truth").dropna()
        taught, later = truth[truth.index < 0.7 * len(log)], truth[truth.index >= 0.7 * len(log)]
        found = {"Starlace": by_starlace(log, taught), "pandas": by_pandas(log, taught, name)}
        for method, (scores, chances) in found.items():
            precision = average_precision_score(later == "fraud", chances[later.index])
            print(
                f"| {name} | {method} | {ranking(truth == 'fraud', scores[truth.index])} | {precision:.3f} |"
            )
    if "amlsim" in names:
        folder = data / "linked" / "amlsim"
        accounts = pd.read_csv(folder / "nodes.csv")
        with tempfile.TemporaryDirectory() as out:
            workspace = Workspace.create(
                out, accounts[["nodeid", "init_balance"]], folder / "transactions.csv"
            )
            scores = workspace.frame(["anomaly_score"]).to_series().to_numpy()
        print(f"| amlsim | Starlace | {ranking(accounts['isFraud'], scores)} | |")


def ranking(frauds: pd.Series, scores: np.ndarray) -> str:
    return f"{roc_auc_score(frauds, scores):.3f} | {frauds.to_numpy()[np.argsort(-scores)[:100]].sum()}"


def write_log(folder: Path, events: int) -> Path:
    """A month of card payments: ten a user, with a few busy merchants, and no device for a fifth."""
    path, rng = folder / f"events-{events}.csv", np.random.default_rng(0)
    if not path.exists():
        user = rng.integers(events // 10, size=events)
        seconds = rng.integers(30 * 86_400, size=events).astype("m8[s]")
        pl.DataFrame(
            {
                "paid_at": (np.datetime64("2025-01-01") + seconds).astype("M8[ms]"),
                "user_id": user,
                "card_id": 3 * user + rng.binomial(2, 0.1, events),
                "device_id": pl.Series(2 * user + rng.binomial(1, 0.2, events)).set(
                    pl.Series(rng.random(events) < 0.2), None
                ),
                "merchant_id": (events // 50 * rng.random(events) ** 3).astype(int),
                "amount": rng.lognormal(3 + user % 10 / 5, 0.8).round(2),
            }
        ).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def speed(folder: Path, sizes: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_log(folder, events) for events in (build.WARM_UP_ROWS, *sizes)]
    results = [build.measure("build", path, "--out", path.with_suffix("")) for path in paths][1:]
    for events, (seconds, memory) in zip(sizes, results, strict=True):
        print(
            f"{events:,} events: {seconds:.1f} s, {memory:.2f} GB, {seconds / results[0][0]:.1f}× the first"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--logs", nargs="+", default=[*LOGS, "amlsim"])
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    if options.part == "quality":
        quality(options.folder, options.logs)
    else:
        speed(options.folder, options.events)


if __name__ == "__main__":
    main()

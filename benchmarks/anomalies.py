"""`Detector` beside PyOD's IForest, KNN, LOF and ECOD, all at their default settings.

    pip install pyod
    python -m benchmarks.anomalies FOLDER [--only clean|unlabelled|rules|nsl-kdd] [--no-peers]

FOLDER holds ADBench's .npz files (arrays X and y, where 1 marks an anomaly), and for the last part NSL-KDD's
20% training file with a header, as nsl_kdd_train20.csv.gz. Every figure is a mean over three seeds.

Clean: fit on half the normal rows, at most 10,000; test on the others and on all anomalies.
Unlabelled: at most 5,000 normal rows, and anomalies up to 5% of their number; fitted and scored together.
Fresh rows: fit on half the normal rows, at most 5,000, with default settings; flag the others.
Peers get z-scored columns. IForest is the only peer that --no-peers keeps.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from starlace import Detector

SEEDS = range(3)
EXPLAINED = 100  # flagged anomalies a set and seed

Figures = dict[str, float]
Protocol = Callable[[np.ndarray, np.ndarray, int, bool], Figures]


def shuffled(y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The normal rows and the anomalies."""
    rng = np.random.default_rng(seed)
    return rng.permutation(np.flatnonzero(y == 0)), rng.permutation(np.flatnonzero(y == 1))


def contaminated(normal: np.ndarray, anomalies: np.ndarray, share: float) -> np.ndarray:
    return np.concatenate([normal, anomalies[: round(share * len(normal))]])


def peer_scores(train: np.ndarray, test: np.ndarray | None, seed: int, peers: bool) -> dict[str, np.ndarray]:
    """Without `test`, the peers' own scores of their training rows, in which no row is its own neighbour."""
    scale = StandardScaler().fit(train).transform
    models = {"IForest": IForest(random_state=seed)} | (
        {"KNN": KNN(), "LOF": LOF(), "ECOD": ECOD()} if peers else {}
    )
    fitted = {name: model.fit(scale(train)) for name, model in models.items()}
    return {
        name: model.decision_scores_ if test is None else model.decision_function(scale(test))
        for name, model in fitted.items()
    }


def aucs(y: np.ndarray, scores: dict[str, np.ndarray]) -> Figures:
    return {name: roc_auc_score(y, values) for name, values in scores.items()}


def clean(X: np.ndarray, y: np.ndarray, seed: int, peers: bool) -> Figures:
    normal, anomalies = shuffled(y, seed)
    train, new = np.split(normal, [min(len(normal) // 2, 10_000)])
    test = np.concatenate([new, anomalies])
    detector = Detector(0.05, assume_clean=True, random_state=seed).fit(X[train])
    scores = {"Detector": -detector.score_samples(X[test])} | peer_scores(X[train], X[test], seed, peers)
    return aucs(y[test], scores) | {"False alarms at 5%": 100 * (detector.predict(X[new]) == -1).mean()}


def unlabelled(X: np.ndarray, y: np.ndarray, seed: int, peers: bool) -> Figures:
    normal, anomalies = shuffled(y, seed)
    rows = contaminated(normal[:5000], anomalies, 0.05)
    return mixed(X[rows], y[rows], peer_scores(X[rows], None, seed, peers), seed) | fresh(X[normal], seed)


def fresh(normal: np.ndarray | pl.DataFrame, seed: int) -> Figures:
    """The false alarms among rows that the detector has not seen. `normal` is shuffled."""
    size = min(len(normal) // 2, 5000)
    p_values = Detector(random_state=seed).fit(normal[:size]).p_values(normal[size : size + 20_000])
    return {f"Fresh rows at {rate:.0%}": 100 * (p_values <= rate).mean() for rate in (0.01, 0.05)}


def mixed(
    table: np.ndarray | pl.DataFrame, y: np.ndarray, others: dict[str, np.ndarray], seed: int
) -> Figures:
    detector = Detector(0.01, random_state=seed).fit(table)
    scores, flagged, odd = -detector.score_samples(table), detector.predict(table) == -1, y == 1
    iforest = others["IForest"]
    shares = {
        "False alarms at 1%": flagged[~odd],
        "Caught": flagged[odd],
        "by IForest's top 1%": iforest[odd] > np.quantile(iforest, 0.99),
        "by IForest at equal false alarms": iforest[odd] > np.sort(iforest[~odd])[-flagged[~odd].sum() - 1],
        "Caught above 99% of normal rows": scores[odd] > np.quantile(scores[~odd], 0.99),
        "by IForest": iforest[odd] > np.quantile(iforest[~odd], 0.99),
    }
    return aucs(y, {"Detector": scores} | others) | {name: 100 * mask.mean() for name, mask in shares.items()}


def rules(X: np.ndarray, y: np.ndarray, seed: int, peers: bool) -> Figures:
    """Fit as in the unlabelled protocol on half of each class, and try the rules on the other half."""
    (normal, new_normal), (anomalies, new_anomalies) = (np.array_split(rows, 2) for rows in shuffled(y, seed))
    rows = contaminated(normal[:5000], anomalies, 0.05)
    detector = Detector(random_state=seed).fit(X[rows])
    caught = anomalies[detector.predict(X[anomalies]) == -1][:EXPLAINED]
    found = detector.explain(X[caught])
    short = [rule for rule in found if rule.short]
    if not short:
        return {"Explained": len(found), "Short": 0, "Exact": 0}

    def median_share(rows: np.ndarray) -> float:
        frame = pl.DataFrame(X[rows], schema=detector.columns_, orient="row")
        return 100 * float(np.median([frame.select(rule.to_polars().mean()).item() for rule in short]))

    return {
        "Explained": len(found),
        "Short": len(short),
        "Exact": sum(rule.normal_matches == 0 for rule in short),
        "Conditions": np.mean([len(rule.conditions) for rule in short]),
        "New normal rows met %": median_share(new_normal[:20_000]),
        "New anomalies met %": median_share(new_anomalies),
    }


def nsl_kdd(path: Path, seed: int, peers: bool) -> Figures:
    """`Detector` reads the CSV as it is. Peers get its categories as 0/1 columns."""
    table = pl.read_csv(path)
    y = (table["label"] != "normal").to_numpy().astype(int)
    rows = contaminated(*shuffled(y, seed), 0.02)
    with tempfile.TemporaryDirectory() as folder:
        table[rows].drop("label", "difficulty").write_csv(Path(folder) / "traffic.csv")
        frame = pl.read_csv(Path(folder) / "traffic.csv", infer_schema_length=None)
    numbers = frame.to_dummies(["protocol_type", "service", "flag"]).to_numpy()
    figures = mixed(frame, y[rows], peer_scores(numbers, None, seed, peers), seed)
    return figures | fresh(frame.filter(y[rows] == 0), seed)


def show(title: str, runs: dict[str, list[Figures]]) -> None:
    table = pl.concat(
        [pl.DataFrame(figures, strict=False).mean() for figures in runs.values()], how="diagonal_relaxed"
    )
    print(f"\n| {title} | {' | '.join(table.columns)} |\n|{' --- |' * (1 + table.width)}")
    for name, row in zip(
        [*runs, "**Mean**"], [*table.rows(named=True), table.mean().row(0, named=True)], strict=True
    ):
        digits = {
            column: 3 if column in ("Detector", "IForest", "KNN", "LOF", "ECOD") else 2 for column in row
        }
        cells = ["" if value is None else f"{value:.{digits[column]}f}" for column, value in row.items()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    protocols: dict[str, Protocol] = {"clean": clean, "unlabelled": unlabelled, "rules": rules}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=[*protocols, "nsl-kdd"])
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.npz"), key=lambda path: path.name.lower())
    for title, protocol in protocols.items():
        if options.only in (None, title):
            runs = {}
            for path in paths:
                with np.load(path) as data:
                    runs[path.stem] = [protocol(data["X"], data["y"], seed, options.peers) for seed in SEEDS]
            show(title, runs)
    if options.only in (None, "nsl-kdd"):
        path = options.folder / "nsl_kdd_train20.csv.gz"
        show("nsl-kdd", {"NSL-KDD": [nsl_kdd(path, seed, options.peers) for seed in SEEDS]})


if __name__ == "__main__":
    main()

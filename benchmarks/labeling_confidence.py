"""How far mean confidence is from accuracy, and the fit of the coefficients in labeling/calibration.py.

    python -m benchmarks.labeling_confidence DATA [--seeds 2]
    python -m benchmarks.labeling_confidence FOLDER --unseen

DATA is as for benchmarks/labeling_tasks.py, with linked/cora and anomalies/*.npz. A case is a data set, a
budget and a way to pick, averaged over the seeds. With `--unseen`, the tables in FOLDER (*.csv.gz, with a
column `label`) are measured, and nothing is fitted.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import least_squares

from benchmarks import labeling_runs
from benchmarks.labeling import print_table
from starlace.labeling.calibration import COEFFICIENTS, Signs

TOO_SURE = 1.3  # what overconfidence counts for, against as much underconfidence
UNSEEN = 0.3  # and an error in the share of unseen classes
SHRINKAGE = 0.045
FOLDS = 6


def measured(name, picks, budget, labeler, y):
    rest = np.delete(np.arange(len(y)), list(labeler.labels))
    return {
        "name": name,
        "picks": picks,
        "budget": budget,
        "each": budget / len(np.unique(y)),
        "accuracy": (labeler.predict(rest) == y[rest]).mean(),
        "confidence": labeler.confidence(rest).mean(),
        "unseen": 1 - np.isin(y[rest], labeler.classes).mean(),
    }, Signs.read(*labeler._fit[0].blend.examined())


def importance(runs):
    """Generated clouds and the first few answers count for less, and the one real task of 77 for more."""
    name, budget = pl.col("name").str, pl.col("budget")
    weight = pl.when(name.starts_with("77 intents") & (budget > 70)).then(3).when(name.contains("clouds"))
    return runs.select(weight.then(0.6).otherwise(1) * pl.when(budget < 5).then(0.6).otherwise(1)).to_series()


def fitted(runs, signs, weights):
    accuracy, share = runs["accuracy"].to_numpy(), runs["unseen"].to_numpy()

    def errors(coefficients):
        known, unseen = signs.estimates(coefficients)
        gaps = known * (1 - unseen) - accuracy
        gaps *= np.where(gaps > 0, TOO_SURE, 1)
        return np.r_[weights * gaps, weights * UNSEEN * (unseen - share), SHRINKAGE * coefficients]

    return least_squares(errors, np.zeros(len(COEFFICIENTS))).x


def cross_validated(runs, signs, weights):
    """Each run's confidence, by coefficients fitted without its data set."""
    folds = np.unique([name.partition(",")[0] for name in runs["name"]], return_inverse=True)[1] % FOLDS
    confidence = np.empty(len(runs))
    for fold in range(FOLDS):
        known, unseen = signs.estimates(fitted(runs, signs, weights * (folds != fold)))
        confidence[folds == fold] = (known * (1 - unseen))[folds == fold]
    return runs.with_columns(confidence=confidence)


def report(title, runs):
    gap, each = 100 * (pl.col("confidence") - pl.col("accuracy")), pl.col("each")
    cases = runs.group_by("name", "picks", "budget", "each").agg(gap=gap.mean())
    parts = {
        "Under 2": each < 2,
        "2 to 9": each.is_between(2, 9.9),
        "10 or more": each > 9.9,
        "All": each > 0,
    }
    lines = []
    for name, part in parts.items():
        gaps = cases.filter(part)["gap"]
        counts = [len(gaps), (gaps > 8).sum(), (gaps < -8).sum()]
        lines.append(
            [name, *map(str, counts), f"{gaps.abs().mean():.1f}", f"{gaps.max():+.0f}, {gaps.min():+.0f}"]
        )
    print(f"\n{title}")
    print_table(["Labels a class", "Cases", "Over by 8", "Under by 8", "Mean gap", "Worst"], lines)


def summarise(results, fit):
    runs, signs = zip(*results, strict=True)
    runs, signs = pl.DataFrame(runs), Signs(*map(np.array, zip(*signs, strict=True)))
    report("With the coefficients in use", runs)
    if fit:
        weights = importance(runs).to_numpy()
        report("Cross-validated", cross_validated(runs, signs, weights))
        print("COEFFICIENTS:", fitted(runs, signs, weights).round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--unseen", action="store_true")
    options = parser.parse_args()
    data, seeds = options.data, range(options.seeds)
    if options.unseen:
        labelers = labeling_runs.sampled(labeling_runs.tables_in(data), seeds)
    else:
        labelers = labeling_runs.labelers(data, seeds)
    results = [
        measured(name, *stop, labeler, y)
        for name, labeler, y in labelers
        for stop in labeling_runs.stops(labeler, y)
        if len(labeler.classes) > 1
    ]
    summarise(results, fit=not options.unseen)


if __name__ == "__main__":
    main()

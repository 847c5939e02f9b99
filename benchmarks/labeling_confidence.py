"""How far mean confidence is from accuracy, and the fit of the coefficients in labeling/calibration.py.

    python -m benchmarks.labeling_confidence DATA RDATASETS [--seeds 2]
    python -m benchmarks.labeling_confidence FOLDER RDATASETS --unseen

DATA is as for benchmarks/labeling_tasks.py, with linked/cora and anomalies/*.npz, and RDATASETS is a copy of
that repository. A case is a data set, a budget and a way to pick, averaged over the seeds. With `--unseen`,
other tables are measured, with those in FOLDER (*.csv.gz, with a column `label`), and nothing is fitted.
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import least_squares

from benchmarks import labeling_runs
from benchmarks.labeling import print_table
from benchmarks.labeling_tables import OTHER_BUSINESS, TUNING_BUSINESS, TUNING_CLASSES, UNSEEN, rdatasets
from starlace.labeling.calibration import COEFFICIENTS, Signs

TOO_SURE = 1.5  # what overconfidence counts for, against as much underconfidence
ROBUST = 0.15  # past which a gap counts in proportion, and not squared
FOLDS = 6


def measured(name, picks, budget, labeler, y):
    rest = np.delete(np.arange(len(y)), list(labeler.labels))
    return {
        "name": name,
        "picks": picks,
        "budget": budget,
        "classes": len(labeler.classes),
        "accuracy": (labeler.predict(rest) == y[rest]).mean(),
        "confidence": labeler.confidence(rest).mean(),
    }, Signs.read(*labeler._fit[0].blend.examined())


def importance(runs):
    """Clouds, few answers and others' picks count for less, and the one real task of 77 for more."""
    name, budget = pl.col("name").str, pl.col("budget")
    weight = pl.when(name.starts_with("77 intents") & (budget > 70)).then(3).when(name.contains("clouds"))
    picks = pl.when(pl.col("picks") == "suggested").then(1).otherwise(0.6)
    return runs.select(weight.then(0.6).otherwise(1) * picks * (budget / 30).clip(0, 1).sqrt()).to_series()


def fitted(runs, signs, weights):
    def errors(coefficients):
        gaps = signs.estimates(coefficients)[0] - runs["accuracy"].to_numpy()
        return np.sqrt(weights) * gaps * np.where(gaps > 0, TOO_SURE, 1)

    return least_squares(errors, np.zeros(len(COEFFICIENTS)), loss="soft_l1", f_scale=ROBUST).x


def cross_validated(runs, signs, weights):
    """Each run's confidence, by coefficients fitted without its data set."""
    folds = np.unique([name.partition(",")[0] for name in runs["name"]], return_inverse=True)[1] % FOLDS
    confidence = np.empty(len(runs))
    for fold in range(FOLDS):
        estimates, _ = signs.estimates(fitted(runs, signs, weights * (folds != fold)))
        confidence[folds == fold] = estimates[folds == fold]
    return runs.with_columns(confidence=np.where(runs["classes"] > 1, confidence, runs["confidence"]))


def report(title, runs):
    gap, budget = 100 * (pl.col("confidence") - pl.col("accuracy")), pl.col("budget")
    cases = runs.group_by("name", "picks", "budget").agg(gap=gap.mean())
    parts = {
        "Under 10": budget < 10,
        "10 to 29": budget.is_between(10, 29),
        "30 to 99": budget.is_between(30, 99),
        "100 or more": budget >= 100,
        "All": budget > 0,
    }
    lines = []
    for name, part in parts.items():
        gaps = cases.filter(part)["gap"]
        counts = [len(gaps), (gaps > 8).sum(), (gaps < -8).sum()]
        lines.append(
            [name, *map(str, counts), f"{gaps.abs().mean():.1f}", f"{gaps.max():+.0f}, {gaps.min():+.0f}"]
        )
    print(f"\n{title}")
    print_table(["Labels", "Cases", "Over by 8", "Under by 8", "Mean gap", "Worst"], lines)


def summarise(results, fit):
    runs, signs = zip(*results, strict=True)
    runs, signs = pl.DataFrame(runs), Signs(*map(np.array, zip(*signs, strict=True)))
    report("With the coefficients in use", runs)
    right = np.random.default_rng(0).binomial(runs["budget"], runs["accuracy"])
    report("An audit of as many random rows", runs.with_columns(confidence=right / runs["budget"]))
    if fit:
        weights = (importance(runs) * (runs["classes"] > 1)).to_numpy()
        report("Cross-validated", cross_validated(runs, signs, weights))
        print("COEFFICIENTS:", fitted(runs, signs, weights).round(2).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("rdatasets", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--unseen", action="store_true")
    options = parser.parse_args()
    data, seeds = options.data, range(options.seeds)
    if options.unseen:
        tables = chain(labeling_runs.tables_in(data), rdatasets(options.rdatasets, UNSEEN))
        labelers = labeling_runs.sampled(tables, seeds)
    else:
        tables = rdatasets(options.rdatasets, TUNING_BUSINESS, OTHER_BUSINESS, TUNING_CLASSES)
        labelers = chain(labeling_runs.labelers(data, seeds), labeling_runs.sampled(tables, seeds))
    results = [
        measured(name, *stop, labeler, y)
        for name, labeler, y in labelers
        for stop in labeling_runs.stops(labeler, y)
    ]
    summarise(results, fit=not options.unseen)


if __name__ == "__main__":
    main()

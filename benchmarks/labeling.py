"""Accuracy after a few labels, beside peers, on every `NAME.csv.gz` in a folder (the class is in `label`).

    python -m benchmarks.labeling FOLDER [--plot curves.png] [--keep FOLDER] [--only NAME...]

Needs `pip install matplotlib scikit-activeml graphlearning`. Columns are z-scored. Each seed shuffles the
rows and keeps at most 5,000. Accuracy is measured on the rows not asked about.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.labeling_peers import CONTESTANTS

PER_CLASS = (1, 2, 3, 5, 7, 10)
SHOWN = [PER_CLASS.index(number) for number in (1, 3, 10)]
SEEDS = 3
MAX_ROWS = 5000


def measure(path, contestant):
    """Mean percentages over the seeds: accuracy at each budget in one row, and classes found in another."""
    frame = pl.read_csv(path, infer_schema_length=None)
    X, y = frame.drop("label").to_numpy().astype(float), np.unique(frame["label"], return_inverse=True)[1]
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    classes, runs = len(set(y)), []
    for seed in range(SEEDS):
        rows = np.random.default_rng([seed, 1]).permutation(len(X))[:MAX_ROWS]
        steps = contestant(X[rows], y[rows], [classes * number for number in PER_CLASS], seed)
        runs.append(
            [
                (np.delete(predicted == y[rows], asked).mean(), len(set(y[rows][asked])) / classes)
                for asked, predicted in steps
            ]
        )
    return 100 * np.mean(runs, axis=0).T


def measure_or_recall(path, name, keep):
    kept = keep and keep / f"{name} {path.name}.npy"
    if kept and kept.exists():
        return np.load(kept)
    result = measure(path, CONTESTANTS[name])
    if kept:
        keep.mkdir(parents=True, exist_ok=True)
        np.save(kept, result)
    return result


def with_best_graphlearning(results):
    """Put in place of graphlearning's rules the one with the best mean at each budget."""
    rules = np.array([result for name, result in results.items() if name.startswith("graphlearning")])
    if not len(rules):
        return results
    best = rules[:, :, 0].mean(axis=1).argmax(axis=0)
    merged = np.stack([rules[rule, :, :, budget] for budget, rule in enumerate(best)], axis=-1)
    return {name.split(",")[0]: merged if "," in name else result for name, result in results.items()}


def print_table(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(cells), "|")
    print()


def report(tables, results):
    means = {name: result.mean(axis=0) for name, result in results.items()}
    print_table(
        ["Mean accuracy, %", "1 label a class", "3", "10", "Classes found at 10, %"],
        [[name, *(f"{x:.1f}" for x in (*mean[0, SHOWN], mean[1, -1]))] for name, mean in means.items()],
    )
    results = with_best_graphlearning(results)
    shown = np.array([result[:, 0, SHOWN] for result in results.values()]).round().astype(int)
    cells = np.where(shown == shown.max(axis=0), np.char.mod("**%d**", shown), shown.astype(str))
    print_table(
        ["1 / 3 / 10 labels a class", *results],
        [[table, *map(" / ".join, cells[:, number])] for number, table in enumerate(tables)],
    )


def plot(tables, results, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(-(-len(tables) // 4), 4, figsize=(11, 7), sharex=True, layout="constrained")
    for number, (table, panel) in enumerate(zip(tables, panels.flat, strict=False)):
        for name, result in with_best_graphlearning(results).items():
            style = {"linewidth": 2.4, "zorder": 3} if name == "Starlace" else {"linewidth": 1.1}
            panel.plot(PER_CLASS, result[number, 0], label=name, **style)
        panel.set(title=table, xticks=PER_CLASS)
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panels.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    figure.supxlabel("Labels a class")
    figure.supylabel("Accuracy on the other rows, %")
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="draw the learning curves in this file")
    parser.add_argument("--keep", type=Path, help="keep the peers' results in this folder, and reuse them")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=CONTESTANTS, help="run only these")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.csv.gz"))
    if not paths:
        parser.error(f"{options.folder} has no .csv.gz file")
    results = {}
    for name in options.only:
        keep = None if name in ("Starlace", "PAL") else options.keep
        results[name] = np.array([measure_or_recall(path, name, keep) for path in paths])
    tables = [path.name.removesuffix(".csv.gz") for path in paths]
    report(tables, results)
    if options.plot:
        plot(tables, results, options.plot)


if __name__ == "__main__":
    main()

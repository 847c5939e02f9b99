"""Pairwise F1 of duplicate groups, with no labels, beside character TF-IDF and Splink.

    python -m benchmarks.duplicates FOLDER [--splink PYTHON]
    python -m benchmarks.duplicates --rows 1000000

FOLDER has CSV files with an `id` and a `truth` column; no method sees either. Generated tables follow them.
Workspaces are built with the defaults. PYTHON is an interpreter that has Splink and pandas. With `--rows`,
the search alone is timed on so many generated people, a tenth of them repeats.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.cluster import pair_confusion_matrix
from sklearn.neighbors import NearestNeighbors

from benchmarks.records import companies, generate, people, products
from starlace import Workspace
from starlace.duplicates.groups import chains
from starlace.duplicates.linkage import link
from starlace.duplicates.roles import roles_of, tidy
from starlace.tables import read_table

SHAPES = {"clean": (2_000, 0), "few": (2_000, 40), "many": (600, 400, 6)}


def starlace(path):
    workspace = Workspace.create(path.with_suffix(""), path, text_model="words")
    found, groups = workspace.duplicates(), np.arange(len(workspace))
    rows = workspace.frame([workspace.names.id]).with_row_index("row")
    rows = found.join(rows, left_on="id", right_on=workspace.names.id)
    groups[rows["row"]] = -rows["group"].to_numpy()
    return groups


def trigrams(table):
    """Link rows whose cosine is more than halfway from that of the tenth neighbour to 1."""
    texts = [" ".join(filter(None, row)) for row in table.iter_rows()]
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(texts)
    distances, rows = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors()
    near = distances < distances[:, -1:] / 2
    return chains(np.column_stack([np.nonzero(near)[0], rows[near]]), table.height)


def splink(python, path):
    script = Path(__file__).with_name("duplicates_splink.py")
    run = subprocess.run([python, "-P", script, path], stdout=subprocess.PIPE, text=True)
    return None if run.returncode else np.array(run.stdout.split(), int)


def quality(truth, groups):
    if groups is None:
        return "error"
    (_, false), (missed, right) = pair_confusion_matrix(truth, groups) // 2
    return f"{2 * right / (2 * right + false + missed):.3f}" if right + missed else f"{false} false pairs"


def tables(folder):
    for path in sorted(folder.glob("*.csv")):
        yield path.stem, pl.read_csv(path, infer_schema=False).drop("id")
    for kind in (people, companies, products):
        for name, shape in SHAPES.items():
            yield f"{kind.__name__}, {name}", generate(kind, *shape, seed=1)


def speed(table):
    read, start = read_table(table.drop("truth")), time.perf_counter()
    cells = pl.DataFrame([tidy(column) for column in read.frame])
    found = link(cells, roles_of(cells, read.kinds))
    seconds = time.perf_counter() - start
    print(
        f"{table.height:,} rows: {seconds:.0f} s, F1 {quality(table['truth'], found.groups[found.record_of])}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--splink", metavar="PYTHON")
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    if options.rows:
        speed(generate(people, options.rows - options.rows // 10, options.rows // 10, seed=1))
    if options.folder:
        print("| Table | Rows | Starlace | Character TF-IDF | Splink |")
        for name, table in tables(options.folder):
            with tempfile.TemporaryDirectory() as scratch:
                path, given = Path(scratch, "table.csv"), table.drop("truth")
                given.write_csv(path)
                found = [
                    starlace(path),
                    trigrams(given),
                    *([splink(options.splink, path)] if options.splink else []),
                ]
            figures = " | ".join(quality(table["truth"], groups) for groups in found)
            print(f"| {name} | {table.height:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

"""Time and peak memory of reading and encoding generated tables, beside plain CSV readers.

    python -m benchmarks.tables FOLDER [--rows 1000000]

FOLDER receives the generated files: ROWS mixed rows, the same rows as a German spreadsheet saves them, and
ten edges a row. Each figure comes from a process of its own. The peers (Polars, pandas) only split cells and
parse plain numbers, so they show the floor. They cannot read the German file without options.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

CASES = [
    ("rows.csv", "polars"),
    ("rows.csv", "pandas"),
    ("rows.csv", "read_table"),
    ("german.csv", "read_table"),
    ("rows.csv", "Encoder"),
    ("edges.csv", "polars"),
    ("edges.csv", "pandas"),
    ("edges.csv", "read_table"),
]


def generate(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    words = pl.Series([f"word{number}" for number in range(5000)])
    rows = pl.DataFrame(
        {
            "id": "A" + pl.Series(np.arange(count)).cast(pl.String),
            "amount": rng.lognormal(6, 2, count).round(2),
            "age": rng.integers(18, 90, count),
            **{f"score_{number}": rng.normal(size=count).round(4) for number in range(4)},
            "seen": pl.Series(rng.integers(1.6e9, 1.7e9, count) * 10**6).cast(pl.Datetime("us")),
            "active": rng.random(count) < 0.5,
            "segment": words.gather(rng.integers(0, 8, count)),
            "shop": words.gather(rng.integers(0, 5000, count)),
            "note": words.gather(rng.zipf(1.3, 8 * count) % 5000).reshape((count, 8)).arr.join(" "),
        }
    )
    rows.write_csv(folder / "rows.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    with (folder / "german.csv").open("wb") as file:
        file.write(b"Konten\r\n\r\n")
        file.flush()
        rows.write_csv(
            file, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M", line_terminator="\r\n"
        )
    ends = {end: rows["id"].gather(rng.integers(0, count, 10 * count)) for end in ("source", "target")}
    pl.DataFrame({**ends, "value": rng.lognormal(4, 1, 10 * count).round(2)}).write_csv(folder / "edges.csv")


def prepared(path: Path, method: str) -> Callable[[], object]:
    if method == "polars":
        return lambda: pl.read_csv(path)
    if method == "pandas":
        import pandas as pd

        return lambda: pd.read_csv(path)
    from starlace.tables import Encoder, read_table

    if method == "read_table":
        return lambda: read_table(path, ids=["source", "target"] if path.stem == "edges" else [])
    table = read_table(path)
    return lambda: Encoder.fit(table.frame, table.kinds).transform(table.frame)


def measure(path: Path, method: str) -> None:
    work = prepared(path, method)
    start, cpu = time.perf_counter(), time.process_time()
    work()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    size = path.stat().st_size / 1e6
    print(f"{path.name:11} {size:4.0f} MB  {method:11} {seconds:6.2f} s {cpu:6.2f} s of CPU {peak:5.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--case", nargs=2, metavar=("FILE", "METHOD"), help="run one case in this process")
    options = parser.parse_args()
    folder = options.folder / str(options.rows)
    if options.case:
        return measure(folder / options.case[0], options.case[1])
    if not (folder / "edges.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # In a process of its own, since a child starts from its parent's peak of memory.
        (
            maker := multiprocessing.get_context("spawn").Process(
                target=generate, args=(folder, options.rows)
            )
        ).start()
        maker.join()
    for case in CASES:
        subprocess.run(
            [sys.executable, "-m", "benchmarks.tables", *sys.argv[1:], "--case", *case], check=True
        )


if __name__ == "__main__":
    main()

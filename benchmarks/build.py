"""Times `starlace build`, and the query commands on its result, at two sizes of generated data.

    python -m benchmarks.build FOLDER [--rows 100000 1000000] [--only data|build|queries]

Each table has an id, six number columns (one with gaps), three categories, a date and a short text, and ten
links a row with an amount and a time. The CSV files are written to FOLDER once and then reused. Every command
runs as its own process, on all cores, after an untimed small run has filled the kernel cache. Needs POSIX.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

LINKS_A_ROW = 10
WARM_UP_ROWS = 20_000
SEGMENTS = 40


def write_data(folder: Path, rows: int) -> tuple[Path, Path]:
    table, edges = folder / f"accounts-{rows}.csv", folder / f"payments-{rows}.csv"
    if edges.exists():
        return table, edges
    rng = np.random.default_rng(0)
    segment = rng.integers(SEGMENTS, size=rows)
    numbers = rng.normal(0, 2, (SEGMENTS, 6))[segment] + rng.normal(size=(rows, 6))
    ids = "A" + pl.Series(rng.permutation(rows)).cast(pl.String).str.zfill(8)
    words = pl.Series(["".join(letters) for letters in rng.choice(list("aeioubdfgklmnprst"), (3000, 6))])

    def names(prefix: str, codes: np.ndarray) -> pl.Series:
        return prefix + pl.Series(codes).cast(pl.String)

    def times(count: int, unit: str, span: int) -> np.ndarray:
        return (np.datetime64("2020-01-01") + rng.integers(span, size=count).astype(f"m8[{unit}]")).astype(
            "M8[ms]"
        )

    note = [words[(segment * 70 + rng.zipf(1.5, rows)) % len(words)].alias(str(place)) for place in range(6)]
    pl.DataFrame(
        {
            "account": ids,
            "balance": np.exp(6 + numbers[:, 0] / 2).round(2),
            "income": np.exp(9 + numbers[:, 1] / 4).round(),
            "age": np.clip(45 + 5 * numbers[:, 2], 18, 99).astype(int),
            "logins": rng.poisson(np.exp(1 + numbers[:, 3] / 3)),
            "risk": numbers[:, 4].round(3),
            "rating": pl.Series(
                np.where(rng.random(rows) < 0.1, np.nan, numbers[:, 5].round(2)), nan_to_null=True
            ),
            "plan": names("plan ", segment % 4),
            "channel": names("channel ", rng.integers(8, size=rows)),
            "country": names("country ", (segment + rng.zipf(2, rows)) % 120),
            "opened": pl.Series(times(rows, "D", 2000)).dt.date(),
            "note": pl.select(pl.concat_str(note, separator=" ")).to_series(),
        }
    ).write_csv(table)
    links = LINKS_A_ROW * rows
    pl.DataFrame(
        {
            "source": ids[rng.integers(rows, size=links)],
            "target": ids[(rows * rng.random(links) ** 2).astype(int)],  # a few rows receive many
            "amount": rng.lognormal(4, 1, links).round(2),
            "time": times(links, "s", 10**8),
        }
    ).write_csv(edges, datetime_format="%Y-%m-%d %H:%M:%S")
    return table, edges


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one command."""
    command = [sys.executable, "-m", "starlace", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def commands(folder: Path, rows: int) -> dict[str, list[object]]:
    out = folder / f"workspace-{rows}"
    table, edges = folder / f"accounts-{rows}.csv", folder / f"payments-{rows}.csv"
    cycle = (
        "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a) WHERE a.anomaly_flag AND x.time < y.time AND y.time < z.time"
    )
    return {
        "build": ["build", table, "--edges", edges, "--out", out],
        "similar": ["similar", out, "A00000007"],
        "similar --where": ["similar", out, "A00000007", "--where", "age > 60"],
        "anomalies": ["anomalies", out],
        "match --count": ["match", out, cycle, "--count"],
        "match --count, again": ["match", out, cycle, "--count"],
        "label, to the first question": ["label", out],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", choices=["data", "build", "queries"], help="run one part")
    options = parser.parse_args()
    if options.only == "data":
        options.folder.mkdir(parents=True, exist_ok=True)
        for rows in [WARM_UP_ROWS, *options.rows]:
            write_data(options.folder, rows)
        return
    # In a process of its own, since a child's peak memory starts at its parent's.
    subprocess.run([sys.executable, "-m", "benchmarks.build", *sys.argv[1:], "--only", "data"], check=True)
    print("| Command | " + " | ".join(f"{rows:,} rows" for rows in options.rows) + " | Growth |")
    print("| --- " * (len(options.rows) + 2) + "|")
    for name, warm_up in commands(options.folder, WARM_UP_ROWS).items():
        if options.only in (None, "build" if name == "build" else "queries"):
            measure(*warm_up)
            results = [measure(*commands(options.folder, rows)[name]) for rows in options.rows]
            cells = [f"{seconds:.1f} s, {memory:.2f} GB" for seconds, memory in results]
            growth = ", ".join(
                f"{last / first:.1f}×" for first, last in zip(results[0], results[-1], strict=True)
            )
            print(f"| `{name}` | {' | '.join(cells)} | {growth} |", flush=True)


if __name__ == "__main__":
    main()

"""Times the everyday commands on a small table, where starting up is most of the work.

    python -m benchmarks.commands AIR_ROUTES [--runs 7]

AIR_ROUTES is a folder with airports.csv and routes.csv. Each command runs as its own process: once untimed,
which fills the caches of bytecode, kernels and results, and then --runs times. The median is printed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUSIEST = "MATCH (a)-->(b) RETURN a, count(*) AS routes ORDER BY routes DESC LIMIT 10"


def commands(data: Path, scratch: Path) -> dict[str, list[object]]:
    out, airports = scratch / "workspace", data / "airports.csv"
    own = {
        "--help": ["--help"],
        "build": ["build", airports, "--edges", data / "routes.csv", "--out", out],
        "similar": ["similar", out, "ATL"],
        "anomalies": ["anomalies", out],
        "anomalies --links": ["anomalies", out, "--links"],
        "match --count": ["match", out, "MATCH (a)-->(b)-->(c)-->(a)", "--count"],
        "match, a query": ["match", out, BUSIEST],
        "label, to the first question": ["label", out],
        "labels": ["labels", out],
        "duplicates": ["duplicates", out],
        "score": ["score", out, airports],
        "export": ["export", out, scratch / "results.csv"],
    }
    floor = {"python -c 'import numba, polars'": ["-c", "import numba, polars"]}
    return {name: ["-m", "starlace", *arguments] for name, arguments in own.items()} | floor


def seconds(arguments: list[object], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    print("| Command | Time |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments in commands(options.data, Path(scratch)).items():
            times = [seconds(arguments, environment) for _ in range(1 + options.runs)]
            print(f"| `{name}` | {statistics.median(times[1:]):.2f} s |", flush=True)


if __name__ == "__main__":
    main()

"""Generated accounts whose ids, cells and column names are as awkward as a page can get."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

SCRIPT = "<script>window.hacked = 1</script>"
IMAGE = '<img src=x onerror="window.hacked = 1">'
MARKUP_COLUMN = "<b>region</b>"
LONG_ID = "12345678901234567891"
LARGE = 2**53 + 1
IDS = ["007", LONG_ID, SCRIPT, "a/b?c=d&e#f", "__proto__", *(f"r{n}" for n in range(5, 300))]
OUTLIER = "r299"


def tables():
    random, size = np.random.default_rng(0), len(IDS)
    group = np.arange(size) % 3
    amounts = np.round(100 + 200 * group + random.normal(0, 10, size), 2)
    amounts[-1] = 250_000
    rows = pl.DataFrame(
        {
            "account": IDS,
            "owner": [IMAGE, "=1+1", *(f"Owner number {n}" for n in range(2, size))],
            MARKUP_COLUMN: [["north", "south", SCRIPT][n] for n in group],
            "amount": amounts,
            "age": [None if n % 50 == 9 else 20 + 10 * group[n] + n % 7 for n in range(size)],
            "opened": [datetime(2020, 1, 1) + timedelta(days=int(n)) for n in random.integers(0, 900, size)],
            "serial": [LARGE + 2 * n for n in range(size)],
        }
    )
    sources, targets = np.repeat(np.arange(size), 12), random.integers(0, size, 12 * size)
    links = pl.DataFrame(
        {
            "source": np.array(IDS)[sources],
            "target": np.array(IDS)[targets],
            "sum paid": random.integers(1, 1000, len(sources)),
            "time": [
                datetime(2024, 1, 1) + timedelta(hours=int(n)) for n in random.permutation(len(sources))
            ],
        }
    )
    return rows, links


def payments():
    """A log, whose last payment is far too large."""
    random, size = np.random.default_rng(0), 600
    return pl.DataFrame(
        {
            "payment": range(size),
            "time": [datetime(2024, 1, 1) + timedelta(minutes=97 * n) for n in range(size)],
            "card": [f"c{n}" for n in random.integers(0, 29, size - 1)] + ["c7"],
            "shop_id": random.integers(0, 40, size),
            "amount": [*np.round(random.uniform(5, 80, size - 1), 2), 9000.0],
        }
    )

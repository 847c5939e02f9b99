from datetime import datetime, timedelta

import numpy as np
import polars as pl


def gaussian(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def payments(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": rng.lognormal(4, 0.5, rows).round(2),
            "items": rng.poisson(3, rows),
            "channel": rng.choice(["web", "shop", "phone"], rows, p=[0.6, 0.3, 0.1]),
            "member": rng.random(rows) < 0.3,
            "paid": [
                datetime(2024, 1, 1) + timedelta(hours=int(hours)) for hours in rng.integers(8760, size=rows)
            ],
            "age": pl.Series(
                np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 10, rows).round())
            ).fill_nan(None),
        }
    )


def payment(**changes):
    """One ordinary payment, but for the changes."""
    usual = {
        "amount": 55.0,
        "items": 3,
        "channel": "web",
        "member": False,
        "paid": datetime(2024, 6, 1),
        "age": 40.0,
    }
    return pl.DataFrame([usual | changes], schema=payments(1).schema)


def sentences(rows, seed=0):
    """Messages to a bank."""
    rng = np.random.default_rng(seed)
    parts = [
        ["please", "can you", "I would like to", "how do I", "help me"],
        ["cancel", "check", "block", "explain", "change", "refund"],
        ["my card", "the transfer", "this payment", "my account", "the fee"],
        ["today", "from last week", "in the app", "as soon as possible", "again"],
        ["thanks", "thank you", "regards", "cheers"],
    ]
    return [" ".join(rng.choice(words) for words in parts) for _ in range(rows)]


def orders(rows):
    """A table with no randomness, on whose first 40 rows detector-1.safetensors was fitted."""
    step = pl.int_range(rows, eager=True)
    return pl.DataFrame(
        {
            "net": step * 37 % 101,
            "gross": (step * 37 % 101 * 1.25 + step % 3).scatter([3, 9], None),
            "via": (step % 3).replace_strict({0: "web", 1: "shop", 2: "web"}),
            "day": [datetime(2024, 1, 1) + timedelta(days) for days in step * 7 % 50],
            "fee": [1] * 41 + [2] * (rows - 41),
        }
    )

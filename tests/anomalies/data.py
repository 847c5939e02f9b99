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

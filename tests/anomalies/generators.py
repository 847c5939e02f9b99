"""Tables without anomalies, of the kinds on which a false-alarm rate is hard to keep."""

from datetime import datetime

import numpy as np
import polars as pl

from tests.anomalies.data import payments


def small_group(rng, n):
    return np.c_[rng.normal(size=(n, 3)), (rng.random((n, 1)) < 0.05) * rng.lognormal(4, 0.3, (n, 3))]


def gaps(rng, n):
    return np.where(rng.random((n, 30)) < np.geomspace(1e-4, 0.1, 30), np.nan, rng.normal(size=(n, 30)))


def codes(rng, n):
    return pl.DataFrame({f"c{c}": [f"v{v}" for v in np.minimum(rng.zipf(2 + c, n), 40)] for c in range(3)})


def clusters(rng, n):
    centres = np.random.default_rng(0).normal(size=(40, 48))
    return pl.DataFrame({"e": centres[np.minimum(rng.geometric(0.15, n), 39)] + rng.normal(size=(n, 48))})


def orders(rng, n):
    """Ten an hour, so later rows are later in time. Customers signed up long ago."""
    hours = np.arange(n) / 10
    days = {
        "signed_up": -1 - 300 * rng.random(n),
        "ordered": hours / 24,
        "sent": hours / 24 + rng.gamma(2, 1, n),
    }
    start = np.datetime64(datetime(2024, 1, 1))
    times = {name: start + (values * 86_400e6).astype("m8[us]") for name, values in days.items()}
    return pl.DataFrame(times | {"amount": rng.lognormal(size=n)})


def serial(rng, n):
    steps = {
        "invoice": rng.integers(3, 9, n),
        "created_at": rng.integers(1, 9000, n),
        "day": rng.random(n) < 0.2,
    }
    numbers = pl.DataFrame({name: step.cumsum() for name, step in steps.items()})
    return numbers.with_columns(
        pl.col("created_at") + 1_700_000_000, year=2020 + np.arange(n) // 100, amount=rng.lognormal(size=n)
    )


def batches(rng, n):
    """Batches come and go, and a meter counts up by fits and starts."""
    hours = np.arange(n)
    columns = {
        "made": np.datetime64("2024-01-01", "us") + hours.astype("m8[h]"),
        "batch": [f"b{number}" for number in (hours // 25 - rng.integers(2, size=n))],
        "meter": rng.lognormal(0, 2, n).cumsum(),
        "weight": rng.normal(size=n),
    }
    return pl.DataFrame(columns)


GENERATORS = {
    "normal": lambda rng, n: rng.normal(size=(n, 5)),
    "heavy tails": lambda rng, n: rng.standard_t(2, (n, 60)),
    "one count": lambda rng, n: rng.poisson(2, (n, 1)),
    "counts": lambda rng, n: rng.poisson(1, (n, 2)),
    "many counts": lambda rng, n: rng.poisson([0.02, 0.1, 0.5, 1, 3], (n, 5)),
    "ties": lambda rng, n: rng.lognormal(size=(n, 2)).round(),
    "few rare flags": lambda rng, n: rng.random((n, 12)) < 0.01,
    "rare flags": lambda rng, n: rng.random((n, 200)) < np.geomspace(1e-4, 0.05, 200),
    "very rare flags": lambda rng, n: rng.random((n, 200)) < 3e-4,
    "constants": lambda rng, n: np.c_[rng.normal(size=(n, 2)), np.ones((n, 3)), rng.random((n, 20)) < 5e-4],
    "small group": small_group,
    "gaps": gaps,
    "categories": codes,
    "mixed": lambda rng, n: payments(n, rng.integers(1 << 30)),
    "vectors": clusters,
    "dates": orders,
    "serial numbers": serial,
    "text": lambda rng, n: pl.DataFrame(
        {"note": [" ".join(f"w{w}x" for w in rng.zipf(1.3, 9)) for _ in range(n)]}
    ),
}

"""Finds laundering rings in generated payments, by asking all four questions of one workspace.

The data is generated here, and the rings are planted: each passes a large sum around three accounts in
rising time, and one of the three is a young account in a hurry. An analyst has confirmed one such account.
Ordinary payments form many cycles by chance, and some honest accounts are anomalous too, so neither the
pattern nor the anomaly score finds the other rings alone.

    python examples/payment_rings.py
"""

import datetime
import tempfile

import numpy as np
import polars as pl

from starlace import Workspace

ACCOUNTS, PAYMENTS, RINGS, SHOPS = 3_000, 36_000, 6, 10

CYCLE = "MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a)"
RISING = "x.time < y.time AND y.time < z.time"


def generate(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame, list[tuple[str, ...]]]:
    """Accounts, payments, and the planted rings, each starting at its young account."""
    rng = np.random.default_rng(seed)
    names = np.array([f"A{number:04}" for number in range(ACCOUNTS)])
    special = rng.choice(ACCOUNTS, 3 * RINGS + SHOPS, replace=False)
    rings, shops = special[SHOPS:].reshape(RINGS, 3), special[:SHOPS]

    age, logins = rng.integers(200, 4000, ACCOUNTS), rng.poisson(8, ACCOUNTS)
    age[rings[:, 0]], logins[rings[:, 0]] = rng.integers(2, 15, RINGS), rng.poisson(60, RINGS)
    region = rng.choice(["north", "south", "east", "west"], ACCOUNTS)
    accounts = pl.DataFrame({"account": names, "age_days": age, "logins": logins, "region": region})

    activity = np.ones(ACCOUNTS)
    activity[shops] = 20
    payer, payee = rng.choice(ACCOUNTS, (2, PAYMENTS), p=activity / activity.sum())
    ring_hours = rng.uniform(0, 2000, (RINGS, 1)) + rng.uniform(1, 20, (RINGS, 3)).cumsum(axis=1)
    ring_amounts = rng.uniform(3000, 9000, (RINGS, 1)) * [1, 0.98, 0.96]
    payments = pl.DataFrame(
        {
            "payer": names[np.append(payer, rings)],
            "payee": names[np.append(payee, np.roll(rings, -1, axis=1))],
            "amount": np.append(rng.lognormal(4, 1, PAYMENTS), ring_amounts).round(2),
            "time": np.append(rng.uniform(0, 2100, PAYMENTS), ring_hours),
        }
    ).with_columns(
        time=datetime.datetime(2025, 1, 1) + pl.duration(seconds=(pl.col("time") * 3600).cast(int))
    )
    return accounts, payments, [tuple(ring) for ring in names[rings].tolist()]


def main() -> None:
    accounts, payments, planted = generate()
    confirmed = planted[0][0]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(folder, accounts, payments)
        workspace.teach(confirmed, "fraud")
        print(f"Generated {ACCOUNTS:,} accounts, {payments.height:,} payments and {RINGS} planted rings.")
        print(f"{confirmed} is a confirmed fraud.\n")

        rising = f"{CYCLE} WHERE {RISING}"
        anomalous = f"{rising} AND a.anomaly_flag"
        resembling = (
            f"{CYCLE}, (known:fraud)-[:SIMILAR]->(a) WHERE {RISING} AND a.anomaly_flag"
            " RETURN DISTINCT a, b, c"
        )
        print(f"{workspace.count(rising).value:5,} cycles of three payments in rising time")
        print(f"{workspace.count(anomalous).value:5,} of them start at an anomalous account")
        found = workspace.match(resembling).frame().sort("a")
        print(f"{found.height:5,} of those start at one that resembles the confirmed fraud:\n")
        for ring, rule in zip(found.rows(), workspace.explain(found["a"]), strict=True):
            print(f"  {' -> '.join(ring)}  {'planted' if ring in planted else 'by chance':9}  {rule}")
        others = set(planted[1:])
        print(f"\nFound {len(others & set(found.rows()))} of the {len(others)} other planted rings.")


if __name__ == "__main__":
    main()

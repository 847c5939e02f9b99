"""Goes from a raw log of card payments to a case file, with no options.

The log is generated here, and the fraud is planted: one gang shares a phone, on which four accounts pay with
stolen cards. One of the accounts tries card after card, and stands out. The other three pay once each, look
ordinary, and are found only through the phone.

    python examples/card_log.py [FOLDER]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from starlace import Workspace

USERS, PAYMENTS, SHOPS, TRIES = 800, 6_000, 150, 7
GANG = [9001, 9002, 9003, 9004]


def generate(seed: int = 0) -> pl.DataFrame:
    """A month of payments, in no order. A fifth of the users pay without a known device."""
    rng = np.random.default_rng(seed)
    honest, stolen = rng.integers(USERS, size=PAYMENTS), [GANG[0]] * TRIES + GANG[1:]
    cards = np.append(2 * honest + (rng.random(PAYMENTS) < 0.1), 5000 + np.arange(len(stolen)))
    seconds = rng.integers(30 * 86_400, size=len(cards))
    seconds[PAYMENTS : PAYMENTS + TRIES] = 20 * 86_400 + rng.integers(40, 200, TRIES).cumsum()
    log = {
        "paid_at": (np.datetime64("2025-03-01") + seconds.astype("m8[s]")).astype(str),
        "user_id": np.append(honest, stolen),
        "card_number": [f"4111********{card:04}" for card in cards],
        "device_id": [f"D{user}" if user % 5 else "-" for user in honest] + ["D7777"] * len(stolen),
        "merchant_id": (SHOPS * rng.random(len(cards)) ** 2).astype(int),
        "amount": rng.lognormal(3.5, 0.8, len(cards)).round(2),
    }
    return pl.DataFrame(log).sample(fraction=1, shuffle=True, seed=seed)


def investigate(folder: Path) -> None:
    generate().write_csv(folder / "payments.csv")
    workspace = Workspace.create(folder / "cards", folder / "payments.csv")
    print(f"{len(workspace):,} events, with the entities {', '.join(workspace.entity_columns)}.\n")

    worst = workspace.anomalies(top=3)
    for id, rule in worst["id", "rule"].rows():
        print(f"  event {id:4}  {rule}")
    user = workspace.entities("user_id", top=1).row(0, named=True)
    print(f"\nThe worst user is {user['id']}: {user['events']} payments of {user['total']:.2f} in all.")

    workspace.teach(workspace.events("user_id", user["id"])["id"], "fraud")  # as an analyst would confirm
    shared = workspace.query(
        "MATCH (:fraud)-[:device_id]->(d)<-[:device_id]-(e) WHERE e.label IS NULL"
        " RETURN DISTINCT d.id AS device, e.user_id AS user ORDER BY user"
    )
    device = shared["device"][0]
    print(f"Its device {device} was also used by {', '.join(map(str, shared['user']))}.")

    case = folder / "case.xlsx"
    count = workspace.export(case, where=pl.col("device_id") == device, rules=True, links=True)
    print(f"Wrote those {count} payments, their rules and their entities to {case}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chosen = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        chosen.mkdir(parents=True, exist_ok=True)
        investigate(chosen)

from datetime import datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2024, 3, 1)


def payments(count=1200, seed=0):
    """A month of card payments, and then six in a minute by the card "stolen"."""
    rng = np.random.default_rng(seed)
    user = rng.integers(150, size=count)
    seconds = np.append(np.sort(rng.integers(30 * 86_400, size=count)), 20 * 86_400 + 10 * np.arange(6))
    return pl.DataFrame(
        {
            "paid_at": [START + timedelta(seconds=int(second)) for second in seconds],
            "user_id": [*user.tolist(), *[2] * 6],
            "card_number": [*(f"c{n}" for n in 2 * user + (rng.random(count) < 0.1)), *["stolen"] * 6],
            "device_id": [*(f"d{n}" if n % 5 else "-" for n in user), *["d999"] * 6],
            "merchant_id": [*rng.integers(60, size=count).tolist(), *[2] * 6],
            "amount": rng.lognormal(3, 0.5, count + 6).round(2),
        }
    ).sort("paid_at")


def transfers(count=1500, seed=0):
    """A month of transfers, and then a mule that takes in three and passes the money on."""
    rng = np.random.default_rng(seed)
    payer, payee = np.char.add("a", rng.integers(120, size=(2, count)).astype(str)).tolist()
    seconds = np.append(rng.integers(30 * 86_400, size=count), 9 * 86_400 + 60 * np.arange(4))
    return pl.DataFrame(
        {
            "payer": [*payer, "a1", "a2", "a3", "mule"],
            "payee": [*payee, "mule", "mule", "mule", "a4"],
            "amount": [*rng.lognormal(3, 0.5, count).round(2), 300, 300, 300, 880],
            "ts": 1_700_000_000 + seconds,
        }
    ).sort("ts")

"""The rows that encoder-1.safetensors, of format 1, was fitted to. encoder-1.npy holds their vectors."""

from datetime import datetime

import polars as pl

WORDS = ["parcel", "late", "courier", "box", "card", "refund", "bank"]


def rows():
    return pl.DataFrame(
        {
            "amount": None if row % 9 == 0 else row**2 / 7,
            "day": datetime(2024, 1 + row % 12, 1 + row % 28),
            "history": ["ShAdR", "S", "ShAdR", "ShAdr", "s"][row % 5],
            "shop": f"shop {row % 35}",
            "note": " ".join(WORDS[row // step % 7] for step in (1, 2, 3, 5, 7)),
            "embedding": [row % 3 * 1.0, row % 4 * 2.0],
        }
        for row in range(70)
    )

"""Generated people, companies and products, with known duplicates and with look-alikes that are none.

People live in households that share a surname, an address and often a phone. Companies share buildings.
Products come in sizes, colours and editions. Column `truth` says which thing a row describes.
"""

import random
from itertools import accumulate

import polars as pl

_SOUNDS = [
    a + b + c for a in [*"bcdfghjklmnprstvw", "br", "ch", "st"] for b in "aeiou" for c in ["", *"lnrs"]
]
_SHORT = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Limited": "Ltd", "Corporation": "Corp"}


class World:
    """Made-up words, of which a few are common and most are rare."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.given, self.surname = self._words(2_000, 10), self._words(50_000, 30)
        self.street, self.town, self.term = (
            self._words(20_000, 50),
            self._words(800, 2),
            self._words(3_000, 20),
        )

    def _words(self, count, flatness):
        draw = self.random
        words = ["".join(draw.choices(_SOUNDS, k=draw.choice([2, 2, 3]))).title() for _ in range(count)]
        weights = list(accumulate(1 / (rank + flatness) for rank in range(count)))
        return lambda: draw.choices(words, cum_weights=weights)[0]

    def digits(self, count):
        return f"{self.random.randrange(10**count):0{count}}"

    def place(self):
        town, kind = self.town(), self.random.choice(["Street", "Road", "Avenue"])
        area = int.from_bytes(town.encode()) % 8_999 + 1_000
        return {
            "address": f"{self.random.randint(1, 200)} {self.street()} {kind}",
            "city": town,
            "zip": f"{area}{self.random.randrange(4)}",
            "phone": f"({area % 800 + 200}) {self.digits(3)}-{self.digits(4)}",
        }


def people(world):
    draw, surname, home = world.random, world.surname(), world.place()
    for given in dict.fromkeys(world.given() for _ in range(draw.choice([1, 1, 1, 1, 2, 2, 4]))):
        user = draw.choice([f"{given}.{surname}", given[0] + surname]) + world.digits(2) * draw.randrange(2)
        yield {
            "first_name": given,
            "last_name": surname,
            "email": f"{user.lower()}@{draw.choice(['example.com', 'example.org', 'mail.example'])}",
            **home,
            "phone": draw.choice([home, world.place()])["phone"],
            "born": f"{draw.randint(1940, 2005)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
            "plan": draw.choice(["free", "free", "basic", "pro"]),
        }


def companies(world):
    draw, home = world.random, world.place()
    for _ in range(draw.choice([1, 1, 1, 1, 3])):  # in one building
        trade = draw.choice(["Foods", "Motors", "Systems", "Trading", "Logistics", "Media", "Partners"])
        stem = draw.choice([world.surname(), f"{world.surname()} {world.term()}"])
        yield {
            "company": f"{stem} {trade} {draw.choice(['Limited', 'Corporation', 'LLC'])}",
            **home,
            "phone": home["phone"][:-4] + world.digits(4),
            "website": f"www.{stem.replace(' ', '').lower()}{trade.lower()}.example",
            "sector": trade,
        }


def products(world):
    draw = world.random
    brand, kind = world.town(), draw.choice(["Kettle", "Drill", "Lamp", "Monitor", "Jacket", "Speaker"])
    model, price, code = (
        f"{world.term()} {draw.choice('XSMV')}{world.digits(3)}",
        draw.randint(9, 400),
        world.digits(7),
    )
    variants = [f"{colour} {size}" for colour in ("Black", "White", "Red") for size in ("20 cm", "30 cm")]
    variants = draw.choice([variants, variants, ["", "Pro", "Mini", "Pro Max"]])
    for at, variant in enumerate(draw.sample(variants, draw.choice([1, 1, 2, 4]))):
        yield {
            "title": f"{brand} {model} {kind} {variant}".strip(),
            "brand": brand,
            "category": kind,
            "sku": f"P-{code}{at}",
            "price": f"{price + draw.choice([0, 0, 10])}.99",
        }


def retyped(world, row, slips):
    """The row as someone else might enter it."""
    draw, row = world.random, dict(row)
    for name in draw.sample(list(row), draw.randint(1, slips)):
        cell, chance = row[name] or "", draw.random()
        words, at = cell.split(), draw.randrange(max(len(cell) - 1, 1))
        if chance < 0.2 and name not in ("company", "title"):
            row[name] = None
        elif name in ("born", "price", "plan", "sector", "category"):
            continue
        elif chance < 0.35 and name in ("address", "phone"):
            moved = world.place()
            row |= moved if name == "address" and chance < 0.27 else {name: moved[name]}
        elif chance < 0.35 and name == "first_name":
            row |= draw.choice([{name: cell[:1]}, {name: row["last_name"], "last_name": cell}])
        elif chance < 0.35 and name == "sku":
            row[name] = f"P-{world.digits(8)}"
        elif chance < 0.35 and len(words) > 2:
            row[name] = " ".join(words[:-1] if name == "company" else words[1:])
        elif chance < 0.55:
            row[name] = " ".join(_SHORT.get(word, word) for word in words).upper().replace("-", " ")
        else:
            letter = world.digits(1) if cell[at : at + 1].isdigit() else draw.choice("aeinrst")
            slip = draw.choice(
                [letter + cell[at + 1 : at + 2], cell[at + 1 : at + 2], cell[at : at + 2][::-1]]
            )
            row[name] = cell[:at] + slip + cell[at + 2 :]
    return row


def generate(kind, things, repeated, most=1, slips=3, seed=0):
    """A shuffled table of so many things, of which `repeated` have up to `most` more rows."""
    world, rows = World(seed), []
    while len(rows) < things:
        rows += kind(world)
    rows = [row | {"truth": at} for at, row in enumerate(rows[:things])]
    for row in world.random.sample(rows, repeated):
        own = {name: cell for name, cell in row.items() if name != "truth"}
        rows += [row | retyped(world, own, slips) for _ in range(world.random.randint(1, most))]
    world.random.shuffle(rows)
    return pl.DataFrame(rows, infer_schema_length=None)

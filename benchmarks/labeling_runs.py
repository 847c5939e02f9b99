"""Labelling runs from 2 to 77 classes, stopped at many budgets, for benchmarks/labeling_confidence.py."""

import numpy as np
import polars as pl

from benchmarks.labeling_links import cora
from benchmarks.labeling_tasks import BUSINESS, read
from starlace import Labeler
from starlace.labeling.selection import place_in_group
from starlace.tables import Encoder

MOST_ROWS = 2000  # of a table that is not text
OUTLIERS = ("Ionosphere", "Pima", "SpamBase", "satellite")
INTENTS = (77, 45, 25, 10, 3)
CLOUDS = [(2, 8, 0.5), (5, 10, 0.7), (10, 20, 2), (20, 16, 0.9), (40, 24, 1.3), (77, 32, 0.8), (77, 32, 2)]


def tables_in(folder):
    """A name, a table and its classes."""
    for path in sorted(folder.glob("*.csv.gz")):
        yield path.name.partition(".")[0], *read(path, "label")


def tables(data):
    yield from tables_in(data / "labeling")
    for name in BUSINESS:
        yield name, *read(data / f"tables/{name}.csv")
    for name in OUTLIERS:
        arrays = np.load(data / f"anomalies/{name}.npz")
        yield name, pl.DataFrame(arrays["X"]), arrays["y"].astype(int)
    for classes, width, gap in CLOUDS:
        random = np.random.default_rng([classes, width])
        y = random.integers(classes, size=MOST_ROWS)
        points = gap * random.normal(size=(classes, width))[y] + random.normal(size=(len(y), width))
        yield f"{classes} clouds, {gap} apart", pl.DataFrame(points), y


def embedded(frame, model):
    return Encoder.fit(frame, text_model=model).transform(frame)


def with_noise(frame, y, classes, seed):
    random = np.random.default_rng([seed, 8])
    rows = np.flatnonzero(np.isin(y, random.permutation(77)[:classes]))
    noise = pl.DataFrame(random.normal(size=(len(rows), 3)))
    return Labeler(frame[rows].hstack(noise), seed=seed), y[rows]


def sampled(tables, seeds):
    """A name, a labeler that knows nothing, and its rows' classes."""
    for name, frame, y in tables:
        for seed in seeds:
            rows = np.random.default_rng([seed, 5]).permutation(len(y))[:MOST_ROWS]
            yield name, Labeler(frame[rows], seed=seed), y[rows]


def labelers(data, seeds):
    yield from sampled(tables(data), seeds)
    frame, y = read(data / "text/banking77.csv")
    for model in ("words", "auto"):
        vectors = embedded(frame, model)
        for classes in INTENTS:
            for seed in seeds:
                rows = np.isin(y, np.random.default_rng([seed, 6]).permutation(77)[:classes])
                yield f"{classes} intents, {model}", Labeler(vectors[rows], seed=seed), y[rows]
    for classes in (10, 25):
        for seed in seeds:
            yield f"{classes} intents, unrelated columns", *with_noise(frame, y, classes, seed)
    table, _, edges, y = cora(data / "linked")
    yield "Cora", Labeler(table, edges), y


def budgets(y, distinct):
    """Up to half of the distinct rows."""
    classes = len(np.unique(y))
    wanted = {max(3, int(each * classes)) for each in (0.15, 0.4, 1, 2, 3, 10)} | {100}
    return [
        budget
        for budget in ([4, 10, 20, 30, 100, 300] if classes == 2 else sorted(wanted))
        if 2 * budget <= distinct
    ]


def stops(labeler, y):
    """Teach the labeler up to each budget: its own picks, then others. Yield what was taught."""
    planned = budgets(y, labeler._method.nodes.max() + 1)
    for budget in planned:
        while (count := len(labeler.labels)) < budget:
            rows = labeler.suggest(min(budget - count, max(1, count // 4)))
            labeler.teach(rows, y[rows])
        yield "suggested", budget
    labeler.forget(list(labeler.labels))
    order = np.random.default_rng([labeler._saved.seed, 7]).permutation(len(y))
    for budget in planned[-3::2]:
        labeler.teach(order[:budget], y[order[:budget]])
        yield "random", budget
    labeler.forget(list(labeler.labels))
    rows = order[place_in_group(y[order]) < 3]
    labeler.teach(rows, y[rows])
    yield "three of each class", len(rows)

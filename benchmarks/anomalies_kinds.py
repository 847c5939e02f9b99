"""`Detector` beside the mean distance to the 10 nearest rows, on categories, text and embeddings.

    pip install pyod "starlace[text]"
    python -m benchmarks.anomalies_kinds DATA [--categorical FOLDER]

DATA has tables/ (adult.csv, german_credit.csv and titanic.csv), text/ (banking77.csv, banking77_new.csv and
strays.csv), each with its answer in the column `truth`, and linked/ (air_routes and amlsim). FOLDER holds the
.arff files of ADRepository's "categorical data", whose last column is the class.

Each set is at most 3,000 normal rows and up to 5% anomalies, fitted and scored together, as a mean over three
seeds. The peer gets z-scores and a 0/1 column for each category, or the vectors as they are.
"""

import argparse
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

from benchmarks.anomalies import SEEDS, Figures, aucs, contaminated, fresh, show, shuffled
from starlace import Detector, Workspace
from starlace.tables import Encoder

Labelled = tuple[pl.DataFrame, np.ndarray]  # a table, and which rows are anomalies
Sets = Iterator[tuple[str, Callable[[int], Labelled]]]


def as_numbers(frame: pl.DataFrame) -> np.ndarray:
    if frame.dtypes[0] == pl.Array:
        return frame.to_series().to_numpy()
    numbers, categories = pl.selectors.numeric(), frame.select(pl.col(pl.String)).columns
    z_scores = frame.with_columns(((numbers - numbers.mean()) / numbers.std()).fill_nan(0).fill_null(0))
    return z_scores.to_dummies(categories).to_numpy().astype(np.float32)


def measure(frame: pl.DataFrame, odd: np.ndarray, seed: int) -> Figures:
    normal, anomalies = shuffled(odd, seed)
    rows = contaminated(normal[:3000], anomalies, 0.05)
    table = frame[rows]
    peer = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(as_numbers(table)).kneighbors()[0].mean(1)
    scores = {"Detector": -Detector(random_state=seed).fit(table).score_samples(table), "KNN": peer}
    return aucs(odd[rows], scores) | fresh(frame[normal[:6000]], seed)


def given(frame: pl.DataFrame, odd: np.ndarray | pl.Series) -> Callable[[int], Labelled]:
    return lambda seed: (frame, np.asarray(odd))


def swapped(frame: pl.DataFrame, seed: int) -> Labelled:
    """One row in twenty takes half of its cells from other rows."""
    rng, size = np.random.default_rng(seed), frame.height
    odd = rng.random(size) < 0.05
    taken = odd[:, None] & (rng.permuted(np.tile(np.arange(frame.width), (size, 1)), axis=1) % 2 == 0)
    sources = np.where(taken, rng.integers(size, size=taken.shape), np.arange(size)[:, None])
    return pl.DataFrame([column[rows] for column, rows in zip(frame, sources.T, strict=True)]), odd


def mixed_tables(folder: Path) -> Sets:
    for name, rare in {"adult": ">50K", "german_credit": "bad", "titanic": 1}.items():
        table = pl.read_csv(folder / f"{name}.csv")
        frame = table.drop("id", "truth", "Name", "Ticket", "Cabin", strict=False)
        yield f"{name}, rare class", given(frame, table["truth"] == rare)
        yield f"{name}, swapped cells", partial(swapped, frame)


def categorical_tables(folder: Path) -> Sets:
    for path in sorted(folder.glob("*.arff"), key=lambda path: path.name.lower()):
        lines = re.split("(?i)@data", path.read_text())[1].strip()
        table = pl.read_csv(io.StringIO(lines), has_header=False, infer_schema=False, comment_prefix="%")
        classes = table[table.columns[-1]]
        frame = table.drop(classes.name).select(("v" + pl.all()).name.keep())  # codes, and not numbers
        yield path.stem, given(frame, classes != classes.mode()[0])


def other_intents(frame: pl.DataFrame, intents: np.ndarray, seed: int) -> Labelled:
    return frame, ~np.isin(intents, np.random.default_rng(seed).permutation(np.unique(intents))[:20])


def embeddings(folder: Path) -> Sets:
    messages, strays = (pl.read_csv(folder / f"{name}.csv") for name in ("banking77", "strays"))
    texts = pl.concat([messages, strays]).select("text")
    for label, model in {"words": "words", "pretrained": "auto"}.items():
        vectors = pl.DataFrame({"e": Encoder.fit(texts, {"text": "text"}, text_model=model).transform(texts)})
        yield f"{label}, strays", given(vectors, np.arange(texts.height) >= messages.height)
        intents = messages["truth"].to_numpy()
        yield f"{label}, other intents", partial(other_intents, vectors[: messages.height], intents)


def raw_inputs(data: Path) -> None:
    """The share flagged at 1% of fresh messages, and of graphs' nodes."""
    old, new = (
        pl.read_csv(data / "text" / f"{n}.csv").select("text") for n in ("banking77", "banking77_new")
    )
    messages = pl.concat([old, new]).sample(fraction=1, shuffle=True, seed=0)
    show("Text", {"Banking77": [fresh(messages, seed) for seed in SEEDS]})
    graphs = {"air_routes": ("airports.csv", "routes.csv"), "amlsim": (None, "transactions.csv")}
    runs = {}
    for name, files in graphs.items():
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace.create(folder, *(file and data / "linked" / name / file for file in files))
            runs[name] = [{"Flagged at 1%": 100 * workspace.frame()["anomaly_flag"].to_numpy().mean()}]
    show("Graph", runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--categorical", type=Path)
    options = parser.parse_args()
    kinds = {"Mixed": mixed_tables(options.data / "tables"), "Embedding": embeddings(options.data / "text")}
    if options.categorical:
        kinds["Categorical"] = categorical_tables(options.categorical)
    for title, sets in kinds.items():
        show(title, {name: [measure(*make(seed), seed) for seed in SEEDS] for name, make in sets})
    raw_inputs(options.data)


if __name__ == "__main__":
    main()

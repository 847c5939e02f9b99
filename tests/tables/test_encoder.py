import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from starlace import InputError
from starlace.errors import NewerFormatError
from starlace.tables import Encoder, read_table
from starlace.tables.encoding import encoder
from tests.tables import oracle

TOPICS = ["parcel late courier box delivery lost", "card charge refund bank payment twice"]


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": rng.permutation(600),
            "amount": rng.lognormal(0, 3, 600),
            "gaps": pl.Series(np.where(rng.random(600) < 0.1, np.nan, rng.random(600)), nan_to_null=True),
            "day": [datetime(2024, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 300, 600)],
            "colour": rng.choice(["red", "green", "blue"], 600),
            "shop": [f"shop {number}" for number in rng.integers(0, 200, 600)],
            "note": [" ".join(rng.choice(TOPICS[row % 2].split(), 5)) for row in range(600)],
            "embedding": rng.normal(50, 1000, (600, 24)),
            "same": 1,
        }
    )


@given(
    st.lists(
        st.tuples(st.integers(-(10**6), 10**6), st.sampled_from(["a", "b", None])), min_size=2, max_size=12
    )
)
def test_distances_agree_with_the_oracle(rows):
    numbers, categories = zip(*rows, strict=True)
    assume(len(set(numbers)) > 1)
    frame = pl.DataFrame({"x": numbers, "c": categories}, {"x": pl.Float64, "c": pl.String})
    vectors = Encoder.fit(frame).transform(frame)
    np.testing.assert_allclose(cdist(vectors, vectors), oracle.distances(numbers, categories), atol=1e-5)


def test_ids_and_constants_are_not_features(mixed):
    assert set(mixed.columns) - set(Encoder.fit(mixed).columns) == {"id", "same"}
    assert Encoder.fit(mixed, {"id": "id", "amount": "number"}).columns == ["amount"]
    with pytest.raises(InputError, match="only ids"):
        Encoder.fit(mixed["id"].to_frame())


@pytest.mark.parametrize("name", ["gaps", "day", "colour", "shop", "note", "embedding"])
def test_no_column_drowns_another(mixed, name):
    frame = mixed.select("amount", name)
    variance = Encoder.fit(frame).transform(frame).var(axis=0).sum()
    assert 0.5 < variance - 1 < 1.2


def test_a_vector_depends_on_its_row_alone(mixed, monkeypatch):
    fitted = Encoder.fit(mixed)
    vectors = fitted.transform(mixed)
    assert vectors.dtype == np.float32 and np.isfinite(vectors).all()
    for row in [0, 17, 599]:
        assert np.array_equal(fitted.transform(mixed[row].select(reversed(mixed.columns)))[0], vectors[row])
    monkeypatch.setattr(encoder, "_CHUNK_ROWS", 250)
    assert np.array_equal(Encoder.fit(mixed).transform(mixed), vectors)
    assert fitted.transform(mixed.clear()).shape == (0, fitted.width)


def test_texts_on_one_topic_are_near(mixed):
    notes = mixed.select("note")
    vectors = Encoder.fit(notes).transform(notes)
    nearest = np.argsort(cdist(vectors, vectors), axis=1)[:, :50]
    assert (nearest % 2 == np.arange(600)[:, None] % 2).all()


def test_misspelled_names_are_near():
    firms = [
        "Acme Tools",
        "Borealis",
        "Cobalt Mining",
        "Delta Foods",
        "Eastwind",
        "Fjord Line",
        "Gale",
        "Hydra",
    ]
    fitted = Encoder.fit(pl.DataFrame({"firm": firms}))
    known, typed = (
        fitted.transform(pl.DataFrame({"firm": cells})) for cells in (firms, ["borealys", "Fiord Line"])
    )
    assert cdist(typed, known).argmin(axis=1).tolist() == [1, 5]


def test_new_and_missing_values(mixed):
    fitted = Encoder.fit(mixed)
    new = mixed.head(2).with_columns(
        amount=pl.Series([1e308, None]),
        colour=pl.lit("pink"),
        shop=pl.lit("new"),
        note=pl.Series(["zzz", None]),
    )
    assert np.isfinite(fitted.transform(new.with_columns(embedding=None))).all()
    with pytest.raises(InputError, match="no column 'amount'"):
        fitted.transform(mixed.drop("amount"))


def test_new_rows_may_be_spelled_otherwise():
    fitted = Encoder.fit(pd.DataFrame({"n": [1000, 2000], "colour": ["red", "blue"], "ok": [True, False]}))
    typed = fitted.transform(pd.DataFrame({"n": ["1 000"], "Colour": [" RED"], "ok": ["yes"]}))
    assert np.array_equal(
        typed, fitted.transform(pl.DataFrame({"n": [1000], "colour": ["red"], "ok": [True]}))
    )


def test_a_lone_vector_column_is_left_as_it_is(mixed):
    frame = mixed.select("id", "embedding", "same")
    assert np.array_equal(
        Encoder.fit(frame).transform(frame), frame["embedding"].to_numpy().astype(np.float32)
    )


def test_equal_rows():
    frame = pl.DataFrame({"a": [1, 1], "b": ["x", "x"]})
    assert Encoder.fit(frame).transform(frame).tolist() == [[0], [0]]


def test_a_saved_encoder_works_without_numba(mixed, tmp_path):
    fitted = Encoder.fit(mixed)
    fitted.save(tmp_path / "encoder")
    mixed.write_parquet(tmp_path / "rows")
    code = (
        "import sys, numpy, polars; sys.modules['numba'] = None;"
        "from starlace.tables import Encoder;"
        "numpy.save('out', Encoder.load('encoder').transform(polars.read_parquet('rows')))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "out.npy"), fitted.transform(mixed))
    with pytest.raises(NewerFormatError):
        Encoder.from_state({}, {"version": 3})


def test_airports_like_singapore_are_large_hubs(shared_data):
    airports = read_table(shared_data / "linked/air_routes/airports.csv").frame
    routes = read_table(shared_data / "linked/air_routes/routes.csv").frame
    for end in ["source", "target"]:
        links = routes.group_by(code=end).agg(
            pl.len().alias(f"{end}s"), pl.sum("miles").alias(f"{end}_miles")
        )
        airports = airports.join(links, on="code", how="left", maintain_order="left").fill_null(0)
    vectors = Encoder.fit(airports).transform(airports)
    nearest = np.argsort(cdist(vectors[(airports["code"] == "SIN").to_numpy()], vectors)[0])[1:11]
    assert airports["sources"][nearest].min() > airports["sources"].quantile(0.9)

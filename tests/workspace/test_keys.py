import datetime
import struct

import polars as pl
import pytest
import xxhash

from starlace.workspace.store.journal import By
from starlace.workspace.store.keys import row_keys


def keys(by=By.CELLS, **columns):
    return row_keys(pl.DataFrame(columns), by).to_list()


@pytest.mark.parametrize("by", [By.CELLS, By.VALUES, By.CONTENT])
def test_the_digest_is_the_documented_one(by):
    found = keys(
        by,
        a=[1.5],
        b=["é"],
        c=[datetime.datetime(1970, 1, 1, 0, 0, 1)],
        d=pl.Series([None], dtype=pl.Int64),
        e=pl.Series([[1, 2]], dtype=pl.Array(pl.Float32, 2)),
        f=[True],
        g=[2**60 + 1],
    )
    text, vector, truth = map(xxhash.xxh3_64_intdigest, ["é".encode(), struct.pack("<2f", 1, 2), b"true"])
    words = struct.pack("<dQqqQQq", 1.5, text, 1_000_000, -1, vector, truth, 2**60 + 1)
    assert found == [xxhash.xxh3_128_hexdigest(words)]


def test_a_key_does_not_depend_on_the_other_rows():
    assert keys(a=[7, 8])[0] == keys(a=[7.0, 8.5])[0] == keys(a=["7", "eight"])[0]
    assert keys(a=[0.0]) == keys(a=[-0.0])


@pytest.mark.parametrize(
    ("value", "spellings"),
    [
        (1.5, ["1.5", "1,50", "15E-1"]),
        (7, ["7", "7.0"]),
        (True, ["TRUE", "true"]),
        (datetime.datetime(2024, 1, 2), ["2024-01-02", "2024-01-02T00:00:00Z", "2024-01-02 00:00:00.000"]),
        (None, ["NA", "NaN", "null"]),
    ],
)
def test_a_cell_has_the_key_of_the_value_that_it_spells(value, spellings):
    assert keys(a=[*spellings, "word"])[:-1] == keys(a=[value, value])[:1] * len(spellings)


def test_different_rows_have_different_keys():
    found = keys(a=["7", "007", "", None, "0", "x", "X", "9" * 20, "9" * 19 + "8"], b=[1] * 9) + keys(
        a=[2**60, 2**60 + 1], b=[1, 1]
    )
    assert len(set(found)) == len(found)

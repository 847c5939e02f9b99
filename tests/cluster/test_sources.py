import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from starlace import Index, InputError
from starlace.cluster import ShardedIndex, formats, sources
from tests.cluster.oracle import clumps

ROWS, _ = clumps(1200, 0, dimensions=4)
NAMES = [f"näme {row}" if row else "" for row in range(1200)]


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    """So that files have several parts, and parts several blocks."""
    monkeypatch.setattr(sources, "_LEAST_BLOCK", 150 * 16)
    monkeypatch.setattr(formats, "_SPAN_VALUES", 400 * 4)


def stored(index):
    shards = [Index.load(path) for path in index.shards]
    rows = {
        key: row
        for shard in shards
        for key, row in zip(shard.ids.tolist(), shard.vectors.tolist(), strict=True)
    }
    assert len(rows) == len(index) == sum(map(len, shards))
    return rows


def expected(ids=range(1200), rows=ROWS):
    return dict(zip(ids, rows.tolist(), strict=True))


@pytest.fixture
def build(client, tmp_path):
    return lambda source, **options: ShardedIndex.build(
        source, tmp_path / "index", client, shards=3, **options
    )


def test_dask_arrays(build):
    assert stored(build(da.from_array(ROWS, (500, 3)))) == expected()
    array = da.from_array(ROWS, (500, 4))
    assert stored(build(array, ids=da.arange(1200, chunks=70)[::-1])) == expected(range(1199, -1, -1))
    kept = ROWS[ROWS[:, 0] > 0]
    assert stored(build(array[array[:, 0] > 0])) == expected(range(len(kept)), kept)


def test_npy_files_in_natural_order(build, tmp_path):
    (folder := tmp_path / "rows [1]").mkdir()
    for number, part in enumerate(np.split(ROWS, [1, 1, *range(20, 100, 10), 100])):
        np.save(folder / f"part.{number}.npy", np.asfortranarray(part, ">f8") if number % 2 else part)
    (folder / "_SUCCESS").touch()
    (folder / "._part.0.npy").write_text("not numbers")
    assert stored(build(folder)) == expected()
    assert stored(build(f"{tmp_path}/rows*/part.*.npy", ids=NAMES)) == expected(NAMES)


@pytest.mark.parametrize("kind", [pl.List(pl.Float64), pl.Array(pl.Float32, 4)])
def test_parquet_lists(build, tmp_path, kind):
    frame = pl.DataFrame({"Name": NAMES, "v": ROWS, "age": range(1200)}).cast({"v": kind})
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=170)
    frame.clear().write_parquet(tmp_path / "empty.parquet")
    index = build([tmp_path / "a.parquet", tmp_path / "empty.parquet"], ids="name")
    assert stored(index) == expected(NAMES)
    assert index.search(ROWS[7], 1, only=NAMES[5:9])[0].tolist() == [NAMES[7]]


def test_parquet_number_columns_from_dask(build, tmp_path):
    frame = pd.DataFrame(ROWS, columns=list("abcd")).assign(ID=np.arange(1200) * -3)
    dd.from_pandas(frame, 12).to_parquet(tmp_path / "rows", compute_kwargs={"scheduler": "sync"})
    assert stored(build(tmp_path / "rows", ids="ID")) == expected(range(0, -3600, -3))
    with pytest.raises(InputError, match=r"'ID' .* part of the vectors"):
        build(tmp_path / "rows")


@pytest.mark.parametrize("ids", [list(range(1200)), NAMES])
def test_an_id_repeated_in_another_part(build, ids):
    with pytest.raises(InputError, match=f"Row 1100 of the source repeats the id {ids[3]!r} of row 3"):
        build(da.from_array(ROWS, (300, 4)), ids=[*ids[:1100], ids[3], *ids[1101:]])


def changed(row, value):
    return [*ROWS[:row].tolist(), value, *ROWS[row + 1 :].tolist()]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"v": changed(1001, [np.nan] * 4)}, {}, r"a\.parquet: Row 1001 .* NaN"),
        ({"v": changed(1001, [1.0, None, 1.0, 1.0])}, {}, "Row 1001 .* NaN"),
        ({"v": changed(700, [0.0] * 4)}, {"metric": "cosine"}, "Row 700 .* zero"),
        ({"v": changed(700, [1.0])}, {}, "Row 700 has 1 values"),
        ({"v": changed(700, None)}, {}, "Row 700 has nothing in column 'v'"),
        ({"v": ROWS, "n": [*NAMES[:-1], None]}, {"ids": "n"}, "Row 1199 has nothing in column 'n'"),
        ({"v": ROWS, "n": ROWS[:, 0]}, {"ids": "n"}, "Ids must be"),
        ({"v": ROWS, "w": ROWS}, {}, "several vector columns"),
        ({"v": ROWS}, {"column": "w"}, "no column 'w'"),
        ({"v": ROWS}, {"ids": [1, 2]}, "one id a row"),
        ({"v": ROWS}, {"metric": "manhattan"}, "metric must"),
        ({"v": ROWS[:0]}, {}, "no rows"),
        ({"n": NAMES}, {}, "neither a vector column"),
    ],
)
def test_bad_tables_leave_nothing(build, tmp_path, columns, options, message):
    pl.DataFrame(columns).write_parquet(tmp_path / "a.parquet", row_group_size=170)
    with pytest.raises(InputError, match=message):
        build(tmp_path / "a.parquet", **options)
    assert not (tmp_path / "index").exists()


def test_bad_files(build, tmp_path):
    np.save(tmp_path / "a.npy", ROWS)
    np.save(tmp_path / "b.npy", ROWS[:, :3])
    (tmp_path / "c.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-9])
    (tmp_path / "d.csv").write_text("1,2\n3,4\n")
    for names, message in [
        (["a.npy", "b.npy"], "b.npy have 3 values"),
        (["c.npy"], "c.npy is not a whole"),
        (["d.csv"], "d.csv is damaged, or is neither"),
        (["a.npy", "e.npy"], "no Parquet or .npy files at .*e.npy"),
    ]:
        with pytest.raises(InputError, match=message):
            build([tmp_path / name for name in names])
    with pytest.raises(InputError, match="must be a Dask array"):
        build(pd.DataFrame(ROWS))

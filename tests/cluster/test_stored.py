"""A sharded index in each released format must open, whole. The archives are never made again."""

import shutil
from pathlib import Path

import numpy as np

from starlace import Index
from starlace.cluster import ShardedIndex
from tests.neighbors import oracle


def test_format_1_opens_whole(client, tmp_path):
    """It has 400 generated rows with text ids, in 3 shards."""
    shutil.unpack_archive(Path(__file__).with_name("shards-1.zip"), tmp_path)
    index = ShardedIndex.open(tmp_path, client)
    shards = [Index.load(path) for path in index.shards]
    ids = [id for shard in shards for id in shard.ids.tolist()]
    rows = np.concatenate([shard.vectors for shard in shards])
    assert sorted(ids) == sorted(f"row {row}" for row in range(400))
    queries = rows[::4] + 0.3
    found = [[ids.index(id) for id in answers] for answers in index.search(queries)[0]]
    assert oracle.recall(rows, queries, np.array(found)) >= 0.93

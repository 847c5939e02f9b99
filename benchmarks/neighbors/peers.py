"""The libraries under test, behind one interface, on one thread.

They come from PyPI: rabitqlib, scalable-vs, hnswlib and faiss-cpu.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.neighbors.datasets import Dataset


class Contender:
    """One library at one setting."""

    library: str
    index: Any

    def __init__(self, **setting: Any) -> None:
        self.setting = setting
        self.name = " ".join([self.library, *(f"{key}={value}" for key, value in setting.items())])

    def build(self, data: Dataset, folder: Path) -> Callable[[], object]:
        """Build the index, and return the call that saves it in `folder`."""
        raise NotImplementedError

    def load(self, data: Dataset, folder: Path) -> None:
        raise NotImplementedError

    def searcher(self, k: int, pool: int) -> Callable[[np.ndarray], Any]:
        """The library's own search call, with nothing wrapped around it."""
        raise NotImplementedError

    def rows(self, result: Any) -> np.ndarray:
        return result[0]

    def typed(self, queries: np.ndarray) -> np.ndarray:
        return queries


class Starlace(Contender):
    """It gets bytes where they hold the rows exactly, as SVS does, and otherwise float32."""

    library = "Starlace"

    def build(self, data, folder):
        from starlace import Index

        return partial(
            Index.build(data.rows.astype(np.uint8) if data.whole else data.rows, data.metric, threads=1).save,
            folder / "index",
        )

    def load(self, data, folder):
        from starlace import Index

        self.index = Index.load(folder / "index")

    def searcher(self, k, pool):
        return partial(self.index.search, k=k, pool=pool, threads=1)


class SymphonyQG(Contender):
    library = "SymphonyQG"

    def build(self, data, folder):
        from rabitqlib import SymqgIndex

        index = SymqgIndex(data.rows.shape[1], seed=0, **self.setting)
        index.add(data.rows, num_threads=1)
        return partial(index.save, folder / "index")

    def load(self, data, folder):
        from rabitqlib import SymqgIndex

        self.index = SymqgIndex.load(folder / "index")

    def searcher(self, k, pool):
        return partial(self.index.search, k=k, ef_search=pool, num_threads=1)


class SVS(Contender):
    """Vamana on bytes where they hold the rows exactly, or else on float16. Its LVQ needs an Intel CPU."""

    library = "SVS"

    def build(self, data, folder):
        import svs

        rows = data.rows.astype(np.uint8 if data.whole else np.float16)
        parameters = svs.VamanaBuildParameters(graph_max_degree=self.setting["degree"], window_size=128)
        index = svs.Vamana.build(parameters, rows, svs.DistanceType.L2, num_threads=1)
        return partial(index.save, *(str(folder / part) for part in ("config", "graph", "data")))

    def load(self, data, folder):
        import svs

        self.whole = data.whole
        rows = svs.VectorDataLoader(str(folder / "data"), svs.uint8 if self.whole else svs.float16)
        graph = svs.GraphLoader(str(folder / "graph"))
        query_type = svs.uint8 if self.whole else svs.float32
        self.index = svs.Vamana(str(folder / "config"), graph, rows, query_type=query_type)

    def searcher(self, k, pool):
        self.index.search_window_size = pool
        return partial(self.index.search, n_neighbors=k)

    def typed(self, queries):
        return queries.astype(np.uint8) if self.whole else queries


class Hnswlib(Contender):
    library = "hnswlib"

    def build(self, data, folder):
        index = self._empty(data)
        index.init_index(len(data.rows), ef_construction=200, **self.setting)
        index.add_items(data.rows, num_threads=1)
        return partial(index.save_index, str(folder / "index"))

    def load(self, data, folder):
        self.index = self._empty(data)
        self.index.load_index(str(folder / "index"))

    def searcher(self, k, pool):
        self.index.set_ef(pool)
        return partial(self.index.knn_query, k=k, num_threads=1)

    def _empty(self, data):
        import hnswlib

        return hnswlib.Index(data.metric, data.rows.shape[1])


class Faiss(Contender):
    def build(self, data, folder):
        import faiss

        faiss.omp_set_num_threads(1)
        index = faiss.index_factory(data.rows.shape[1], self.setting["factory"])
        if hasattr(index, "hnsw"):
            index.hnsw.efConstruction = 100
        index.train(data.rows)
        index.add(data.rows)
        return partial(faiss.write_index, index, str(folder / "index"))

    def load(self, data, folder):
        import faiss

        faiss.omp_set_num_threads(1)
        self.index = faiss.read_index(str(folder / "index"))

    def rows(self, result):
        return result[1]


class FaissHNSW(Faiss):
    library = "faiss HNSW"

    def searcher(self, k, pool):
        self.index.hnsw.efSearch = pool
        return partial(self.index.search, k=k)


class FaissNSG(Faiss):
    library = "faiss NSG"

    def searcher(self, k, pool):
        self.index.nsg.search_L = pool
        return partial(self.index.search, k=k)


PEERS = [
    SymphonyQG(max_degree=32),
    SymphonyQG(max_degree=64),
    SymphonyQG(max_degree=32, nbits=8),
    Hnswlib(M=8),
    Hnswlib(M=16),
    Hnswlib(M=32),
    SVS(degree=16),
    SVS(degree=32),
    SVS(degree=64),
    FaissHNSW(factory="HNSW16"),
    FaissHNSW(factory="HNSW32,SQfp16"),
    FaissHNSW(factory="HNSW32,SQ8"),
    FaissNSG(factory="NSG32"),
    FaissNSG(factory="NSG64"),
]


class Built(NamedTuple):
    folder: Path
    cpu_seconds: float
    megabytes: float


def compile_starlace() -> None:
    """Load or compile every kernel, so that no timing includes it."""
    from starlace import Index

    Index.build(np.random.default_rng(0).standard_normal((6000, 64))).knn_graph(1)


def record(contender: Contender, data: Dataset, work: Path) -> Path:
    """The file that says that an index is built, and how long that took."""
    return work / f"{data.name} {contender.name}.json".replace(" ", "_")


def built(contender: Contender, data: Dataset, work: Path, again: bool = False) -> Built:
    """Build an index unless `work` has it. Its cost is CPU time, which leaves out waits for a busy core."""
    path = record(contender, data, work)
    folder = path.with_suffix("")
    if again or not path.exists():
        folder.mkdir(exist_ok=True)
        start = time.process_time()
        save = contender.build(data, folder)
        seconds = time.process_time() - start
        save()
        path.write_text(json.dumps({"cpu_seconds": seconds}))
    size = sum(part.stat().st_size for part in folder.rglob("*") if part.is_file())
    return Built(folder, json.loads(path.read_text())["cpu_seconds"], size / 1e6)

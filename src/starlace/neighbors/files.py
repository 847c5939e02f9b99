"""An index as named arrays and settings, for files and pickles. See docs/internals/index-format.md."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from starlace.kernels.simd import LINE
from starlace.kernels.simd_codes import GROUP, TRAILER
from starlace.kernels.simd_floats import STORED_TYPES
from starlace.kernels.simd_pool import LANES
from starlace.neighbors.calibration import KS, POOLS
from starlace.neighbors.centroids import MAX_ENTRIES
from starlace.neighbors.contents import Contents
from starlace.neighbors.inputs import MAX_DIMENSIONS, METRICS, Intake
from starlace.neighbors.options import MAX_CANDIDATES, MAX_DEGREE, checked_options, whole_number
from starlace.neighbors.rows import EVERY_ROW, Rows
from starlace.neighbors.ssg import SSG, History
from starlace.neighbors.structures import Codec, Links, Space
from starlace.neighbors.vectors import NO_SCALES, Vectors

KIND = "index"
VERSION = 2
_ENCODER = "encoder."

Arrays = Mapping[str, np.ndarray]


def pack(intake: Intake, contents: Contents) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The contents must hold no removed rows."""
    rows, graph = contents.rows, contents.graph
    arrays = {"vectors": rows.vectors.stored, "scales": rows.vectors.scales, **_pack_ids(rows.ids)}
    settings: dict[str, Any] = {"metric": intake.metric, "next_id": rows.next_id}
    settings["options"] = contents.options._asdict()
    if intake.origin is not None:
        arrays["origin"] = intake.origin
    if intake.encoder is not None:
        weights, settings["encoder"] = intake.encoder.state(_ENCODER)
        arrays |= weights
    if graph is not None:
        arrays |= {"rows": graph.space.rows, "copies": graph.copies, "codes": graph.space.codes}
        arrays |= {"center": graph.codec.center, "axes": graph.codec.axes}
        arrays |= {"recalls": graph.recalls, "row_recalls": graph.row_recalls}
        arrays |= graph.links._asdict()
        settings["graph"] = {
            "bits": graph.codec.bits,
            "tolerance": graph.codec.tolerance,
            "unshared": graph.codec.unshared,
            "reach": graph.reach,
        }
        settings["graph"] |= graph.history._asdict()
    return arrays, settings


def unpack(
    arrays: Arrays, settings: Mapping[str, Any], version: int, folder: Path | None = None
) -> tuple[Intake, Contents]:
    """Raises KeyError, TypeError or ValueError unless the kernels can safely index with all that is here."""
    if version == 1:
        arrays, settings = _from_format_1(arrays, settings)
    _require(arrays["vectors"].dtype.name in STORED_TYPES)
    stored = _array(arrays, "vectors", arrays["vectors"].dtype.type, None, None)
    count, dimensions = stored.shape
    scaled = settings["metric"] == "cosine" and stored.dtype != np.float32
    vectors = Vectors(stored, _array(arrays, "scales", np.float64, count * scaled), folder)
    _require(settings["metric"] in METRICS and 1 <= dimensions <= MAX_DIMENSIONS)
    origin = _array(arrays, "origin", np.float64, dimensions) if "origin" in arrays else None
    encoder = None
    if "encoder" in settings:
        from starlace.tables.encoding.encoder import Encoder

        encoder = Encoder.from_state(arrays, settings["encoder"], _ENCODER)
    alive = _array(arrays, "alive", np.bool_, count) if version == 1 and arrays["alive"].size else EVERY_ROW
    rows = Rows.of(vectors, _unpack_ids(arrays, count), int(settings["next_id"]), alive)
    inner = settings["metric"] == "ip"
    graph = _unpack_graph(arrays, settings["graph"], vectors, inner) if "graph" in settings else None
    options = checked_options(**settings["options"])
    return Intake(settings["metric"], dimensions, origin, encoder), Contents(rows, graph, inner, options)


def _from_format_1(arrays: Arrays, settings: Mapping[str, Any]) -> tuple[Arrays, Mapping[str, Any]]:
    """It has only float32 vectors, and only the recalls of rows. It keeps removed rows, and marks them.

    Its walks were longer for the same pool, so each recall goes to the next larger one.
    """
    if "graph" in settings:
        recalls = np.vstack([np.zeros(len(KS)), arrays["recalls"][:-1]])
        recalls[-1] = arrays["recalls"][-1]
        arrays = {**arrays, "recalls": recalls, "row_recalls": recalls}
        settings = {**settings, "graph": {**settings["graph"], "dropped": 0}}
    return {**arrays, "scales": NO_SCALES}, settings


def _unpack_graph(arrays: Arrays, settings: Mapping[str, Any], vectors: Vectors, inner: bool) -> SSG:
    rows, copies, navigating = (
        _array(arrays, name, np.uint32, None) for name in ("rows", "copies", "navigating")
    )
    edges = _array(arrays, "edges", np.uint32, len(rows), None)
    none = np.zeros((len(navigating), 0), np.uint32)
    entries = _array({"entries": none, **arrays}, "entries", np.uint32, len(navigating), None)
    _require(entries.shape[1] <= MAX_ENTRIES and entries.max(initial=0) < len(rows))
    _require(rows.max() < len(copies) <= len(vectors) and copies.max() < len(copies))
    _require(((copies == 0) | (copies > np.arange(len(copies)))).all())
    _require(max(edges.max(), navigating.max()) < len(rows) and edges.shape[1] % LANES == 0)
    codes = _array(arrays, "codes", np.uint8, len(rows), None)
    codec = Codec(
        _array(arrays, "center", np.float32, vectors.shape[1]),
        _array(arrays, "axes", np.uint8, None, None),
        int(settings["bits"]),
        codes.shape[1],
        float(settings["tolerance"]),
        float(settings.get("unshared", 0)),
    )
    _require(codec.bits in (0, 4, 8) and codec.size % LINE == 0)
    if codec.bits:
        _require((len(codec.axes) or len(codec.center)) <= (codec.size - TRAILER) * 8 // codec.bits)
    if len(codec.axes):
        _require(len(codec.axes) % GROUP == 0 and codec.axes.shape[1] % LINE == 0)
        _require(0 <= codec.axes.shape[1] - TRAILER - len(codec.center) < LINE)
    recalls, own = (
        _array(arrays, name, np.float64, len(POOLS), len(KS)) for name in ("recalls", "row_recalls")
    )
    history = History(
        whole_number("candidates", settings["candidates"], 1, MAX_CANDIDATES),
        whole_number("degree", settings["degree"], 2, MAX_DEGREE),
        whole_number("built", settings["built"]),
        whole_number("measured", settings["measured"]),
        whole_number("dropped", settings["dropped"], 0),
    )
    _require(0 <= edges.shape[1] - history.degree < LANES)
    space, reach = Space(vectors.table, rows, codes, codec.bits), float(settings["reach"])
    _require(0 <= reach < np.inf)
    return SSG(
        vectors, space, codec, Links(edges, navigating, entries), copies, inner, recalls, own, history, reach
    )


def _pack_ids(ids: np.ndarray) -> dict[str, np.ndarray]:
    if ids.dtype != object:
        return {"ids": ids}
    text = "".join(ids).encode(errors="surrogatepass")
    return {"id_text": np.frombuffer(text, np.uint8), "id_ends": np.cumsum([*map(len, ids)], dtype=np.int64)}


def _unpack_ids(arrays: Arrays, count: int) -> np.ndarray:
    if "ids" in arrays:
        return _array(arrays, "ids", np.int64, count)
    text = arrays["id_text"].tobytes().decode(errors="surrogatepass")
    ends = [0, *_array(arrays, "id_ends", np.int64, count).tolist()]
    return np.array([text[start:stop] for start, stop in itertools.pairwise(ends)], object)


def _array(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    array = arrays[name]
    sizes = zip(array.shape, shape, strict=True)
    _require(array.dtype == dtype and all(wanted in (None, size) for size, wanted in sizes))
    return np.require(array, requirements=["C", "A", "W"])  # a pickle's buffers may be read-only


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("The arrays of the index do not fit together.")

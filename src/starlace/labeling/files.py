"""Setting a method up, and the file that keeps that work and the answers. See docs/internals/labeling.md."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from starlace.errors import DamagedFileError, InputError
from starlace.kernels.pool import single_blas
from starlace.labeling.answers import OPEN, SKIPPED, Answers
from starlace.labeling.data import Data
from starlace.labeling.default import Default
from starlace.labeling.inputs import as_neighbors, as_widths
from starlace.labeling.lens import Lens
from starlace.labeling.method import Method
from starlace.labeling.pal import PAL
from starlace.labeling.setup import Setup, lens_arrays, spans_of
from starlace.storage.arrays import Stored, read_arrays, write_arrays
from starlace.storage.atomic import CAN_REPLACE_OPEN, StrPath

_KIND = "labeler"
_VERSION = 2


class Saved(NamedTuple):
    data: Data
    link_digest: str | None  # of the links that the method was set up with
    pal: PAL | None  # None for the default method
    seed: int
    method: Method
    answers: Answers


def build_method(data: Data, pal: PAL | None, known: Any, seed: int, threads: int) -> Method:
    with single_blas():
        if pal is None:
            return Default(Setup.build(data, known, seed, threads))
        from starlace.labeling.pal.published import Published

        return Published.build(data.vectors, pal, seed, threads)


def write_labeler(path: StrPath, saved: Saved) -> None:
    arrays, settings = saved.data.state()
    arrays |= {"states": saved.answers.states, "codes": saved.answers.codes, **saved.method.arrays()}
    pal = saved.pal and {name: value and float(value) for name, value in asdict(saved.pal).items()}
    settings |= {"classes": saved.answers.names, "links": saved.link_digest, "pal": pal, "seed": saved.seed}
    write_arrays(path, _KIND, _VERSION, arrays, settings)


def read_labeler(
    path: StrPath, X: Any, edges: Any, entities: Any, times: Any, neighbors: Any, threads: int
) -> Saved:
    stored = read_arrays(path, _KIND, _VERSION, mmap=CAN_REPLACE_OPEN)
    if not _is_whole(stored):
        raise DamagedFileError(f"{path} is not a whole labeler. Restore it, or make the labeler again.")
    seed, digest, before = stored.settings["seed"], stored.settings["links"], len(stored.arrays["states"])
    pal = stored.settings["pal"] and PAL(**stored.settings["pal"])
    data = Data.read(X, edges, entities, None, seed, stored).timed(times)
    data.check_starts_with(stored.arrays, stored.settings)
    data = data._replace(widths=stored.settings.get("widths", data.widths))
    answers = Answers(len(data.vectors))
    answers.states[:before], answers.codes[:before] = stored.arrays["states"], stored.arrays["codes"]
    answers.names = stored.settings["classes"]

    appended = len(data.vectors) > before
    if appended and edges is None and digest and not pal:
        raise InputError("Rows were appended to a table with links. Pass all its edges too.")
    if appended or (edges is not None and data.link_digest() != digest):
        known: Any = as_neighbors(neighbors, len(data.vectors))
        if known is None and not pal:
            known = Lens.from_arrays(stored.arrays, data.vectors).neighborhood
        return Saved(
            data, data.link_digest(), pal, seed, build_method(data, pal, known, seed, threads), answers
        )
    return Saved(data, digest, pal, seed, _stored_method(stored, data), answers)


def _stored_method(stored: Stored, data: Data) -> Method:
    if stored.settings["pal"] is None:
        with single_blas():
            return Default(Setup.from_arrays(stored.arrays, data, stored.settings["seed"]))
    from starlace.labeling.pal.published import Published

    return Published.from_arrays(stored.arrays, data.vectors)


def _is_whole(stored: Stored) -> bool:
    """Sparse products check no bounds, so every array of positions must have its shape and stay in range."""
    arrays, settings = stored.arrays, stored.settings
    try:
        rows, widths = len(arrays["marks"]), settings.get("widths", [settings["columns"]])
        whole = [
            {"seed", "links", "schema", "encoder"} <= settings.keys(),
            as_widths(widths, settings["columns"]),
            _fits(arrays["states"], (rows,), OPEN, SKIPPED + 1),
            _fits(arrays["codes"], (rows,), -1, len(settings["classes"])),
        ]
        if settings["pal"]:
            size = len(arrays["similarities"])
            whole += [
                _fits(arrays["nodes"], (rows,), 0, rows),
                _fits(arrays["ranked"], (arrays["nodes"].max() + 1,), 0, rows),
                _fits(arrays["parents"], (size,), -1, size),
            ]
        else:
            spans = enumerate(spans_of(widths))
            whole += [_is_lens(lens_arrays(arrays, n), rows, span.stop - span.start) for n, span in spans]
        return all(whole)
    except (KeyError, IndexError, TypeError, ValueError):
        return False


def _is_lens(arrays: dict[str, np.ndarray], rows: int, width: int) -> bool:
    nodes, cells = arrays["nodes"].max() + 1, len(arrays["kernel"])
    return all(
        [
            _fits(arrays["nodes"], (rows,), 0, rows),
            _fits(arrays["neighbors"], (nodes, arrays["distances"].shape[1]), 0, nodes),
            _fits(arrays["near_cells"], (nodes, arrays["near_shares"].shape[1]), 0, cells),
            arrays["rank"].shape == (cells,),
            _fits(arrays["cell"], (nodes,), 0, cells),
            _fits(arrays["representatives"], (cells,), 0, rows),
            len(arrays["centre"]) == len(arrays["axes"]) == width,
        ]
    )


def _fits(array: np.ndarray, shape: tuple[int, ...], low: int, high: int) -> bool:
    return array.shape == shape and array.dtype.kind == "i" and low <= array.min() and array.max() < high

"""The detector file: a model's arrays and settings, with no pickle. docs/anomalies.md gives the layout."""

from typing import Any, get_type_hints

import numpy as np

from starlace.anomalies.features.scaling import VIEWS, Scaling
from starlace.anomalies.forest import Forest
from starlace.anomalies.model import Model, Scorer
from starlace.anomalies.trees import Nodes
from starlace.anomalies.variables import Layout, Variable
from starlace.errors import DamagedFileError
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath
from starlace.tables.kinds import Kind

_KIND = "detector"
_VERSION = 1
_STORED_AS = {"invariants": "habits"}


def write_model(path: StrPath, model: Model, parameters: dict[str, Any]) -> None:
    scorer, forest = model.scorer, model.scorer.forest
    arrays = {
        **{
            f"{_STORED_AS.get(group, group)}.{name}": array
            for group, part in (scorer.scaling._asdict() | {"nodes": forest.nodes}).items()
            for name, array in part._asdict().items()
        },
        **{name: getattr(forest, name) for name in Forest._fields[1:]},
        "common": scorer.common,
        "null": model.null,
        "kept": model.kept,
        "kept_scores": model.kept_scores,
    }
    settings = {
        "parameters": parameters,
        "false_alarm_rate": model.false_alarm_rate,
        "surprise": scorer.surprise,
        "variables": model.layout.variables,
        "schema": model.layout.schema,
    }
    write_arrays(path, _KIND, _VERSION, arrays, settings)


def read_model(path: StrPath) -> tuple[Model, dict[str, Any]]:
    """The model in a detector file, and the parameters of the `Detector` that fitted it."""
    arrays, settings, _ = read_arrays(path, _KIND, _VERSION)
    try:
        variables = [
            Variable(
                column, Kind(kind), item, tuple(categories), source, parsed, tuple(map(tuple, spellings))
            )
            for column, kind, item, categories, source, parsed, spellings in settings["variables"]
        ]
        scaling = Scaling(*(_group(arrays, name, part) for name, part in get_type_hints(Scaling).items()))
        forest = Forest(_group(arrays, "nodes", Nodes), *(arrays[name] for name in Forest._fields[1:]))
        _check_forest(forest, scaling.width)
        scorer = Scorer(scaling, forest, float(settings["surprise"]), arrays["common"])
        model = Model(
            Layout(variables, settings["schema"]),
            scorer,
            arrays["null"],
            float(settings["false_alarm_rate"]),
            arrays["kept"],
            arrays["kept_scores"],
        )
        return model, dict(settings["parameters"])
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{path} is not a whole detector. Restore it or fit it again.") from error


def _group(arrays: dict[str, np.ndarray], group: str, named_tuple: Any) -> Any:
    return named_tuple(*(arrays[f"{_STORED_AS.get(group, group)}.{name}"] for name in named_tuple._fields))


def _check_forest(forest: Forest, width: int) -> None:
    """Kernels check no bounds, so every walk must stay inside the arrays and end."""
    axis, cut, child, boxes = forest.nodes
    count = len(child)
    if not (
        boxes.shape[1:] == (2, width)
        and axis.shape == cut.shape == child.shape == (count,)
        and [array.dtype.name for array in forest.nodes] == ["int32", "float32", "int32", "float32"]
        and forest.roots.dtype == np.int64
        and forest.roots.shape in [(trees,) for trees in range(VIEWS, 65)]
        and ((forest.roots >= 0) & (forest.roots < count)).all()
        and ((axis >= 0) & (axis < np.where(child == 0, len(boxes), width))).all()
        and ((child == 0) | ((child > 0) & (np.arange(count) + child + 1 < count))).all()
    ):
        raise ValueError("The trees point outside their arrays.")

"""The detector file: a model's arrays and settings, with no pickle. See docs/internals/anomalies.md."""

from typing import Any, get_type_hints

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.embeddings import Embedding
from starlace.anomalies.features.scaling import VIEWS, Scaling
from starlace.anomalies.forest import Forest
from starlace.anomalies.gauges import Gauges, learn_gauges
from starlace.anomalies.model import Model
from starlace.anomalies.peers import Peers
from starlace.anomalies.reference import Reference, Summary
from starlace.anomalies.scorer import Half, Members, Scorer
from starlace.anomalies.trees import Nodes
from starlace.anomalies.variables import Layout, Variable, citable, embedded
from starlace.errors import DamagedFileError
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath
from starlace.tables.kinds import Kind

_KIND = "detector"
_VERSION = 2
_STORED_AS = {"invariants": "habits"}
_HALVES = ["", "second."]  # the prefixes of their arrays
_TEXTS = "texts."
_BESIDE_PEERS = Embedding._fields[:-1]

Arrays = dict[str, np.ndarray]


def write_model(path: StrPath, model: Model, parameters: dict[str, Any]) -> None:
    scorer, (variables, schema, texts) = model.scorer, model.layout
    arrays, encoder = texts.state(_TEXTS) if texts else ({}, None)
    arrays |= {"common": scorer.common, "null": model.null}
    groups: dict[str, Any] = {"gauges": scorer.gauges, "summary": model.summary}
    groups |= {f"{prefix}members": own for prefix, own in zip(_HALVES, scorer.members, strict=False)}
    for prefix, (scaling, forest, peers, _, embeddings) in zip(_HALVES, scorer.halves, strict=False):
        own = scaling._asdict() | {"nodes": forest.nodes} | ({"peers": peers} if peers else {})
        for place, embedding in enumerate(embeddings):
            own[name := f"embedding_{place}"] = embedding.peers
            arrays |= {f"{prefix}{name}.{field}": getattr(embedding, field) for field in _BESIDE_PEERS}
        groups |= {prefix + _STORED_AS.get(name, name): group for name, group in own.items()}
        arrays |= {prefix + name: getattr(forest, name) for name in Forest._fields[1:]}
    for name, group in groups.items():
        arrays |= {f"{name}.{field}": array for field, array in group._asdict().items()}
    settings = {
        "parameters": parameters,
        "false_alarm_rate": model.false_alarm_rate,
        "surprise": scorer.surprise,
        "departures": scorer.halves[0].departures,
        "variables": variables,
        "schema": schema,
        "texts": encoder,
    }
    write_arrays(path, _KIND, _VERSION, arrays, settings)


def read_model(path: StrPath) -> tuple[Model, dict[str, Any]]:
    """The model in a detector file, and the parameters of the `Detector` that fitted it."""
    arrays, settings, version = read_arrays(path, _KIND, _VERSION)
    try:
        variables, rate = list(map(_variable, settings["variables"])), float(settings["false_alarm_rate"])
        reference: Reference | Summary
        if version == 1:
            gauges = learn_gauges(np.ones((1, 1)), np.ones(1), np.ones(1), [])
            normal = calibration.ordinary(arrays["kept_scores"], arrays["null"], rate)
            reference = Reference(arrays["kept"][:, citable(variables)], normal)
        else:
            gauges, reference = _group(arrays, "gauges", Gauges), _group(arrays, "summary", Summary)
        members = [_group(arrays, f"{p}members", Members) for p in _HALVES if f"{p}members.prints" in arrays]
        prefixes, departures = _HALVES[: 1 + bool(members)], settings.get("departures", False)
        halves = [_half(arrays, prefix, variables, departures) for prefix in prefixes]
        scorer = Scorer(variables, halves, members, gauges, float(settings["surprise"]), arrays["common"])
        texts = None
        if settings.get("texts"):
            from starlace.tables.encoding.encoder import Encoder

            texts = Encoder.from_state(arrays, settings["texts"], _TEXTS)
        model = Model(Layout(variables, settings["schema"], texts), scorer, arrays["null"], rate, reference)
        return model, dict(settings["parameters"])
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{path} is not a whole detector. Restore it or fit it again.") from error


def _variable(fields: list[Any]) -> Variable:
    read = Variable(*fields)
    return read._replace(
        kind=Kind(read.kind),
        categories=tuple(read.categories),
        spellings=tuple((cell, value) for cell, value in read.spellings),
        strays=tuple(read.strays),
    )


def _half(arrays: Arrays, prefix: str, variables: list[Variable], departures: bool) -> Half:
    parts = get_type_hints(Scaling).items()
    scaling = Scaling(*(_group(arrays, prefix + _STORED_AS.get(name, name), part) for name, part in parts))
    forest = Forest(
        _group(arrays, f"{prefix}nodes", Nodes), *(arrays[prefix + n] for n in Forest._fields[1:])
    )
    _check_forest(forest, scaling.width)
    peers = _group(arrays, f"{prefix}peers", Peers) if f"{prefix}peers.means" in arrays else None
    embeddings = [
        Embedding(
            **{field: arrays[f"{name}.{field}"] for field in _BESIDE_PEERS}, peers=_group(arrays, name, Peers)
        )
        for name in (f"{prefix}embedding_{place}" for place in range(len(embedded(variables))))
    ]
    return Half(scaling, forest, peers, departures, embeddings)


def _group(arrays: Arrays, group: str, named_tuple: Any) -> Any:
    """A field with a default may be absent, as format 1 lacks some."""
    names = {field: f"{group}.{field}" for field in named_tuple._fields}
    return named_tuple(**{field: arrays[name] for field, name in names.items() if name in arrays})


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

"""Fits a model to rows that may hold anomalies."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.dates import timeless
from starlace.anomalies.embeddings import learn_embeddings, with_spread_embedding
from starlace.anomalies.features.categories import COMMON_SHARE
from starlace.anomalies.features.scaling import Scaling, features, learn_scaling, peer_features
from starlace.anomalies.forest import Forest, Shape, fingerprints, grow_forest
from starlace.anomalies.gauges import Gauges, combined, learn_gauges
from starlace.anomalies.model import Model
from starlace.anomalies.peers import CROWD, learn_peers
from starlace.anomalies.reference import Reference, reference_size
from starlace.anomalies.scorer import Half, Members, Scorer
from starlace.anomalies.suspects import find_suspects
from starlace.anomalies.variables import Layout, Rows, Variable, citable, embedded, plain
from starlace.kernels.pool import run_chunks
from starlace.tables.kinds import Kind

_CLEAN = [Shape(trees=48, sample_size=1024, leaf_size=8)]
# Smaller samples hold fewer of the anomalies that were not set aside, and the smallest hold none.
_UNLABELLED = [Shape(trees=32, sample_size=256, leaf_size=8), Shape(trees=16, sample_size=16, leaf_size=4)]
_CALIBRATION_ROWS = 50_000
_GAUGE_ROWS = 4096
_SPARE_BITS = 7  # at most one in 128 other rows passes for a member of a half
_STEADY = 0.7  # the share of rows that have a steady column's commonest value
# The shares of columns, categories or steady ones, between which a part's weight rises; and that weight.
_PEERS = (0.15, 0.3), (0, 0.85)
_DEPARTURES = (0.3, 0.6), (0, 0.5)
_MOST_PEERS = 1024


class Mix(NamedTuple):
    """The weights of the parts of a score that come from numbers and categories."""

    forest: float
    peers: float
    departures: float


def train(
    layout: Layout,
    rows: Rows,
    usable: np.ndarray,
    rate: float,
    assume_clean: bool,
    random: np.random.RandomState,
    threads: int | None,
) -> Model:
    """Learn from a sample of the `usable` rows, and calibrate on it or, for a tiny `rate`, a larger one."""
    rng = np.random.default_rng(random.randint(2**31))
    order = rng.choice(usable, math.ceil(min(len(usable), max(_CALIBRATION_ROWS, 100 / rate))), replace=False)
    sample = rows.values(order[: reference_size(layout.variables)])
    layout = layout._replace(variables=with_spread_embedding(layout.variables, sample[:256]))
    scorer = _train_scorer(layout.variables, sample, len(usable), assume_clean, rng, threads)
    # A large table has rows enough to calibrate the first half alone, which then scores in half the time.
    plenty = len(order) < len(usable)
    scorer = replace(scorer, members=scorer.members[:1]) if plenty else scorer
    scores = scorer.scores_of(rows, threads, order)
    null = calibration.null_scores(scores[plenty * len(sample) // 2 :])
    normal = calibration.ordinary(scores[: len(sample)], null, rate)
    return Model(layout, scorer, null, rate, Reference(sample[:, citable(layout.variables)], normal))


def _train_scorer(
    variables: list[Variable],
    sample: np.ndarray,
    total: int,
    assume_clean: bool,
    rng: np.random.Generator,
    threads: int | None,
) -> Scorer:
    """`sample` is shuffled, and comes from a table of `total` rows."""
    values = timeless(variables, sample)
    prints = fingerprints(values)
    distinct, firsts, which, copies = np.unique(
        prints, return_index=True, return_inverse=True, return_counts=True
    )
    # A row is normal if it makes up a tenth of the table, or has a thousand copies in it.
    common = copies >= max(20, min(0.1, 1000 / total) * len(values))
    mix = _mix(variables, values[:_GAUGE_ROWS], assume_clean)
    own, others = [weight / max(mix) for weight in mix if weight], [1.0] * len(embedded(variables))
    weights, factors = np.array(own + others), np.array([1 / len(own)] * len(own) + others)
    dealt, table = _deal(firsts[which], copies[which]), values.take(plain(variables), axis=1)
    columns = [variables[place] for place in plain(variables)]
    grown = [_grow(columns, table[rows], common[which[rows]], assume_clean, rng, threads) for rows in dealt]

    def points(half: int, rows: np.ndarray) -> np.ndarray:
        return peer_features(grown[half][0], features(grown[half][0], table[rows]))

    peers = learn_peers(points, fingerprints(table), dealt, _MOST_PEERS) if mix.peers else [None, None]
    embeddings = [learn_embeddings(values.take(p, axis=1), dealt) for p in embedded(variables).values()]
    halves = [
        Half(*grown[half], peers[half], bool(mix.departures), [pair[half] for pair in embeddings])
        for half in range(len(dealt))
    ]
    unset = Gauges(weights, factors, np.empty(0), np.empty(0))
    scorer = Scorer(variables, halves, [_members(prints[rows]) for rows in dealt], unset, 0, distinct[common])

    some = sample[:: 1 + len(sample) // _GAUGE_ROWS]
    measured = run_chunks(
        lambda start, stop: scorer.parts(some[start:stop]), len(some), scorer.chunk, threads
    )
    parts, broken, _ = map(np.concatenate, zip(*measured, strict=True))
    gauges = learn_gauges(parts, weights, factors, heavy=[1] if mix.peers else [])
    # A surprise lifts a row above nearly all others, unless the table is so sparse that surprises are usual.
    nearly_all = max(0.5, 1 - max(0.001, 2 / len(some)))
    level = nearly_all if np.count_nonzero(broken) <= max(2, len(some) // 100) else 0.1
    return replace(
        scorer, gauges=gauges, surprise=max(float(np.quantile(combined(gauges, parts), level)), 1.0)
    )


def _deal(firsts: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A mask of each half's rows, from where each row first occurs and how often it does.

    A row's few copies stay together, or it would be scored by what was learnt from itself.
    """
    first = np.where(
        (copies > 1) & (copies < CROWD), firsts % 2 == 0, 2 * np.arange(len(firsts)) < len(firsts)
    )
    return np.array([first, first if first.all() else ~first])


def _mix(variables: list[Variable], values: np.ndarray, assume_clean: bool) -> Mix:
    """Boxes suit numbers, and the distance to other rows suits categories.

    Where most columns seldom change, how many of them do says as much as how far. Among clean
    rows the trees see that well enough.
    """
    discrete, steady = [], []
    for place in plain(variables).tolist():
        variable, column = variables[place], values[:, place]
        copies = np.unique(column[~np.isnan(column)], return_counts=True)[1]
        if len(copies) > 1 and variable.item is None:
            flag = len(copies) == 2 and copies.min() >= COMMON_SHARE * len(column)
            discrete.append(flag or variable.kind == Kind.CATEGORY)
            steady.append(copies.max() >= _STEADY * len(column))
    peers = float(np.interp(np.mean(discrete or [0]), *_PEERS))
    departures = float(np.interp(np.mean(steady or [0]), *_DEPARTURES)) * (1 - peers) * (not assume_clean)
    return Mix(1 - peers - departures, peers, departures)


def _grow(
    variables: list[Variable],
    values: np.ndarray,
    common: np.ndarray,
    assume_clean: bool,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[Scaling, Forest]:
    """A half's scaling and trees, from the variables that are in no embedding."""
    scaling = learn_scaling(variables, values)
    views, prints = features(scaling, values), fingerprints(values)
    trusted = np.ones(len(values), bool)
    if not assume_clean:
        _, which, copies = np.unique(prints, return_inverse=True, return_counts=True)
        trusted = ~find_suspects(variables, values, views, copies[which], threads) | common
    shapes = _CLEAN if assume_clean else _UNLABELLED
    return scaling, grow_forest(views, np.flatnonzero(trusted), shapes, rng, threads)


def _members(prints: np.ndarray) -> Members:
    distinct = np.unique(prints)
    shift = np.array([64 - len(distinct).bit_length() - _SPARE_BITS], np.uint64)
    return Members(np.append(np.unique(distinct >> shift), np.uint64(2**64 - 1)), shift)

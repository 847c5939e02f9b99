"""Findings: anomalies that are odd in the same way, as one group each."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from starlace.anomalies.model import Model
from starlace.anomalies.rules import Rule
from starlace.kernels.pool import run_chunks

CANDIDATES = 0.2  # the share of rows, the worst, among which a group too large to flag is sought
_ALIKE = 0.7  # a cosine between two rows' reasons
_GAP = 1.25  # the ratio of a group's lowest distance to the next that is odd in the same way
_FEWEST_APART = 5
_CORES = (0.9, 0.75, 0.5)  # the shares of a group that are tried where all of it has no short rule
_WIDE = 0.02  # the share of rows that may meet a group's rule without being in it
_WEIGHED = 256  # of a group's rows


def find_groups(model: Model, table: Any, flagged: np.ndarray) -> list[np.ndarray]:
    """The groups among the rows of a table, which come worst first.

    Every flagged row is in one group. Another row is in one only if the group stands apart.
    """
    rows, scorer = model.rows(table), model.scorer

    def measure(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        values = rows.values(slice(start, stop))
        return _reasons(model, values), scorer.distances(values)

    if not rows.size:
        return []
    reasons, distances = zip(*run_chunks(measure, rows.size, scorer.chunk, 1, "Grouping rows"), strict=True)
    return list(_alike(np.vstack(reasons), np.concatenate(distances), flagged))


def group_rules(
    model: Model, table: Any, groups: list[np.ndarray], flagged: np.ndarray
) -> tuple[list[np.ndarray], list[Rule]]:
    """The groups and a rule for each.

    A group sheds the rows that spoil its rule, and groups are joined whose rules test the same things.
    """
    rows = model.rows(table)

    def rule_of(members: np.ndarray) -> Rule:
        values = rows.values(members)
        weights, distances = model.scorer.weights(values[:: 1 + len(values) // _WEIGHED])
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        return model.rule(rows, members, values, shares.sum(axis=0), distances.min(axis=0))

    found: list[tuple[np.ndarray, Rule]] = []
    waiting = list(groups)
    for members in waiting:
        rule = rule_of(members)
        if not _tells(rule):
            ranked = members[np.argsort(-_typical(model, rows.values(members)), kind="stable")]
            for size in (math.ceil(share * len(members)) for share in _CORES):
                if 1 < size < len(members) and (tighter := rule_of(np.sort(ranked[:size]))).short:
                    members, rule = np.sort(ranked[:size]), tighter
                    rest = np.sort(ranked[size:])
                    waiting += [rest[flagged[rest]]] if flagged[rest].any() else []
                    break
        if not (_tells(rule) or flagged[members].all()):  # it does not stand apart after all
            waiting += [members[flagged[members]]] if flagged[members].any() else []
            continue
        for place, (others, earlier) in enumerate(found):
            if _overlap(rule, earlier):
                joined = np.union1d(others, members)
                if _overlap(shared := rule_of(joined), earlier):
                    found[place] = joined, shared
                    break
        else:
            found.append((members, rule))
    return [members for members, _ in found], [_stated(rule) for _, rule in found]


def _tells(rule: Rule) -> bool:
    """Whether a rule sets its rows apart from the usual ones."""
    return rule.short or any(not distance.ratio <= 1 for distance in rule.distances)


def _stated(rule: Rule) -> Rule:
    """A finding says more by its nearest miss than by a list of columns, unless many rows meet that."""
    return (
        replace(rule, short=True) if rule.conditions and rule.normal_matches <= _WIDE * rule.out_of else rule
    )


def _typical(model: Model, values: np.ndarray) -> np.ndarray:
    """How far out each row of a group lies for the group's own reasons."""
    reasons = _reasons(model, values)
    return (np.sqrt(reasons) * np.median(reasons, axis=0)).sum(axis=1)


def _overlap(rule: Rule, other: Rule) -> bool:
    """Whether one rule tests nothing but what the other does, in the same direction."""
    if not (rule.short and other.short):
        return rule.short == other.short and set(rule.columns) == set(other.columns)
    first, second = (
        {(column, item, "=" if op == "in" else op) for column, op, _, item in r.conditions}
        for r in (rule, other)
    )
    return first <= second or second <= first


def _reasons(model: Model, values: np.ndarray) -> np.ndarray:
    """[row, reason]: the weights of high values, of other values, and of each embedding."""
    weights = model.scorer.weights(values)[0]
    pooled = [weights[:, places].sum(axis=1) for places in model.embedded.values()]
    for places in model.embedded.values():
        weights[:, places] = 0
    weights, high = weights[:, model.citable], model.explainer.above_median(values[:, model.citable])
    return np.column_stack([weights * high, weights * ~high, *pooled])


def _alike(reasons: np.ndarray, distances: np.ndarray, flagged: np.ndarray) -> Iterator[np.ndarray]:
    """Each row in turn that is still free gathers those whose reasons point the same way."""
    directions = np.sqrt(reasons / np.maximum(reasons.sum(axis=1, keepdims=True), 1e-30), dtype=np.float32)
    floor = np.quantile(distances, 0.1)
    free, unseen = np.ones(len(reasons), bool), distances >= _GAP * floor
    for leader in range(len(reasons)):
        if not (free[leader] and (flagged[leader] or unseen[leader])):
            continue
        like, direction = np.array([leader]), directions[leader]
        for _ in range(3):  # the leader may lie at the rim of its group
            like = np.union1d(np.flatnonzero(free & ((directions * direction).sum(axis=1) >= _ALIKE)), leader)
            direction = directions[like[flagged[like]] if flagged[leader] else like].sum(axis=0)
            direction /= np.linalg.norm(direction) or 1
        unseen[like] = False
        members = like[flagged[like] | _apart(distances[like], floor)]
        if members.size:
            free[members] = False
            yield members


def _apart(distances: np.ndarray, floor: float) -> np.ndarray:
    """The rows beyond the lowest clear gap, if they are enough to be no chance."""
    ordered = np.append(floor, np.sort(distances[distances > floor]))
    beyond = len(ordered) - 1 - np.arange(len(ordered) - 1)
    # Chance leaves wide steps among a few scattered rows, but not below many that lie close together.
    steps = np.log(np.maximum(ordered[1:], 1e-30) / np.maximum(ordered[:-1], 1e-30))
    for place in np.flatnonzero((steps >= np.log(_GAP)) & (beyond >= _FEWEST_APART)):
        if steps[place] > 10 * np.median(steps[place + 1 :]):
            return distances > ordered[place]
    return np.zeros(len(distances), bool)

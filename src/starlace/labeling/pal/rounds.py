"""PAL's rounds of cutting, asking and predicting, played from the start with the answers at hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starlace.kernels.copies import first_of_each
from starlace.labeling.pal.tree import Tree

_FIRST_CUT = 0.1  # the share of the edges that the first round cuts


class Outcome(NamedTuple):
    votes: np.ndarray  # for each representative, the answers of each class that decide it; zeros if none do
    questions: list[int]  # the representatives to ask about next, in order


def blocks(tree: Tree, threshold: float) -> np.ndarray:
    """Cut the edges less similar than `threshold`, and name each node's block after its highest node."""
    nodes = np.arange(len(tree.parents))
    tops = np.where((tree.parents < 0) | (tree.similarities < threshold), nodes, tree.parents)
    while ((higher := tops[tops]) != tops).any():
        tops = higher
    return tops


def thresholds(tree: Tree) -> Iterator[float]:
    """Each round doubles the number of weakest edges that are cut (R), until none is left."""
    levels = np.sort(tree.similarities[tree.parents >= 0])
    cut = max(1, int(_FIRST_CUT * len(levels)))
    while cut < len(levels):
        yield levels[cut]
        cut *= 2
    yield np.inf


def play(tree: Tree, answers: np.ndarray, classes: int, askable: np.ndarray, wanted: int) -> Outcome:
    """`answers` has each representative's class, or -1. Play on until `wanted` questions lack an answer.

    Votes stop at the first such question, which is where the budget has ended.
    """
    known = answers >= 0
    votes = np.zeros((len(answers), classes), np.float32)
    votes[known, answers[known]] = 1
    asked, settled = ~(known | askable), np.zeros(len(answers), bool)
    questions: list[int] = []
    for threshold in thresholds(tree):
        block = blocks(tree, threshold)
        waiting = np.flatnonzero(~asked & ~settled)
        turn = waiting[first_of_each(block[waiting])]  # the top-ranked row of each unfinished block
        sizes, answered = (np.bincount(part, minlength=len(block)) for part in (block, block[asked]))
        turn = turn[np.argsort(((1 + answered) / np.maximum(sizes, 1))[block[turn]], kind="stable")]  # (R)
        asked[turn] = True
        if not questions:
            tally = np.zeros_like(votes)
            np.add.at(tally, block[known], votes[known])
            voting = ~known & ~settled & (tally.sum(axis=1) > 0)[block]
            votes[voting] = tally[block[voting]]  # (R)
            agreeing = tally.max(axis=1, initial=0)
            pure = (agreeing == tally.sum(axis=1)) & (agreeing >= np.sqrt(sizes))  # (R)
            settled |= pure[block] & ~known
        questions += turn[~known[turn] & ~settled[turn]].tolist()
        if len(questions) >= max(wanted, 1) or (asked | settled).all():
            break
    return Outcome(votes, questions[:wanted])

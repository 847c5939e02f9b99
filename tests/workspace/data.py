"""Small generated tables for the tests of workspaces and commands."""

import numpy as np
import polars as pl

CENTRES = {"cat": (0, 0), "dog": (12, 0), "fox": (0, 12)}
ODD = "r007"


def animals(size=150, seed=0, first=0):
    """Three well separated kinds, in turn. Row 7 is far too heavy."""
    rng = np.random.default_rng(seed)
    kinds = [kind_of(number) for number in range(first, first + size)]
    points = np.array([CENTRES[kind] for kind in kinds]) + rng.normal(size=(size, 2))
    weight = rng.normal(50, 1, size)
    weight[7:8] += 900 * (first == 0)
    return pl.DataFrame(
        {
            "name": [f"r{number:03}" for number in range(first, first + size)],
            "x": points[:, 0].round(3),
            "y": points[:, 1].round(3),
            "weight": weight.round(2),
            "home": [{"cat": "house", "dog": "yard", "fox": "wood"}[kind] for kind in kinds],
        }
    )


def kind_of(id):
    return list(CENTRES)[int(str(id).lstrip("r")) % 3]


def chases(size=150, count=500, seed=1):
    """Random edges, with a few loops and parallel ones."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(size, size=(2, count))
    return pl.DataFrame(
        {
            "source": [f"r{number:03}" for number in ends[0]],
            "target": [f"r{number:03}" for number in ends[1]],
            "minutes": rng.integers(1, 100, count),
            "type": rng.choice(["play", "hunt"], count),
        }
    )


def given(workspace):
    """Each labelled row's label, by id."""
    return dict(workspace.frame([workspace.names.id, workspace.names.label]).drop_nulls().iter_rows())

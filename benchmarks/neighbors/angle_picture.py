"""Draw the manual's picture of the angle rule, with edges that the index itself chose.

python -m benchmarks.neighbors.angle_picture docs/images/neighbors-angle.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Wedge

from starlace.neighbors.build import build_graph
from starlace.neighbors.options import Options
from starlace.neighbors.vectors import Vectors

ANGLE = 60.0


def draw_rule(axes) -> None:
    bearings, lengths = np.radians([20, 55, 135, 350, 170, 250, 100, 290]), np.linspace(1, 2.5, 8)
    kept = []
    for rank, (bearing, length) in enumerate(zip(bearings, lengths, strict=True), 1):
        point = length * np.array([np.cos(bearing), np.sin(bearing)])
        keep = all(np.cos(bearing - other) < np.cos(np.radians(ANGLE)) for other in kept)
        if keep:
            kept.append(bearing)
            span = np.degrees(bearing) + np.array([-ANGLE, ANGLE])
            axes.add_patch(Wedge((0, 0), 2.9, *span, width=2.9 - length, color="C0", alpha=0.14, linewidth=0))
            axes.annotate("", point, (0, 0), arrowprops={"arrowstyle": "-|>", "color": "C0", "shrinkB": 8})
        face, ink = ("C0", "white") if keep else ("white", "0.3")
        circle = {"boxstyle": "circle", "facecolor": face, "edgecolor": "0.3"}
        axes.text(*point, rank, color=ink, ha="center", va="center", bbox=circle, fontsize=9)
    axes.plot(0, 0, "ko")
    axes.set(title="Each kept edge shades 60° to either side", xlim=(-3, 3), ylim=(-3, 3))


def draw_graph(axes) -> None:
    points = np.random.default_rng(0).random((90, 2), np.float32)
    graph = build_graph(Vectors.of(points), False, Options(None, None, 4, ANGLE, 0), 1)
    points = points[graph.space.rows]
    for node, targets in enumerate(graph.links.edges):
        for target in targets[targets != node]:
            axes.plot(*points[[node, target]].T, color="C0", linewidth=0.5)
    axes.plot(*points.T, "k.")
    axes.plot(*points[graph.links.navigating].T, "*", color="C1", markersize=14)
    axes.set(title="A whole graph; stars are navigating points")


if __name__ == "__main__":
    figure = Figure(figsize=(8.4, 4.2), layout="constrained")
    for axes, draw in zip(figure.subplots(1, 2), (draw_rule, draw_graph), strict=True):
        draw(axes)
        axes.set_aspect("equal")
        axes.set_axis_off()
    figure.savefig(sys.argv[1], dpi=90)

"""Tables and plots of recall against speed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

TARGETS = (0.95, 0.99)
MODES = ("batch", "single")


class Curve(NamedTuple):
    library: str
    name: str
    recalls: list[float]
    batch: np.ndarray  # queries a second
    single: np.ndarray
    build_seconds: float
    megabytes: float

    def at(self, target: float, mode: str) -> float:
        """Queries a second at this recall, read between the pools on either side; 0 if it is not reached."""
        if max(self.recalls) < target:
            return 0.0
        return float(np.exp(np.interp(_nines(target), _nines(self.recalls), np.log(getattr(self, mode)))))


def print_table(name: str, curves: list[Curve]) -> None:
    cells = [(target, mode) for mode in MODES for target in TARGETS]
    print(f"\n| {name} |", *(f"{mode} {target} |" for target, mode in cells), "build, s | MB |")
    for curve in curves:
        rates = (f"{curve.at(*cell):,.0f} |" if curve.at(*cell) else "not reached |" for cell in cells)
        print(f"| {curve.name} |", *rates, f"{curve.build_seconds:.1f} | {curve.megabytes:.0f} |", flush=True)


def print_ratios(results: dict[str, list[Curve]]) -> None:
    for rival, mode in [("the fastest peer", "batch"), ("the fastest peer", "single"), ("hnswlib", "batch")]:
        ratios = []
        for ours, *others in results.values():
            for target in TARGETS:
                rates = [
                    other.at(target, mode) for other in others if rival in (other.library, "the fastest peer")
                ]
                ratios.append(ours.at(target, mode) / max(rates) if any(rates) else np.nan)
        _print_with_mean(f"Over {rival}, {mode}:", ratios)
    builds = [
        next((other.build_seconds for other in others if other.name == "hnswlib M=16"), np.nan)
        / ours.build_seconds
        for ours, *others in results.values()
    ]
    _print_with_mean("Over hnswlib M=16, build:", builds)


def _print_with_mean(title: str, ratios: list[float]) -> None:
    if not np.isnan(ratios).all():
        print(
            title,
            *(f"{ratio:.2f}" for ratio in ratios),
            f"geometric mean {np.exp(np.nanmean(np.log(ratios))):.2f}",
        )


def plot(results: dict[str, list[Curve]], k: int, path: Path) -> None:
    """One panel a data set, and one line a library: its fastest setting at recall 0.95."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(results), 4), layout="constrained")
    libraries = list(dict.fromkeys(curve.library for curves in results.values() for curve in curves))
    lines, ticks = {}, [0.8, 0.9, 0.95, 0.98, 0.99]
    for axes, (title, curves) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        for curve in {c.library: c for c in sorted(curves, key=lambda c: c.at(0.95, "batch"))}.values():
            place = libraries.index(curve.library)
            style = {
                "color": f"C{place}",
                "marker": "osD^vP"[place],
                "markersize": 4,
                "linewidth": 1 if place else 2.5,
            }
            shown = np.array(curve.recalls) > 0.7
            (lines[curve.library],) = axes.plot(
                _nines(curve.recalls)[shown], np.array(curve.batch)[shown], **style
            )
        axes.set(title=title, yscale="log", xlabel=f"recall at {k}", xlim=_nines([0.78, 0.993]))
        axes.set_xticks(_nines(ticks), map(str, ticks))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("queries a second, one thread")
    figure.legend(
        [lines[name] for name in libraries], libraries, loc="outside lower center", ncols=len(libraries)
    )
    figure.savefig(path, dpi=90)


def _nines(recalls) -> np.ndarray:
    return -np.log10(np.maximum(1 - np.array(recalls), 1e-5))

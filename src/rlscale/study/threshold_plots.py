"""Pictures for the notebooks on threshold rewards."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rlscale.core.arrays import FloatArray
from rlscale.problems.gridworld import MOVES, Gridworld
from rlscale.study.intervals import Interval
from rlscale.study.theme import band, colour


def curve(
    ax: Axes, samples: ArrayLike, label: str, first: int = 0, bins: int = 200, **style: Any
) -> None:
    """`band` for samples[run, time] from time `first` on, averaged in at most so many `bins`."""
    shown = np.asarray(samples)[:, first:]
    starts = np.arange(0, shown.shape[1], -(-shown.shape[1] // bins))
    widths = np.diff(starts, append=shown.shape[1])
    means = np.add.reduceat(shown, starts, axis=1, dtype=float) / widths
    band(ax, first + starts + (widths + 1) / 2, means, label, **style)


def spread(runs: int) -> str:
    """What a caption says of a figure's runs."""
    return f"Means of {runs:,} runs, with 95% intervals." if runs > 1 else "A single run."


def optimum(ax: Axes, x: ArrayLike, y: ArrayLike) -> None:
    x, y = np.broadcast_arrays(x, y)
    ax.plot(x, y, "--", color=colour("optimum"), linewidth=0.9, label="optimum")


def dots(ax: Axes, intervals: Sequence[Interval], offset: float = 0, **style: Any) -> None:
    """One interval on each row, from the top down."""
    value, low, high = np.array([(i.value, i.low, i.high) for i in intervals]).T
    rows = np.arange(len(value)) + offset
    style.setdefault("marker", "o")
    ax.plot(value, rows, linestyle="none", **style)
    ax.hlines(rows, low, high, color=style.get("color"), linewidth=1.2)
    ax.set_ylim(len(value) - 0.5, -0.5)


def policy(ax: Axes, grid: Gridworld, values: FloatArray, label: str) -> None:
    """One run's greedy actions on the fixed layout, and the walk that they give from the start."""
    mdp, (start, bomb, gold) = grid.instance(), grid.places()[0]
    row, column = np.divmod(np.arange(grid.size**2), grid.size)
    action, decided = values.argmax(axis=1), np.ptp(values, axis=1) > 0
    down, across = 0.6 * MOVES[action[decided]].T
    arrows: Any = {"pivot": "mid", "angles": "xy", "scale_units": "xy", "scale": 1, "color": "0.55"}
    ax.quiver(column[decided], row[decided], across, down, width=0.005, headwidth=4, **arrows)
    walk, state = [(row[start], column[start])], start
    while state >= 0 and len(walk) <= min(grid.cap, grid.size**2):
        walk.append(np.clip(walk[-1] + MOVES[action[state]], 0, grid.size - 1))
        state = mdp.successor[state, action[state], 0]
    ax.plot(*np.transpose(walk)[::-1], color=colour(label), linewidth=2.2, alpha=0.85)
    for name, cell, marker in ("start", start, "o"), ("bomb", bomb, "X"), ("gold", gold, "*"):
        ax.plot(column[cell], row[cell], marker, color=colour("optimum"), ms=7, label=name)
    ends = -0.5, grid.size - 0.5
    ax.set(title=label, xlim=ends, ylim=ends[::-1], xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(True)

"""Draw any result, and compare several."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlscale.study.intervals import difference_interval
from rlscale.study.theme import STYLE, band, legend, panels


class Result(Protocol):
    """What a result offers to be drawn: samples[run, point] against x, by the y axis's label."""

    @property
    def x_label(self) -> str: ...

    @property
    def log_axes(self) -> bool: ...

    @property
    def cumulative(self) -> bool: ...

    def curves(self) -> Mapping[str, tuple[Any, Any]]: ...


def _main_curve(result: Result) -> tuple[str, Any, Any]:
    if not hasattr(result, "curves"):
        raise TypeError(
            "expected a result of rs.learn, rs.play_bandit or rs.q_learning, "
            f"not {type(result).__name__}"
        )
    quantity, (x, samples) = next(iter(result.curves().items()))
    return quantity, np.asarray(x), np.asarray(samples)


def plot(result: Result, ax: Axes | None = None, label: str | None = None, **style: Any) -> Axes:
    """Draw a result's main quantity: the mean over runs and its 95% interval."""
    quantity, x, samples = _main_curve(result)
    with mpl.rc_context(STYLE):
        ax = ax or panels()[1]
        band(ax, x, samples, label, **style)
        ax.set(xlabel=result.x_label, ylabel=quantity)
        if result.log_axes:
            _scale_logarithmically(ax)
    return ax


def _scale_logarithmically(ax: Axes) -> None:
    ax.set_xscale("log")
    means = [np.asarray(line.get_ydata(), dtype=float) for line in ax.lines]
    # A lucky or optimal learner ends at or below zero, which a logarithmic axis would hide.
    if all(mean[-1] > 0 for mean in means if mean.size):
        ax.set_yscale("log")
    else:
        ax.set_yscale("symlog")
        ax.autoscale(axis="y")


@dataclass(frozen=True)
class Comparison:
    """A figure of several results, and 95% intervals on the differences between them."""

    figure: Figure
    differences: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        return self.differences

    def __repr__(self) -> str:
        return self.differences.to_string(index=False)

    def _repr_html_(self) -> str:
        png = io.BytesIO()
        self.figure.savefig(png, format="png")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        return f'<img width="700" src="{source}">{self.differences.to_html(index=False)}'


def _difference(first: Result, second: Result, paired: bool) -> tuple[Any, ...]:
    (quantity, x, a), (_, other_x, b) = _main_curve(first), _main_curve(second)
    shared, here, there = np.intersect1d(x, other_x, return_indices=True)
    if not shared.size:
        raise ValueError(f"the results share no value of {first.x_label!r} to be compared at")
    if first.cumulative:
        a, b, where = a[:, here[-1]], b[:, there[-1]], f"at {shared[-1]:g}"
    else:
        a, b = a[:, here].mean(axis=1), b[:, there].mean(axis=1)
        where = f"mean over {shared[0]:g} to {shared[-1]:g}"
    interval = difference_interval(a, b, paired=paired and len(a) == len(b))
    return f"{quantity}, {where}", interval.value, interval.low, interval.high


def compare(results: Mapping[str, Result], *, paired: bool = True) -> Comparison:
    """Draw results of one kind together, and give an interval on the difference of each pair.

    Results of `learn` are compared at the last step that both reach, and others by their mean.
    Equally many runs are paired by their number: valid with any seeds, and sharper with the same.
    """
    if not isinstance(results, Mapping) or not results:
        raise ValueError('compare takes results by name, as in {"UCRL2": curves, "mine": other}')
    quantities = sorted({_main_curve(result)[0] for result in results.values()})
    if len(quantities) > 1:
        raise ValueError(f"cannot compare results of different kinds: {' and '.join(quantities)}")
    rows = [
        (a, b, *_difference(results[a], results[b], paired)) for a, b in combinations(results, 2)
    ]
    figure, ax = panels(figsize=(5.5, 3.5))
    for name, result in results.items():
        plot(result, ax, str(name))
    legend(figure, {str(name): line for name, line in zip(results, ax.lines, strict=True)})
    if "inline" in mpl.get_backend():
        pyplot.close(figure)  # or Jupyter would show it twice
    columns = ["first", "second", "quantity", "difference", "low", "high"]
    return Comparison(figure, pd.DataFrame(rows, columns=columns))

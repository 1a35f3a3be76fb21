"""One look for every figure: colour-blind safe, at the width of a page, the same bytes each run."""

from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from rlscale.study.intervals import half_width
from rlscale.study.text import readable

PAGE_WIDTH = 7.0  # inches

BLUE, ORANGE, GREEN, _, PINK, BROWN, *_, SKY = sns.color_palette("colorblind").as_hex()
# Under simulated colour blindness, that palette's red and grey come close to its orange and green.
RED, PURPLE, GREY, INK = "#b8420a", "#882255", "#b0b0b0", "#262626"
_PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY, PINK, BROWN]

COLOURS = {
    "UCRL2": BLUE,
    "UCAgg": ORANGE,
    "UCAgg (literal)": RED,
    "true blocks": INK,
    "UCCRL": BLUE,
    "Projected": PURPLE,
    "Pooled": GREEN,
    "Multiscale": GREEN,
    "PSRL": GREY,
    "fixed grid": PURPLE,
    "tight L1": SKY,
    "original": BLUE,
    "threshold": ORANGE,
    "threshold (latest return)": RED,
    "frozen ρ": GREY,
    "normalised": PURPLE,
    "Ranked Reward": SKY,
    "ours": GREEN,
    "optimum": INK,
    "theory": INK,
}
# From Paul Tol's muted scheme, so that a newcomer never takes the colour of a method above.
_SPARE = ["#332288", "#cc6677", "#999933", "#44aa99", "#aa4499", "#ddcc77", "#117733", "#88ccee"]
_newcomers: dict[str, str] = {}

STYLE: Any = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper"),
    "axes.grid": True,
    "axes.labelsize": 9,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": pyplot.cycler(color=_PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "figure.constrained_layout.use": True,
    "figure.labelsize": 9,
    "figure.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans"],  # ships with Matplotlib, so every machine has it
    "font.size": 9,
    "grid.color": "#ececec",
    "grid.linewidth": 0.6,
    "image.cmap": "viridis",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.title_fontsize": 8.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # TrueType: many journals refuse Type 3
    "ps.fonttype": 42,
    "savefig.bbox": "tight",  # the layout alone lets a wide title run off the page
    "savefig.dpi": 200,
    "savefig.pad_inches": 0.04,
    "svg.hashsalt": "rlscale",
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in {
            "labelsize": 8,
            "major.size": 3,
            "major.width": 0.7,
            "minor.size": 1.5,
            "minor.width": 0.5,
        }.items()
    },
}


def _label_short_log_axis(axis: Axis) -> None:
    """With under two powers of ten in view, Matplotlib adds wide labels such as 4×10⁰, which
    collide. Label 1, 2, 5 in plain numbers instead."""
    if axis.get_scale() != "log" or not (axis.isDefault_majloc and axis.isDefault_majfmt):
        return
    low, high = np.log10(sorted(axis.get_view_interval()))
    if getattr(axis.get_transform(), "base", None) == 10 and np.floor(high) <= np.ceil(low):
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(lambda value, _: readable(value, ".4g"))
        axis.set_minor_formatter(ticker.NullFormatter())


class PaperFigure(Figure):
    """A figure that is saved in the theme, with its fonts, whatever the caller's settings are."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        for ax in self.axes:
            _label_short_log_axis(ax.xaxis)
            _label_short_log_axis(ax.yaxis)
        with mpl.rc_context(STYLE):
            super().savefig(*args, **kwargs)


def use_theme() -> None:
    pyplot.close(pyplot.figure())  # Jupyter's backend sets a style of its own when it starts
    mpl.rcParams.update(STYLE)


def colour(label: str) -> str:
    """A method's colour, the same in every figure. Other labels take spare colours in turn."""
    if label in COLOURS:
        return COLOURS[label]
    return _newcomers.setdefault(label, _SPARE[len(_newcomers) % len(_SPARE)])


def panels(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """`pyplot.subplots` in the theme, at the width of a page."""
    height = min(3.0, 0.5 + 0.8 * PAGE_WIDTH / columns) if rows == 1 else 0.4 + 2.1 * rows
    options.setdefault("figsize", (PAGE_WIDTH, height))
    with mpl.rc_context(STYLE):
        return pyplot.subplots(rows, columns, FigureClass=PaperFigure, **options)


def band(
    ax: Axes, x: ArrayLike, samples: ArrayLike, label: str | None = None, **style: Any
) -> Line2D:
    """Draw the mean of samples[run, point] and, given two runs or more, its 95% interval."""
    values = np.atleast_2d(np.asarray(samples, dtype=float))
    mean = values.mean(axis=0)
    if label is not None and "color" not in style:
        style["color"] = colour(label)
    if mean.size == 1:
        style.setdefault("marker", "o")
    (line,) = ax.plot(x, mean, label=label, **style)
    if len(values) > 1:
        half = half_width(values)
        shade = ax.fill_between(x, mean - half, mean + half, color=line.get_color(), alpha=0.2)
        shade.set_linewidth(0)
    return line


def legend(figure: Figure, entries: dict[str, Any] | None = None, **options: Any) -> None:
    """One legend under the panels, with each label once. `entries` are further handles by label."""
    entries = dict(entries or {})
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if own_legend := ax.get_legend():
            own_legend.remove()
    if entries:
        inches = 0.55 + 0.068 * max(map(len, entries))
        rows = -(-len(entries) // max(1, int(figure.get_figwidth() / inches)))
        defaults: Any = {"loc": "outside lower center", "ncols": -(-len(entries) // rows)}
        with mpl.rc_context(STYLE):
            figure.legend(entries.values(), entries.keys(), **defaults | options)

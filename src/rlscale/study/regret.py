"""Measuring regret for the notebooks on the lecture: tables, audits and power laws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike

from rlscale.core.arrays import FloatArray
from rlscale.regret import Counts, Curves, Plan, learn
from rlscale.regret.learner import Wrapper
from rlscale.study.intervals import Interval
from rlscale.study.text import readable

VALLEY_WIDTH = 0.5  # of the window for fitting a valley's floor, in log n


def measure(
    problem: Any,
    learner: Any,
    /,
    times: Sequence[int],
    seed: int,
    run: int,
    stream: int = 0,
    **labels: Any,
) -> pd.DataFrame:
    """One run as rows of a table. Another `stream` gives the run independent random numbers."""
    number = stream * 10**6 + run
    curves = learn(problem, learner, times[-1], range(number, number + 1), seed, checkpoints=times)
    assert curves.regret is not None and curves.pseudo_regret is not None
    gain = (curves.regret + curves.reward)[0, -1] / times[-1]
    lowest = min(episode.get("optimistic_gain", -math.inf) for episode in curves.logs[0])
    measured = {"pseudo_regret": curves.pseudo_regret[0], "regret": curves.regret[0]}
    return pd.DataFrame(
        {**labels, "run": run, "t": curves.t, **measured, "optimistic": lowest >= gain - 1e-12}
    )


def stack(table: pd.DataFrame, *axes: str) -> FloatArray:
    """The pseudo-regret as an array [run, *axes, t], each axis in order of first appearance."""
    keys = ["run", *axes, "t"]
    every = pd.MultiIndex.from_product([table[key].unique() for key in keys], names=keys)
    values = table.set_index(keys).pseudo_regret.reindex(every)
    return values.to_numpy().reshape([table[key].nunique() for key in keys])


def half_decades(first: float, last: float) -> list[int]:
    """Times from `first` to `last`, about two to a decade."""
    last = max(first, last)
    points = 1 + round(2 * math.log10(last / first))
    return sorted({round(t) for t in np.geomspace(last, first, points)})


def exponent(x: ArrayLike, y: ArrayLike) -> float:
    """The slope of log y against log x; NaN if there is none."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if np.ptp(x) == 0 or not y.min() > 0:
        return math.nan
    centred = np.log(x) - np.log(x).mean()
    return float(centred @ np.log(y / y[0]) / (centred @ centred))


def quotient(a: ArrayLike, b: ArrayLike) -> FloatArray:
    """a / b, and NaN where b is 0: a short run can be lucky and have no regret at all."""
    return np.divide(a, np.where(np.equal(b, 0), np.nan, b))


def valley_floor(bins: ArrayLike, regret: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The best n and its regret at each t, from regret[n, t].

    The floor is flat and bumpy, so the best grid point would be noise. This fits a parabola in
    log–log to the points near the minimum, and follows the minimum as it moves.
    """
    x, y = np.log(np.asarray(bins, dtype=float)), np.log(np.maximum(regret, 1e-300)).T
    best, floor = x[y.argmin(axis=1)], y.min(axis=1)
    for _ in range(4 if len(x) >= 3 else 0):
        offset = x - best[:, None]
        weight = np.exp(-((offset / VALLEY_WIDTH) ** 2) / 2) + 1e-9
        powers = offset[:, :, None] ** np.arange(3)
        weighted = (powers * weight[:, :, None]).swapaxes(1, 2)
        c, b, a = np.linalg.solve(weighted @ powers, weighted @ y[:, :, None])[:, :, 0].T
        shift = np.clip(-b / (2 * np.maximum(a, 1e-9)), -VALLEY_WIDTH, VALLEY_WIDTH)
        shift = np.clip(best + shift, x[0], x[-1]) - best
        best, floor = best + shift, c + b * shift + a * shift**2
    return np.exp(best), np.exp(floor)


def regret_at(n: ArrayLike, bins: ArrayLike, regret: FloatArray) -> FloatArray:
    """Regret at each t with n[t] bins, interpolated in regret[n, t]; NaN beyond the grid."""
    x, y = np.log(np.asarray(bins, dtype=float)), np.log(np.maximum(regret, 1e-300))
    wanted = np.log(np.asarray(n, dtype=float))
    return np.exp([np.interp(at, x, y[:, k], np.nan, np.nan) for k, at in enumerate(wanted)])


@dataclass
class Audited(Wrapper):
    """UCRL2, UCAgg or UCCRL, noting in each episode whether the truth is still plausible."""

    P: FloatArray
    mean_reward: FloatArray

    def plan(self, counts: Counts, t: int, rng: Generator) -> Plan:
        bounds, plan = self.learner.plausible(counts, t), self.learner.plan(counts, t, rng)
        covered = (abs(bounds.r_hat - self.mean_reward) <= bounds.d_r).all()
        covered &= (abs(bounds.p_hat - self.P).sum(axis=2) <= bounds.d_p).all()
        return plan._replace(info={**plan.info, "covered": bool(covered)})


def audit(curves: Curves, gain: float) -> dict[str, int]:
    """How many runs of an `Audited` learner kept the truth plausible, and stayed optimistic."""
    by_run = curves.episodes.groupby("run")
    return {
        "coverage": int(by_run.covered.all().sum()),
        "optimism": int((by_run.optimistic_gain.min() >= gain - 1e-12).sum()),
    }


def during(curves: Curves, column: str) -> FloatArray:
    """[run, checkpoint]: a value of the episode that was under way."""
    runs = (episodes for _, episodes in curves.episodes.groupby("run"))
    return np.array([e[column].to_numpy()[e.t.searchsorted(curves.t, "right") - 1] for e in runs])


def power(t: float) -> str:
    """A time as prose writes it: 10⁶, or 3.2×10⁷."""
    return f"{t:,.0f}" if t < 1e4 else readable(t, ".1e").replace(".0×", "×").removeprefix("1×")


def period(times: Sequence[float] | FloatArray) -> str:
    """The range of some times as prose writes it: T = 10⁶ to 10⁸."""
    return "T = " + " to ".join(dict.fromkeys([power(times[0]), power(times[-1])]))


def stated(estimate: Interval | float, spec: str = ".2f") -> str:
    """An estimate as prose writes it. A slope through one point, or 0 / 0, is "undefined"."""
    interval = estimate if isinstance(estimate, Interval) else Interval.exact(estimate)
    return format(interval, "z" + spec)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def averaged(number: int, noun: str = "run") -> str:
    """A caption's sentence on what its curves and bands are."""
    if number == 1:
        return f"One {noun}, so no intervals."
    return f"Means of {counted(number, noun)}, with 95% intervals."

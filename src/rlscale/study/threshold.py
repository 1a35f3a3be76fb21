"""Measurements that the notebooks on threshold rewards share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import rlscale as rs
from rlscale.core.arrays import BoolArray, FloatArray
from rlscale.problems.gridworld import Gridworld, Payoffs
from rlscale.study.claims import Claim
from rlscale.study.intervals import Interval, mean_interval
from rlscale.study.lab import Lab
from rlscale.threshold.rules import Rule

AGENTS: dict[str, Any] = {"ε-greedy": rs.EpsilonGreedy, "softmax": rs.Softmax, "UCB": rs.UCB}
LEARNERS: dict[str, Any] = {"Q-learning": rs.q_learning, "REINFORCE": rs.policy_gradient}
FINAL, OVERALL, OPTIMAL = "final reward", "overall reward", "optimal actions"


def rules(**paper: Any) -> dict[str, Rule | None]:
    """The reward structures under the names that the figures use. `paper` goes to `Threshold`."""
    threshold = rs.Threshold(**paper)
    return {
        "original": None,
        "threshold": threshold,
        "threshold (latest return)": replace(threshold, toward="latest"),
        "frozen ρ": replace(threshold, beta=0),
        "normalised": rs.Relative(warmup=0),
        "(G − ρ)/σ": rs.Relative(warmup=None, instalments=False),
        "ours": rs.Relative(),
    }


def scores(result: rs.Play | rs.Fit, window: int) -> dict[str, FloatArray]:
    """Each run's score on the paper's metrics: over the last `window` points, and over all."""
    earned = result.rewards if isinstance(result, rs.Play) else result.returns
    found: dict[str, Any] = {FINAL: earned[:, -window:], OVERALL: earned}
    if isinstance(result, rs.Play):
        found[OPTIMAL] = result.optimal[:, -window:]
    return {name: np.mean(points, axis=1, dtype=float) for name, points in found.items()}


def interval_of(row: Any) -> Interval:
    """The interval in a table's row with the columns value, low and high."""
    return Interval(row.value, row.low, row.high)


def judge(
    lab: Lab, id: str, claim: str, section: str | None, estimate: Interval, **test: float
) -> Claim:
    """Record a claim from a `section` of the paper, or of ours if that is None."""
    id = re.sub("[^a-z0-9]+", "-", id.lower().replace("ε", "epsilon").replace("×", "by"))
    return lab.claim(
        id, claim, f"Paper {section}" if section else "Ours", estimate, not section, **test
    )


def best_returns(grid: Gridworld, seed: int, runs: int) -> FloatArray:
    return np.array([grid.instance(seed, run).best_return() for run in range(runs)])


def found_gold(fit: rs.Fit, payoffs: Sequence[float] = Payoffs()) -> BoolArray:
    """[run, episode]: whether the episode ended on the gold, judged by its last reward."""
    step, _, gold = payoffs
    return np.isclose(fit.returns - step * (fit.lengths - 1), gold, rtol=1e-6, atol=0)


def in_the_corner(values: FloatArray, size: int) -> FloatArray:
    """Values learned cell by cell on one grid, laid in the top left corner of another."""
    runs, cells, actions = values.shape
    old = round(cells**0.5)
    shared, new = min(old, size), np.zeros((runs, size, size, actions))
    new[:, :shared, :shared] = values.reshape(runs, old, old, actions)[:, :shared, :shared]
    return new.reshape(runs, -1, actions)


def on_edge(grid: Mapping[str, Sequence[float]], point: Mapping[str, float]) -> bool:
    """Whether a wider grid might hold a better point. 0 and 1 are natural ends."""
    return any(
        point[name] in (min(values), max(values)) and point[name] not in (0, 1)
        for name, values in grid.items()
    )


def equivalence(learner: str, size: int | None, cfg: Any, seed: int) -> pd.DataFrame:
    """Threshold less original rewards, with 90% intervals: over the grid and at its best point.

    Each reward gets its own best point for each metric, chosen on other seeds than are reported.
    """
    grid = cfg.grids[learner]
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    rule = rs.Threshold(toward=cfg.toward, ratio=1 if size is None else cfg.ratio)

    def score(point: dict[str, float], reward: Rule | None, seed: int) -> pd.DataFrame:
        common: dict[str, Any] = {"reward": reward, "seed": seed}
        if size is None:
            agent = AGENTS[learner](**point)
            result = rs.play_bandit(agent, steps=cfg.steps, runs=cfg.bandit_runs, **common)
        else:
            common |= {"episodes": cfg.steps, "runs": cfg.grid_runs}
            result = LEARNERS[learner](rs.gridworld(size, layout="random"), **common, **point)
        return pd.DataFrame(scores(result, cfg.window))

    tuning, report = (
        [[score(point, reward, seeds) for point in points] for reward in (None, rule)]
        for seeds in (seed + 1, seed)
    )
    rows = []
    for metric in report[0][0]:
        samples = np.array([[frame[metric] for frame in frames] for frames in report])
        best = [np.argmax([frame[metric].mean() for frame in frames]) for frames in tuning]
        winners = [points[index] for index in best]
        for where, pair in {"grid": samples.mean(axis=1), "best": samples[[0, 1], best]}.items():
            tuned = where == "best"
            rows.append(
                {
                    "task": learner if size is None else f"{learner}, {size} × {size}",
                    "learner": learner,
                    "metric": metric,
                    "where": where,
                    "original": pair[0].mean(),
                    **vars(mean_interval(pair[1] - pair[0], level=0.9)),
                    "winners": " against ".join(map(_text, winners[::-1])) if tuned else "",
                    "edge": tuned and any(on_edge(grid, point) for point in winners),
                }
            )
    return pd.DataFrame(rows)


def _text(point: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in point.items())


def regrets(agent: str, reward: Rule | None, cfg: Any, seed: int) -> dict[str, Any]:
    """Regret[run, point] in units of the scale, by scale and by shift, after tuning at scale 1."""

    def regret(value: float, seed: int, scale: float = 1, shift: float = 0) -> FloatArray:
        sizes = {"steps": cfg.steps, "runs": cfg.runs, "seed": seed}
        play = rs.play_bandit(
            AGENTS[agent](value), reward=reward, scale=scale, shift=shift, **sizes
        )
        return play.regret / scale

    tuned = min(cfg.parameters[agent], key=lambda value: regret(value, seed + 1).mean())
    return {
        "tuned": tuned,
        "plain": regret(tuned, seed),
        "scale": np.column_stack([regret(tuned, seed, scale=scale) for scale in cfg.scales]),
        "shift": np.column_stack([regret(tuned, seed, shift=shift) for shift in cfg.shifts]),
    }

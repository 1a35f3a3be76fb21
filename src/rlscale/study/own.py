"""A user's own MDP: loading it, the states that behave alike, and horizons that suit it."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import rlscale as rs
from rlscale.core.arrays import FloatArray, IntArray
from rlscale.core.runs import core_count
from rlscale.problems.readers import blaming
from rlscale.problems.solver import as_matrix
from rlscale.study.settings.own import Own

HORIZONS = [10**power for power in range(3, 10)]

# Rough seconds on one core. Horizons follow from these and not from a clock, so that tables repeat.
STEP, EPISODE, SEEN_TRANSITION, LEAP = 1e-8, 5e-5, 3e-9, 2e-6
ENTRY = {"Pooled": 2e-9, "PSRL": 1e-8}  # in each episode, for each entry of P


def load(path: Path, start: Any = None) -> tuple[rs.MDP, rs.Solution]:
    """The MDP in a file, and its solution. Any fault is one line that names the file."""
    mdp = rs.read_mdp(path, start=start)
    with blaming(path):
        return mdp, rs.solve(mdp)


def diameter(mdp: rs.MDP) -> float:
    """The diameter, or NaN if it is finite but too large to compute."""
    try:
        return rs.diameter(mdp)
    except OverflowError:
        return math.nan


def alike(mdp: rs.MDP, tolerance: float) -> IntArray:
    """A group for each state, numbered in order of appearance.

    States of a group offer the same actions. Under each, their mean rewards differ by at most
    `tolerance` times the range of rewards, and their chances of moving to any one group by at most
    `tolerance`. Groups that break this are cut at their widest gap until none does.
    """
    group = np.unique(mdp.available, axis=0, return_inverse=True)[1].ravel()
    moves, unchecked = as_matrix(mdp.P), set(group.tolist())

    def split_by(features: FloatArray) -> None:
        for values in features.T:
            while True:
                order = np.lexsort((values, group))
                least = values[order[np.searchsorted(group[order], group[order])]]
                if not (wide := values[order] - least > tolerance + 1e-12).any():
                    break
                old, new = group[order[wide.argmax()]], group.max() + 1
                members = order[group[order] == old]
                group[members[np.diff(values[members]).argmax() + 1 :]] = new
                unchecked.update((int(old), int(new)))

    split_by(mdp.mean_reward / (np.ptp(mdp.reward_range) or 1))
    while unchecked and group.max() + 1 < len(group):
        split_by((moves @ (1.0 * (group == unchecked.pop()))).reshape(len(group), -1))
    first = np.unique(group, return_index=True)[1]
    return np.unique(first[group], return_inverse=True)[1]


def learn_all(
    mdp: rs.MDP, diameter: float, settings: Own, seed: int, announce: Callable[[str], None]
) -> dict[str, rs.Curves]:
    """Run each finite learner, saying first how long that will take."""
    optimists = rs.UCRL2, rs.UCAgg, rs.Projected, rs.Pooled
    learners = [kind(delta=settings.delta) for kind in optimists] + [rs.PSRL()]
    announce("Timing the learners. The first time, compiling them takes some seconds.")
    results, cores = {}, min(core_count(None), settings.runs)
    for learner in learners:
        name, trials = type(learner).__name__, _trials(mdp, learner, seed, settings.horizon)
        if settings.horizon is None:
            allowed = 60 * settings.minutes / len(learners) / settings.runs
            horizon, seconds = _affordable(trials, _cost(mdp, name, diameter), allowed)
        else:
            horizon, seconds = settings.horizon, _extrapolated(trials, settings.horizon)
        wait = _in_words(seconds * math.ceil(settings.runs / cores))
        announce(f"{name}: {settings.runs} × {horizon:,} steps will take {wait}.")
        results[name] = rs.learn(mdp, learner, horizon, settings.runs, seed)
    return results


Trials = Iterator[tuple[int, int, float]]


def _trials(mdp: rs.MDP, learner: Any, seed: int, last: int | None) -> Trials:
    """The horizon, episodes and seconds of ever longer single runs."""
    rs.learn(mdp, learner, 2)  # compiles
    shorter = [10**power for power in range(2, 15) if last and 10**power < last]
    for horizon in HORIZONS if last is None else [*shorter, last]:
        began = perf_counter()
        episodes = len(rs.learn(mdp, learner, horizon, seed=seed).episodes)
        yield horizon, episodes, perf_counter() - began


def _cost(mdp: rs.MDP, learner: str, diameter: float) -> Callable[[int, float], float]:
    """The seconds of a run, from its horizon and episodes."""
    (S, A), transitions = mdp.available.shape, int(np.count_nonzero(mdp.P))
    planning = EPISODE + ENTRY.get(learner, 3e-11) * S * A * S
    # Where some states are far, sampling an episode in bulk is no quicker than stepping through it.
    leaping = LEAP * S**3 if diameter < 1e6 else math.inf
    return lambda horizon, episodes: (
        episodes * (planning + SEEN_TRANSITION * min(horizon, transitions))
        + min(STEP * horizon, leaping)
    )


def _affordable(
    trials: Trials, cost: Callable[[int, float], float], allowed: float
) -> tuple[int, float]:
    """The last horizon before one that would cost more than `allowed`, and its seconds."""
    before = 0
    for horizon, episodes, seconds in trials:
        chosen, growth = (horizon, seconds), episodes / max(before, episodes / 4)
        before = episodes
        if cost(10 * horizon, growth * episodes) > allowed:
            break
    return chosen


def _extrapolated(trials: Trials, goal: int) -> float:
    """The seconds of a run to `goal`, if each decade multiplies them as the last one tried did."""
    before = math.inf
    for horizon, _, seconds in trials:
        growth, before = min(max(seconds / before, 1), 10), seconds
        estimate = seconds * growth ** math.log10(goal / horizon)
        if seconds > 2:
            break
    return estimate


def _in_words(seconds: float) -> str:
    for unit, length in ("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1):
        if seconds >= 2 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return "a moment"

"""The world of a smooth MDP that is known only by its step function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted, register_jitable
from numpy.random import Generator

from rlscale.core.arrays import FloatArray, IntArray
from rlscale.core.interrupts import heed_interrupts
from rlscale.core.jit import subroutine
from rlscale.problems.smooth import SmoothMDP
from rlscale.regret.counts import Counts, add
from rlscale.regret.world import PAID, World, grid_actions


class SteppedWorld(World):
    leaps = False

    def __init__(self, problem: SmoothMDP) -> None:
        super().__init__(problem, problem.reward_range)
        self.gain = problem.gain
        self.stride = 10**7 if is_jitted(problem.step) else 10**5

    def use_bins(self, bins: Any, rng: Generator) -> None:
        self.available, self.n = grid_actions(self.problem, bins), int(bins)
        if self.state is None:
            start = np.full(self.problem.d, self.problem.start, dtype=float)
            self.state = start if self.problem.d > 1 else float(start[0])
        self.rules = self.n, self.problem.d, self.low, self.unit

    def follow(self, policy: IntArray, left: IntArray, counts: Counts, rng: Generator) -> None:
        step = self.problem.step
        loop = _compiled_stepping if is_jitted(step) else _stepping
        self.state = loop(step, rng, policy, left, self.state, self.rules, counts, self.score)

    def step(self, action: int, rng: Generator) -> float:
        reward, self.state = self.problem.step(self.state, action, rng)
        self.score[PAID] += (paid := _scaled(reward, self.low, self.unit))
        return paid

    def observed(self) -> int:
        return _bin(self.state, self.n, self.problem.d)


@register_jitable
def _scaled(reward: float, low: float, unit: float) -> float:
    paid = (reward - low) / unit
    if not -1e-12 <= paid <= 1 + 1e-12:
        raise ValueError("step returned a reward outside reward_range:", reward)
    return paid


@register_jitable
def _along_axis(x: float, n: int) -> int:
    if not 0 <= x <= 1:
        raise ValueError("step returned a state with a coordinate outside [0, 1]:", x)
    return min(int(x * n), n - 1)


@register_jitable
def _bin(state: Any, n: int, d: int) -> int:
    if isinstance(state, (float, int, np.float32)):
        index, axes = _along_axis(float(state), n), 1
    else:
        index, axes = 0, len(state)
        for x in state:
            index = index * n + _along_axis(x, n)
    if axes != d:
        raise ValueError("step must return a state with d coordinates, and d is", d)
    return index


def _stepping(
    step: Callable,
    rng: Generator,
    policy: IntArray,
    left: IntArray,
    state: Any,
    rules: tuple[int, int, float, float],
    counts: Counts,
    score: FloatArray,
) -> Any:
    n, d, low, unit = rules
    here = _bin(state, n, d)
    while left[-1] > 0 and left[here] > 0:
        reward, state = step(state, policy[here], rng)
        paid, there = _scaled(reward, low, unit), _bin(state, n, d)
        add(counts, here, policy[here], there, 1, paid, paid * paid)
        score[PAID] += paid
        left[here] -= 1
        left[-1] -= 1
        here = there
        if left[-1] & 0x3FFF == 0:
            heed_interrupts()
    return state


_compiled_stepping = subroutine(_stepping)  # it takes the user's function, so it cannot be cached

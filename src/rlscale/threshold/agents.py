"""The testbed's three agents, and how each picks an arm in many runs at once.

Arrays are [arm, run], and the inner loops go over runs without branching, so they are vectorised.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlscale.core.arrays import FloatArray, IntArray
from rlscale.core.checks import number
from rlscale.core.jit import subroutine
from rlscale.threshold.streams import halves, uniform

EPSILON_GREEDY, SOFTMAX, UPPER_BOUND = range(3)


class Habits(NamedTuple):
    """An agent as the kernel takes it. A step size of 0 means sample averages."""

    kind: int
    parameter: float
    decay: float
    step_size: float


@dataclass(frozen=True)
class Agent:
    """Estimates start at `initial`, and are sample averages unless `step_size` is given."""

    _: KW_ONLY
    step_size: float | None = None
    initial: float = 0.0

    def __post_init__(self) -> None:
        number("initial", self.initial)
        self.habits()

    def habits(self) -> Habits:
        raise NotImplementedError

    def _habits(self, kind: int, parameter: float, decay: float = 1.0) -> Habits:
        if self.step_size is None:
            return Habits(kind, parameter, decay, 0.0)
        return Habits(
            kind, parameter, decay, number("step_size", self.step_size, 0, 1, strict=True)
        )


@dataclass(frozen=True)
class EpsilonGreedy(Agent):
    """Any arm with chance ε, else a best one. ε is multiplied by `decay` after each step."""

    epsilon: float = 0.1
    decay: float = 1.0

    def habits(self) -> Habits:
        epsilon, decay = number("epsilon", self.epsilon, 0, 1), number("decay", self.decay, 0, 1)
        return self._habits(EPSILON_GREEDY, epsilon, decay)


@dataclass(frozen=True)
class Softmax(Agent):
    """Each arm with a chance proportional to exp(estimate / temperature)."""

    temperature: float = 0.2

    def habits(self) -> Habits:
        return self._habits(SOFTMAX, number("temperature", self.temperature, 1e-100))


@dataclass(frozen=True)
class UCB(Agent):
    """An untried arm, else the one with the highest estimate + c·√(ln t / pulls)."""

    c: float = 2.0

    def habits(self) -> Habits:
        return self._habits(UPPER_BOUND, number("c", self.c, 0, 1e100))


@subroutine
def pick_best(
    scores: FloatArray, epsilon: float, bits: NDArray[np.uint64], spare: FloatArray, arms: IntArray
) -> None:
    """Any arm with chance ε, else one with the highest score. Ties are broken at random."""
    top, rank = spare[0], spare[1]
    for run in range(len(arms)):
        top[run], rank[run] = -np.inf, 0.0
    for arm in range(len(scores)):
        for run in range(len(arms)):
            score, best = scores[arm, run], top[run]
            rank[run] = (0.0 if score > best else rank[run]) + (1.0 if score >= best else 0.0)
            top[run] = score if score > best else best
    for run in range(len(arms)):
        coin, place = halves(bits[run])
        explores = coin < epsilon * 2.0**32
        top[run] = -np.inf if explores else top[run]
        rank[run] = place * 2.0**-32 * (len(scores) if explores else rank[run])
        arms[run] = 0
    for arm in range(len(scores) - 1):
        for run in range(len(arms)):
            left = rank[run] - (1.0 if scores[arm, run] >= top[run] else 0.0)
            rank[run] = left
            arms[run] += left >= 0


@subroutine
def upper_bounds(values: FloatArray, widths: FloatArray, c: float, t: int, out: FloatArray) -> None:
    """UCB's index at step t. `widths` holds 1/√pulls, which is infinite for an untried arm."""
    reach = max(c * math.sqrt(math.log(t)), 1e-300)  # 0 × ∞ would be NaN
    for arm in range(len(values)):
        for run in range(values.shape[1]):
            out[arm, run] = values[arm, run] + reach * widths[arm, run]


@subroutine
def pick_softly(
    values: FloatArray,
    weights: FloatArray,
    level: FloatArray,
    temperature: float,
    bits: NDArray[np.uint64],
    spare: FloatArray,
    arms: IntArray,
) -> None:
    """Draw by `weights` = exp((values − level)/temperature), of which a step changes only one.

    The level is reset to the highest value whenever the weights near overflow or underflow.
    """
    total = spare[0]
    for run in range(len(arms)):
        total[run], arms[run] = 0.0, 0
    for arm in range(len(weights)):
        for run in range(len(arms)):
            total[run] += weights[arm, run]
    for run in range(len(arms)):
        if not 1e-100 < total[run] < 1e100:
            level[run], total[run] = -np.inf, 0.0
            for arm in range(len(weights)):
                level[run] = max(level[run], values[arm, run])
            for arm in range(len(weights)):
                weights[arm, run] = math.exp((values[arm, run] - level[run]) / temperature)
                total[run] += weights[arm, run]
        total[run] *= uniform(bits[run])
    for arm in range(len(weights) - 1):
        for run in range(len(arms)):
            left = total[run] - weights[arm, run]
            total[run] = left
            arms[run] += left >= 0

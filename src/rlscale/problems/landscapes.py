"""Smooth MDPs to test on: the waves, peak and harvest."""

from collections.abc import Callable

import numpy as np

from rlscale.core.arrays import FloatArray
from rlscale.core.checks import number, whole
from rlscale.problems.smooth import CellMDP

SPREAD, CELLS = 0.15, 64


def wave(f: int, alpha: float = 1.0, d: int = 1) -> CellMDP:
    """An MDP whose best action flips f times along each axis, and shows only in the transitions.

    The reward is Bernoulli(s₁). Actions 0 and 1 lead to the half s₁ > ½ with probability
    ½ ± ½·w(s). For d = 1, w(s) = (−1)^⌊sf⌋·2^(α−1)·(distance from s to a multiple of 1/f)^α, and
    for even f the gain is ½ + f^(−α)/(8(1+α)). Each further axis multiplies w by the same shape,
    scaled to height 1.
    """
    f, alpha, d = whole("f", f, 1, 10**5), number("alpha", alpha, 0, 1, strict=True), whole("d", d)

    def model(states: FloatArray) -> tuple[FloatArray, FloatArray]:
        phase = states * f
        shape = (1 - 2 * (np.floor(phase) % 2)) * (2 * abs(phase - np.round(phase))) ** alpha
        right = (1 + np.outer(shape.prod(axis=1) * f**-alpha / 2, [1, -1])) / 2
        halves = np.stack([1 - right, right], axis=2)
        return states[:, [0, 0]], np.repeat(halves, 2 ** (d - 1), axis=2) / 2 ** (d - 1)

    return CellMDP(model, cells=2, breaks=2 * f, L=d ** (1 - alpha / 2), alpha=alpha, d=d)


def peak() -> CellMDP:
    """Drift left or right by 0.1, and stay near a peak of reward at s = 0.7."""
    return _drifting((-0.1, 0.1), lambda s: [np.maximum(1 - 4 * abs(s - 0.7), 0)] * 2)


def harvest() -> CellMDP:
    """Let a stock grow by 0.05, or harvest 0.2 of it, which pays well only if it is high."""

    def rewards(s: FloatArray) -> list[FloatArray]:
        return [np.maximum(0.1 * (1 - 2 * s), np.clip(4 * s - 2.5, 0, 1)), np.zeros_like(s)]

    return _drifting((-0.2, 0.05), rewards)


def _drifting(drifts: tuple[float, float], rewards: Callable[[FloatArray], list]) -> CellMDP:
    """The next state is normal about s + drift, clipped to [0, 1] and spread over its cell."""

    def model(states: FloatArray) -> tuple[FloatArray, FloatArray]:
        from scipy.special import ndtr

        below = ndtr((np.arange(1, CELLS) / CELLS - (states + drifts)[:, :, None]) / SPREAD)
        return np.stack(rewards(states[:, 0]), axis=1), np.diff(below, prepend=0, append=1)

    # The rewards' kinks are multiples of 1/320. L is the normal density's total variation.
    return CellMDP(model, cells=CELLS, breaks=320, L=np.sqrt(2 / np.pi) / SPREAD, alpha=1.0)

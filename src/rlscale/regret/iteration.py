"""Relative value iteration, apart from the optimistic backup that each learner supplies."""

import math

import numpy as np

from rlscale.core.arrays import BoolArray, FloatArray, IntArray
from rlscale.core.jit import heed_interrupts, subroutine

MAX_SWEEPS = 10**7
DAMPING = 0.9  # mixing with the identity lets periodic chains settle


@subroutine
def settle(bias: FloatArray, q: FloatArray, available: BoolArray, tol: float, sweep: int) -> float:
    """Returns the gain if max q − bias is flat within `tol`. Else moves the bias and gives NaN."""
    change = np.empty(bias.size)
    low, high = math.inf, -math.inf
    for s in range(bias.size):
        best = -math.inf
        for a in range(q.shape[1]):
            if not available[s, a]:
                q[s, a] = -math.inf
            best = max(best, q[s, a])
        change[s] = best - bias[s]
        low, high = min(low, change[s]), max(high, change[s])
    if high - low < tol:
        return high  # the gain lies between the two, and optimism must not be rounded away
    if sweep >= MAX_SWEEPS:
        raise RuntimeError(
            "value iteration did not settle in 10 million sweeps: "
            "the gain may depend on the start, or the tolerance may be below rounding error"
        )
    if sweep % 64 == 63:
        heed_interrupts()
    least = math.inf
    for s in range(bias.size):
        bias[s] += DAMPING * change[s]
        least = min(least, bias[s])
    for s in range(bias.size):
        bias[s] -= least
    return math.nan


@subroutine
def greedy(q: FloatArray, uniforms: FloatArray) -> IntArray:
    """The best action of each state. That state's uniform number breaks a tie."""
    policy, tied = np.empty(len(q), np.int64), np.empty(q.shape[1], np.int64)
    for s in range(len(q)):
        best, ties = -math.inf, 0
        for a in range(q.shape[1]):
            best = max(best, q[s, a])
        for a in range(q.shape[1]):
            if q[s, a] >= best - 1e-13 * (1 + abs(best)):
                tied[ties] = a
                ties += 1
        policy[s] = tied[int(uniforms[s] * ties)]
    return policy

"""One variance-aware bound on r + h(s'), and optimistic planning with it.

For N samples of mean m and variance V, with top = 1 + max h:

    U = m + √(2Vβ/N) + (top − m)·β/N

A state may also borrow the samples of its neighbours, at a price. It takes the least bound.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from rlscale.core.arrays import FloatArray, IntArray
from rlscale.core.jit import kernel
from rlscale.regret.counts import REWARDS, SQUARES, VISITS, Counts
from rlscale.regret.iteration import begin, greedy, settle

FREE_SWEEPS = 1024


class Sharing(NamedTuple):
    """Nested sets of states whose samples a state may use. The first is the state alone."""

    neighbours: IntArray  # [s, k], nearest first
    sizes: IntArray  # [s, set]: how many neighbours each set takes
    price: FloatArray  # [s, set, a]: how far the set may differ from the state; infinite bars it


def no_sharing(states: int, actions: int) -> Sharing:
    return Sharing(
        np.arange(states)[:, None], np.ones((states, 1), np.int64), np.zeros((states, 1, actions))
    )


@register_jitable(forceinline=True)
def upper_bound(n: float, total: float, squares: float, top: float, beta: float) -> float:
    """U, from the number of samples, their sum and the sum of their squares."""
    return min(_toward_top(n, total, top, beta) + _deviation(n, total, squares, beta), top)


@register_jitable(forceinline=True)
def _toward_top(n: float, total: float, top: float, beta: float) -> float:
    return top if n <= beta else total / n + (top - total / n) * beta / n


@register_jitable(forceinline=True)
def _deviation(n: float, total: float, squares: float, beta: float) -> float:
    return 0.0 if n <= beta else math.sqrt(2 * max(squares - total * total / n, 0.0) * beta) / n


@register_jitable(forceinline=True)
def _include(
    sums: FloatArray, to: int, pair: int, h: float, weight: float, out: FloatArray
) -> None:
    value = sums[VISITS, to, pair] * h
    out[1, pair] += value
    out[2, pair] += (value + 2 * weight * sums[REWARDS, to, pair]) * h


@kernel
def moments(counts: Counts, bias: FloatArray, weight: float) -> FloatArray:
    """[power, pair]: the sums of (weight·r + h(s'))⁰, ¹ and ²."""
    _, totals, sums, sources, source_count = counts
    pairs, by_pair = sums.shape[2], totals.reshape(3, -1)
    out = np.empty((3, pairs))
    for pair in range(pairs):
        out[0, pair] = by_pair[VISITS, pair]
        out[1, pair] = weight * by_pair[REWARDS, pair]
        out[2, pair] = weight * weight * by_pair[SQUARES, pair]
    for to in range(bias.size):
        h = bias[to]
        if 8 * source_count[to] > pairs:
            for pair in range(pairs):
                _include(sums, to, pair, h, weight, out)
        else:
            for k in range(source_count[to]):
                _include(sums, to, sources[to, k], h, weight, out)
    return out


@kernel
def best_bounded(
    counts: Counts,
    sharing: Sharing,
    beta: float,
    bias: FloatArray,
    tol: float,
    uniforms: FloatArray,
) -> tuple[float, IntArray, IntArray]:
    """The optimistic gain and policy, and the set that bounds each state's action.

    `bias` is the starting point, and is overwritten.
    """
    neighbours, sizes, price = sharing
    states, actions = counts.available.shape
    q, chosen = np.empty((states, actions)), np.zeros((states, actions), np.int64)
    gain, sweep, memory, bonus = math.nan, 0, begin(states), np.empty(price.shape)
    while math.isnan(gain):
        sums, span = moments(counts, bias, 1.0), 0.0  # the least bias is 0
        for s in range(states):
            span = max(span, bias[s])
        # U can fall as the value of a rare outcome rises, and the iteration can then swing for
        # ever. Once the bonuses for variance and price stop following h, it is monotone and settles.
        follows = sweep < FREE_SWEEPS or sweep & (sweep - 1) == 0
        for s in range(states):
            for a in range(actions):
                n = total = squares = 0.0
                taken, q[s, a], chosen[s, a] = 0, 1 + span, 0
                for k in range(sizes.shape[1]):
                    for place in range(taken, sizes[s, k]):
                        pair = neighbours[s, place] * actions + a
                        n += sums[0, pair]
                        total += sums[1, pair]
                        squares += sums[2, pair]
                    taken = sizes[s, k]
                    if follows:
                        bonus[s, k, a] = _deviation(n, total, squares, beta)
                        bonus[s, k, a] += price[s, k, a] * (1 + span / 2)
                    bound = _toward_top(n, total, 1 + span, beta) + bonus[s, k, a]
                    if bound < q[s, a]:
                        q[s, a], chosen[s, a] = bound, k
        gain = settle(bias, q, counts.available, tol, memory)
        sweep += 1
    policy, sets = greedy(q, uniforms), np.empty(states, np.int64)
    for s in range(states):
        sets[s] = chosen[s, policy[s]]
    return gain, policy, sets

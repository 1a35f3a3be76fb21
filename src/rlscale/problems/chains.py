"""Markov chains: where they lead and what they earn, whatever their period and classes."""

import numpy as np

from rlscale.core.arrays import BoolArray, FloatArray


def spread(edges: BoolArray, sources: BoolArray, known: BoolArray | None = None) -> BoolArray:
    """The states that `edges[s, s']` lead to from `sources`, added to the closed set `known`."""
    found = sources.copy() if known is None else known | sources
    while sources.any():
        sources = edges[sources].any(axis=0) & ~found
        found |= sources
    return found


def recurrent_classes(edges: BoolArray) -> list[BoolArray]:
    """The sets of states that lead to each other and nowhere else."""
    states, backwards = np.arange(len(edges)), np.ascontiguousarray(edges.T)
    roots = states.tolist()
    # Searching backwards leaves a root in each class, after any transient root that leads to it.
    # A second search, last root first, therefore drops the transient ones.
    for _ in range(2):
        candidates, roots, covered = roots, [], np.zeros(len(edges), bool)
        for state in candidates:
            if not covered[state]:
                roots.insert(0, state)
                covered = spread(backwards, states == state, covered)
    return [spread(edges, states == root) for root in roots]


def gain_and_bias(chain: FloatArray, reward: FloatArray) -> tuple[FloatArray, FloatArray]:
    """g and h with g = Pg and g + h = r + Ph, where h averages zero in the long run."""
    flow = -chain
    np.fill_diagonal(flow, 0)
    np.fill_diagonal(flow, -flow.sum(axis=1))  # 1 - P[s, s] would round away a rare exit
    gain, bias = np.zeros((2, len(chain)))
    transient = np.ones(len(chain), bool)
    classes = recurrent_classes(chain > 0)
    for members in classes:
        system = flow[np.ix_(members, members)]
        system[:, 0] = 1  # the first state's bias is pinned at 0, and the gain takes its place
        values = np.linalg.solve(system, reward[members])
        stationary = np.linalg.solve(system.T, np.arange(len(system)) == 0)
        gain[members], values[0] = values[0], 0
        bias[members] = values - stationary @ values
        transient &= ~members
    if transient.any():
        system, exits = flow[np.ix_(transient, transient)], chain[transient]
        least = gain[~transient].min()
        gain[transient] = least + np.linalg.solve(system, exits @ ((gain - least) * ~transient))
        bias[transient] = np.linalg.solve(system, (reward - gain)[transient] + exits @ bias)
    return gain, bias

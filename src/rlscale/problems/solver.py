"""The best long-run reward per step of a finite MDP, by policy iteration."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rlscale.core.arrays import BoolArray, FloatArray, IntArray
from rlscale.problems.chains import gain_and_bias
from rlscale.problems.mdp import MDP, checked

if TYPE_CHECKING:
    import pandas as pd

DISCOUNT = 1 - 1e-10
ROUNDING = 1e-14  # values this close, relative to their size, are equal
SAME_GAIN = 1e-9  # as a share of the rewards' scale


@dataclass(frozen=True, repr=False)
class Solution:
    """The optimal gain g, a bias h and a policy, with g + h(s) = max over a of r(s, a) + E h(s').

    `gaps[s, a]` is what an action loses in that equation: 0 if it is optimal, infinite if the
    state does not offer it. Arrays are indexed like the MDP's. A state that the start cannot lead
    to has policy -1, and NaN for its bias and gaps.
    """

    gain: float
    bias: FloatArray
    policy: IntArray
    gaps: FloatArray
    states: tuple[Hashable, ...]
    actions: tuple[Hashable, ...]

    def to_frame(self) -> "pd.DataFrame":
        """Each reachable state by name: best action, bias, and the gap of the next best action."""
        import pandas as pd

        kept = np.flatnonzero(self.policy >= 0)
        others = np.arange(len(self.actions)) != self.policy[kept, None]
        margin = self.gaps[kept].min(axis=1, where=others, initial=np.inf)
        return pd.DataFrame(
            {
                "state": [self.states[s] for s in kept],
                "action": [self.actions[a] for a in self.policy[kept]],
                "bias": self.bias[kept],
                "margin": np.where(np.isinf(margin), np.nan, margin),
            }
        )

    def __repr__(self) -> str:
        kept = np.flatnonzero(self.policy >= 0)
        shown = [f"{self.states[s]!r}: {self.actions[self.policy[s]]!r}" for s in kept[:8]]
        policy = ", ".join(shown + ["..."] * (len(kept) > 8))
        span = np.ptp(self.bias[kept])
        return f"Solution(gain={self.gain:.7g}, bias span={span:.4g}, policy={{{policy}}})"


def solve(mdp: MDP) -> Solution:
    """Solve an MDP exactly, on the states that its start can lead to.

    Raises ValueError if the best gain is not the same from all of them.
    """
    part = checked(mdp).reachable()
    gain, bias, policy, gaps = _optimum(part)
    if message := _uneven(part, gain):
        raise ValueError(f"{message}; every reachable state needs a way to the best ones")
    if part is not mdp and not mdp.start_given and (message := _uneven(mdp, _optimum(mdp)[0])):
        # The first state is a fair guess at the start only if it leads to most of the MDP.
        if mdp.reached.mean() <= 0.5:
            raise ValueError(f"{message}; say which state is the start")
        warnings.warn(f"{message}; starting from {mdp.states[0]!r}", stacklevel=2)

    def in_place(values: np.ndarray, blank: float) -> np.ndarray:
        full = np.full((len(mdp.states), *values.shape[1:]), blank, values.dtype)
        full[mdp.reached] = values
        return full

    arrays = in_place(bias, np.nan), in_place(policy, -1), in_place(gaps, np.nan)
    return Solution(float(gain.max()), *arrays, mdp.states, mdp.actions)


def best_policy(
    P: FloatArray,
    reward: FloatArray,
    available: BoolArray | None = None,
    policy: IntArray | None = None,
) -> IntArray:
    """The best policy for unchecked P[s, a, s'] and reward[s, a], found by improving `policy`.

    It is optimal for a discount of 1 - 1e-10, and so for the gain unless the MDP takes billions of
    steps to mix. The discount keeps every linear system regular, whatever the chain's classes.
    """
    S, A = reward.shape
    moves, states = as_matrix(P), np.arange(S)
    offered = reward if available is None else np.where(available, reward, -np.inf)
    policy = offered.argmax(axis=1) if policy is None else policy
    sweeps = S**3 // (50 * (moves.size + 20_000))  # take about as long as one linear system
    seen: set[bytes] = set()

    def backup(values: FloatArray) -> FloatArray:
        # In this memory order the maximum over actions is many times quicker.
        return np.add(offered, (moves @ (DISCOUNT * values)).reshape(S, A), order="F")

    while policy.tobytes() not in seen:
        seen.add(policy.tobytes())
        system = P[states, policy]
        system *= -DISCOUNT
        system[states, states] += 1
        system[:, 0] = 1  # values relative to the first state's stay small
        values = np.linalg.solve(system, reward[states, policy])
        values[0] = 0
        q = backup(values)
        noise = ROUNDING * np.abs(q[states, policy]).max()
        if (improved(policy, q, noise) == policy).all():
            break
        # Looking ever further ahead spares a long corridor one linear system for each state.
        for _ in range(sweeps):
            q = backup(q.max(axis=1))
        policy, sweeps = improved(policy, q, noise), min(2 * sweeps + 1, S)
    return policy


def as_matrix(P: FloatArray) -> Any:
    """P with a row for each state and action, sparse where that is quicker."""
    moves = P.reshape(-1, P.shape[2])
    if moves.size < 10**5 or np.count_nonzero(possible := moves > 0) > moves.size / 8:
        return moves
    from scipy.sparse import csr_array

    cells = np.flatnonzero(possible)
    rows = np.searchsorted(cells, np.arange(0, moves.size + 1, moves.shape[1]))
    return csr_array((moves.ravel()[cells], cells % moves.shape[1], rows), moves.shape)


def improved(policy: IntArray, q: FloatArray, noise: float | FloatArray) -> IntArray:
    """The greedy policy, changed only where that gains more than `noise`."""
    keep = q[np.arange(len(q)), policy] >= q.max(axis=1) - noise
    return np.where(keep, policy, q.argmax(axis=1))


def _optimum(mdp: MDP) -> tuple[FloatArray, FloatArray, IntArray, FloatArray]:
    """Gain and bias by state, policy and gaps: Howard's multichain policy iteration."""
    states, (origin, unit) = np.arange(len(mdp.states)), _scale(mdp)
    reward = (mdp.mean_reward - origin) / unit
    # From a poor policy, a chain with drift has a bias beyond the range of floating point.
    better = best_policy(mdp.P, reward, mdp.available)
    seen: set[bytes] = set()
    while better.tobytes() not in seen:
        policy = better
        seen.add(policy.tobytes())
        gain, bias = gain_and_bias(mdp.P[states, policy], reward[states, policy])
        noise = 10 * ROUNDING * (1 + np.abs(bias).max())
        ahead = np.where(mdp.available, mdp.P @ gain, -np.inf)
        q = np.where(ahead >= gain[:, None] - 100 * ROUNDING, reward + mdp.P @ bias, -np.inf)
        better = improved(policy, ahead, 100 * ROUNDING)
        if (better == policy).all():
            better = improved(policy, q, noise)
    # The optimality equation certifies the answer, however it was found.
    if not np.abs(q.max(axis=1) - bias - gain).max() + noise / 1000 < 1e-3:
        raise ValueError("some states take so long to leave that rounding hides the gain")
    q = np.where(mdp.available, reward + mdp.P @ bias, -np.inf)
    gaps = q[states, policy, None] - q
    return origin + unit * gain, unit * bias, policy, unit * np.where(gaps > noise, gaps, 0.0)


def _scale(mdp: MDP) -> tuple[float, float]:
    """An origin and a unit for rewards, from the states' best ones, between which the gain lies.

    A huge penalty on a forbidden action then costs no digits.
    """
    best = mdp.mean_reward.max(axis=1, where=mdp.available, initial=-np.inf)
    unit = max(np.ptp(best), np.abs(best).max() / 100)  # or rounding would pass for a difference
    return float(np.median(best)), float(unit or np.abs(mdp.mean_reward).max() or 1)


def _uneven(mdp: MDP, gain: FloatArray) -> str:
    """Says how the gain differs between states, if it does."""
    if np.ptp(gain) <= SAME_GAIN * _scale(mdp)[1]:
        return ""
    best, worst = (
        f"{gain[s]:g} from state {mdp.states[s]!r}" for s in (gain.argmax(), gain.argmin())
    )
    return f"the gain depends on the start: it is {best} but {worst}"

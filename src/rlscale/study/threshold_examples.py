"""The smallest problems on which the paper's theorem holds or fails, and their exact answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rlscale.core.arrays import BoolArray, FloatArray
from rlscale.problems.episodic import END, EpisodicMDP
from rlscale.threshold.results import Fit

Trace = tuple[tuple[int, int, int], ...]  # (state, action, outcome) for each step


def sure_arms(pays: Sequence[float]) -> EpisodicMDP:
    """One step, in which action a pays `pays[a]`."""
    return EpisodicMDP(np.full((1, len(pays), 1), END), np.reshape(pays, (1, -1, 1)))


@dataclass(frozen=True)
class Example:
    """A problem without loops and with one choice of two actions, in state `choice`."""

    story: str
    mdp: EpisodicMDP
    choice: int = 0
    ratio: float = 1.0
    first_on_ties: bool = False  # the theorem allows any best response, this one included

    def _episodes(
        self, state: int = 0, trace: Trace = (), G: float = 0.0, chance: float = 1.0
    ) -> Iterator[tuple[Trace, float, float]]:
        """Every episode under random actions, with its return and a weight for its chance."""
        if state == END:
            yield trace, G, chance
            return
        for action, outcome in np.ndindex(self.mdp.successor.shape[1:]):
            at = state, action, outcome
            total, weight = G + self.mdp.reward_at(0)[at], chance * self.mdp.chance[at]
            yield from self._episodes(self.mdp.successor[at], (*trace, at), total, weight)

    @property
    def means(self) -> FloatArray:
        """The expected return of each action of the choice."""
        total, weight = np.zeros((2, 2))
        for trace, G, chance in self._episodes():
            action = next(a for state, a, _ in trace if state == self.choice)
            total[action] += chance * G
            weight[action] += chance
        return total / weight

    def values(self, rho: float) -> FloatArray:
        """The choice's Q-values at convergence, for pay of ±1 against a fixed ρ and no discount."""
        paid, weight = np.zeros((2, *self.mdp.successor.shape))
        for trace, G, chance in self._episodes():
            paid[trace[-1]] += chance * (1 if self.ratio * rho <= G else -1)
            weight[trace[-1]] += chance
        ending = np.divide(paid, weight, out=paid, where=weight > 0)
        best = np.zeros(len(ending) + 1)  # the last place is the end's
        for _ in range(len(ending)):
            Q = (self.mdp.chance * (ending + best[self.mdp.successor])).sum(axis=2)
            best[:-1] = Q.max(axis=1)
        return Q[self.choice]

    def best_response(self, rho: float) -> FloatArray:
        """The chance of each action under the greedy policy for those values."""
        Q = self.values(rho)
        if abs(Q[0] - Q[1]) < 1e-12 and not self.first_on_ties:
            return np.full(2, 0.5)
        return np.eye(2)[Q.argmax()]

    def exact(self, moves: int) -> tuple[float, FloatArray]:
        """The proof's own scheme without noise: ρ moves toward the best response's mean return.

        β is 1/n, so that ρ comes to rest. Gives the share of the better action over the second
        half of the moves, and the path of ρ.
        """
        means, rho, shares = self.means, np.zeros(moves + 1), np.empty(moves)
        for move in range(moves):
            policy = self.best_response(rho[move])
            shares[move] = policy[means.argmax()]
            rho[move + 1] = rho[move] + (policy @ means - rho[move]) / (move + 1)
        return float(shares[moves // 2 :].mean()), rho

    def prefers_better(self, fit: Fit) -> BoolArray:
        """[run]: whether the better action ended with the higher value."""
        better, Q = self.means.argmax(), fit.values[:, self.choice]
        return Q[:, better] > Q[:, 1 - better]


_TWO_ARMS = np.full((1, 2, 2), END)
EXAMPLES = {
    "risky arm": Example(
        "A pays 1 with chance 0.5, B pays 4 with chance 0.2, else 0",
        EpisodicMDP(_TWO_ARMS, [[[1, 0], [4, 0]]], [[[0.5, 0.5], [0.2, 0.8]]]),
    ),
    "jackpot": Example(
        "A pays 11 with chance 0.1, else 1; B pays 3 with chance 0.3, else 0",
        EpisodicMDP(_TWO_ARMS, [[[11, 1], [3, 0]]], [[[0.1, 0.9], [0.3, 0.7]]]),
    ),
    "good enough": Example(
        "A pays 1, B pays 2; ties go to A", sure_arms([1, 2]), first_on_ties=True
    ),
    "success ratio": Example(
        "A pays 0.92, B pays 1; the success ratio is 0.9", sure_arms([0.92, 1]), ratio=0.9
    ),
    "early reward": Example(
        "A pays 0, B pays 1; then one more step, the same after both",
        EpisodicMDP([[[1], [1]], [[END], [END]]], [[[0], [1]], [[0], [0]]]),
    ),
    "loud coin": Example(
        "a coin pays 0 or 10; then A adds 0 and B adds 1",
        EpisodicMDP([[[1, 1]] * 2, [[END, END]] * 2], [[[0, 10]] * 2, [[0, 0], [1, 1]]]),
        choice=1,
    ),
}

"""Posterior sampling (Osband, Russo and Van Roy), the usual baseline."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rlscale.core.arrays import IntArray
from rlscale.core.checks import number
from rlscale.problems.solver import best_policy
from rlscale.regret.counts import REWARDS, Counts
from rlscale.regret.learner import Learner, Plan


@dataclass
class PSRL(Learner):
    """Follows the best policy of an MDP drawn from the posterior, until a count has doubled.

    Each row of transitions has a Dirichlet prior worth `prior` samples in all, and each mean reward
    a uniform one.
    """

    prior: float = 1.0

    def __post_init__(self) -> None:
        number("prior", self.prior, 0, strict=True)
        self._policy: IntArray | None = None

    def plan(self, counts: Counts, t: int, rng: Generator) -> Plan:
        P = rng.standard_gamma(counts.transitions + self.prior / len(counts.available))
        P += 1e-12  # a row must not underflow to nothing
        P /= P.sum(axis=2, keepdims=True)
        paid = counts.totals[REWARDS]
        reward = rng.beta(1 + paid, 1 + np.maximum(counts.visits - paid, 0))
        self._policy = best_policy(P, reward, counts.available, self._policy)
        return Plan(self._policy)

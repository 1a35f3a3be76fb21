"""A reward rule around any Gymnasium environment."""

from typing import Any, SupportsFloat

import gymnasium

from rlscale.core.checks import number
from rlscale.threshold.payments import check_pay, pay_step
from rlscale.threshold.rules import Rule, Threshold, as_rule


class ThresholdReward(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Replace the rewards of `env` by what a rule pays: the paper's, unless `reward` is given.

    An episode is paid whether it is terminated or truncated. `info` gains "true_reward",
    "true_return" (so far) and "rho". While `frozen` is true the rule pays but learns nothing.
    """

    def __init__(
        self, env: gymnasium.Env, reward: Rule | None = None, *, frozen: bool = False
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, reward=reward, frozen=frozen)
        gymnasium.Wrapper.__init__(self, env)
        self.rule = as_rule(Threshold() if reward is None else reward)
        if isinstance(self.rule, Threshold) and self.rule.every == "converged":
            raise ValueError("a wrapper cannot see values converge: give `every` a number")
        self.frozen = frozen
        self._memory = self.rule.new_memory(1)
        self._return, self._steps = 0.0, 0

    @property
    def rho(self) -> float:
        """What the next episode to end will be measured against."""
        return self._pay(0.0, ends=False)[1]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode. ρ is kept, and an unfinished episode is forgotten."""
        self._return, self._steps = 0.0, 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, given, terminated, truncated, info = self.env.step(action)
        reward = number("the environment's reward", float(given))
        ends = bool(terminated or truncated)
        paid, rho = self._pay(reward, ends)
        total = self._return + reward
        self._return, self._steps = (0.0, 0) if ends else (total, self._steps + 1)
        if ends:
            check_pay(paid)
        info = {**info, "true_reward": reward, "true_return": total, "rho": rho}
        return observation, paid, terminated, truncated, info

    def _pay(self, reward: float, ends: bool) -> tuple[float, float]:
        # The terms are not kept: they may hold an address, which means nothing after unpickling.
        terms = self.rule.terms()._replace(frozen=bool(self.frozen))
        memory = self._memory.copy() if self.frozen else self._memory  # a user's rule may write
        return pay_step(terms, memory, 0, self._return, reward, self._steps + 1, ends)

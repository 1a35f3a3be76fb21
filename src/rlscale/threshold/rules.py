"""Reward rules: what a learner is paid for an episode with return G, in place of G itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rlscale.core.arrays import FloatArray
from rlscale.core.checks import number, one_of, whole
from rlscale.threshold import payments
from rlscale.threshold.compiled import address_of, constants_of
from rlscale.threshold.payments import Terms


class Rule:
    """The environment's own rewards, and the base of the rules that replace them."""

    def terms(self) -> Terms:
        """The rule as the kernels take it."""
        return Terms(payments.ORIGINAL)

    def new_memory(self, runs: int) -> FloatArray:
        return np.zeros((payments.SLOTS, runs))


@dataclass(frozen=True, kw_only=True)
class Threshold(Rule):
    """Pay +z_p at the end of an episode if G ≥ ratio·ρ, else −z_n; then move ρ by β.

    `toward`: ρ moves toward the mean of all returns so far (the paper's §2) or the latest (§3).
    `every`: episodes between moves. With "converged", ρ waits until no value has changed by more
    than `tolerance` over `patience` episodes, and then moves with a greedy episode's return.
    `beta_decay`, `ratio_decay`: after n returns, β and 1 − ratio are divided by 1 + decay·n.
    `symmetric`: ask for G ≥ ρ − (1 − ratio)·|ρ|, which stays lenient when ρ is negative.
    """

    ratio: float = 1.0
    beta: float = 0.05
    rho0: float = 0.0
    z_p: float = 1.0
    z_n: float = 1.0
    toward: Literal["mean", "latest"] = "mean"
    every: int | Literal["converged"] = 1
    patience: int = 100
    tolerance: float = 0.01
    beta_decay: float = 0.0
    ratio_decay: float = 0.0
    symmetric: bool = False

    def __post_init__(self) -> None:
        for name in ("ratio", "z_p", "z_n", "tolerance", "beta_decay", "ratio_decay"):
            number(name, getattr(self, name), 0)
        number("beta", self.beta, 0, 1)
        number("rho0", self.rho0)
        whole("patience", self.patience)
        one_of("toward", self.toward, ("mean", "latest"))
        one_of("symmetric", self.symmetric, (False, True))
        if isinstance(self.every, str):
            one_of("every, if not a number,", self.every, ("converged",))
        else:
            whole("every", self.every)

    def terms(self) -> Terms:
        return Terms(
            payments.THRESHOLD,
            beta=float(self.beta),
            beta_decay=float(self.beta_decay),
            ratio=float(self.ratio),
            ratio_decay=float(self.ratio_decay),
            z_p=float(self.z_p),
            z_n=float(self.z_n),
            every=1.0 if self.every == "converged" else float(self.every),
            latest=self.toward == "latest",
            symmetric=bool(self.symmetric),
            frozen=self.every == "converged",
        )

    def new_memory(self, runs: int) -> FloatArray:
        memory = super().new_memory(runs)
        memory[payments.RHO] = self.rho0
        return memory


@dataclass(frozen=True, kw_only=True)
class Relative(Rule):
    """Our repair: an episode earns (G − ρ)/σ, with σ the deviation of all returns so far.

    The pay is linear in G, so the best policy stays the best. Two settings mend the plain formula:
    `warmup`: ρ averages this many returns and then rests, because a drifting ρ flatters whatever
    was tried first. None never rests; 0 leaves ρ at 0, which is plain running normalisation.
    `instalments`: each step earns its own reward over σ, and the last settles the rest, so values
    need no memory of the episode. ρ then averages G per step, lest it tempt a discounting learner
    to end or to prolong its episodes.
    """

    warmup: int | None = 3
    instalments: bool = True

    def __post_init__(self) -> None:
        if self.warmup is not None:
            whole("warmup", self.warmup, 0)
        one_of("instalments", self.instalments, (False, True))

    def terms(self) -> Terms:
        warmup = math.inf if self.warmup is None else float(self.warmup)
        return Terms(payments.RELATIVE, warmup=warmup, instalments=bool(self.instalments))


@dataclass(frozen=True)
class OwnRule(Rule):
    """Pay `function(G, memory)` at the end of each episode. Numba compiles the function.

    Each run has its own copy of `memory`, an array that the function may change. Its first
    number is reported as ρ.
    """

    function: Callable[[float, FloatArray], float]
    memory: Sequence[float] = (0.0,)
    _constants: tuple[bytes | str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if np.ndim(self.memory) != 1 or len(self.memory) == 0:
            raise ValueError(f"memory must be a list of one or more numbers, not {self.memory!r}")
        object.__setattr__(self, "_constants", constants_of(self.function))
        self.terms()

    def terms(self) -> Terms:
        return Terms(payments.OWN, address=address_of(self.function, self._constants))

    def new_memory(self, runs: int) -> FloatArray:
        return np.tile(np.asarray(self.memory, float), (runs, 1))


def ranked_reward(percentile: float = 75, buffer: int = 250) -> OwnRule:
    """Ranked Reward (Laterre et al. 2018): ±1 against a percentile of the latest returns.

    A return that ties with the percentile earns 0, the mean of that method's coin toss.
    """
    share = number("percentile", percentile, 0, 100) / 100
    return OwnRule(_ranked, (math.nan, 0.0, share, *[math.nan] * whole("buffer", buffer, 1, 1e4)))


def _ranked(G: float, memory: FloatArray) -> float:
    seen, share, recent = int(memory[1]), memory[2], memory[3:]
    recent[seen % len(recent)] = G
    memory[1] += 1
    below = level = 0
    for other in recent:  # empty places hold NaN, which counts as neither
        below += other < G
        level += other == G
    rank = max(1, math.ceil(share * min(seen + 1, len(recent))))
    return 1.0 if below >= rank else -1.0 if below + level < rank else 0.0


def as_rule(reward: Rule | None) -> Rule:
    if reward is not None and not isinstance(reward, Rule):
        raise TypeError(
            f"reward must be a rule such as rs.Threshold() or rs.OwnRule(function), not {reward!r}"
        )
    return reward or Rule()

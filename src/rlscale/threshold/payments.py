"""The arithmetic of the reward rules. The testbed, the gridworld and the wrapper all call this."""

import math
from typing import NamedTuple

import numpy as np

from rlscale.core.arrays import FloatArray
from rlscale.core.jit import kernel
from rlscale.threshold.compiled import call_rule, inlined

ORIGINAL, THRESHOLD, RELATIVE, OWN = range(4)

# Our rules keep memory[slot, run], so that runs advance side by side in vector registers.
# A user's rule keeps memory[run, slot].
SLOTS = 4
RHO, SEEN, MEAN, VARIANCE = range(SLOTS)


class Terms(NamedTuple):
    """A rule's kind and settings. Frozen, a rule of ours pays as usual but remembers nothing."""

    kind: int
    beta: float = 0.0
    beta_decay: float = 0.0
    ratio: float = 1.0
    ratio_decay: float = 0.0
    z_p: float = 1.0
    z_n: float = 1.0
    every: float = 1.0
    warmup: float = 0.0
    latest: bool = False
    symmetric: bool = False
    instalments: bool = False
    frozen: bool = False
    address: int = 0


@inlined
def _threshold(terms: Terms, memory: FloatArray, run: int, G: float) -> float:
    rho, seen, mean = memory[RHO, run], memory[SEEN, run], memory[MEAN, run]
    slack = (1 - terms.ratio) / (1 + terms.ratio_decay * seen)
    bar = rho - slack * (abs(rho) if terms.symmetric else rho)
    succeeds = bar - 1e-12 * abs(bar) <= G  # short by rounding alone is a tie, and ties are paid

    # Flags multiply and rint stands for %, since a branch or a call would stop vectorisation.
    live = not terms.frozen
    due = np.rint((seen + 1) * (1 / terms.every)) * terms.every == seen + 1
    beta = live * due * terms.beta / (1 + terms.beta_decay * seen)
    mean += live * (G - mean) / (seen + 1)
    rho += beta * ((G if terms.latest else mean) - rho)
    memory[RHO, run], memory[SEEN, run], memory[MEAN, run] = rho, seen + live, mean
    return succeeds * terms.z_p - (not succeeds) * terms.z_n


@inlined
def _per_deviation(memory: FloatArray, run: int) -> float:
    """1/σ, or 0 while the returns differ by rounding at most. No constant sets a scale."""
    deviation = math.sqrt(memory[VARIANCE, run])
    return 1 / deviation if deviation > 1e-12 * abs(memory[MEAN, run]) else 0.0


@inlined
def _relative(terms: Terms, memory: FloatArray, run: int, G: float, length: int) -> float:
    rho, seen, excess = memory[RHO, run], memory[SEEN, run], G - memory[MEAN, run]
    live = not terms.frozen
    weight = live / (seen + 1)
    rho += (seen < terms.warmup) * weight * ((G / length if terms.instalments else G) - rho)
    memory[RHO, run], memory[SEEN, run] = rho, seen + live
    memory[MEAN, run] += weight * excess
    memory[VARIANCE, run] = (1 - weight) * (memory[VARIANCE, run] + weight * excess * excess)
    return (G - rho) * _per_deviation(memory, run)  # σ includes G, which bounds the first pays


@inlined
def _own(terms: Terms, memory: FloatArray, run: int, G: float) -> float:
    return call_rule(terms.address, G, memory[run])


@inlined
def opening(terms: Terms, memory: FloatArray, run: int) -> tuple[float, float]:
    """At an episode's start: its ρ, and what each step but the last earns per unit of reward."""
    if terms.kind == ORIGINAL:
        return np.nan, 1.0
    if terms.kind == OWN:
        return memory[run, 0], 0.0
    return memory[RHO, run], _per_deviation(memory, run) if terms.instalments else 0.0


@inlined
def closing(
    terms: Terms, memory: FloatArray, run: int, before: float, last: float, length: int
) -> float:
    """What the last step earns, given the sum of the rewards before it and its own."""
    if terms.kind == ORIGINAL:
        return last
    if terms.kind == THRESHOLD:
        return _threshold(terms, memory, run, before + last)
    if terms.kind == OWN:
        return _own(terms, memory, run, before + last)
    advanced = opening(terms, memory, run)[1] * before
    return _relative(terms, memory, run, before + last, length) - advanced


@inlined
def pay_each(terms: Terms, memory: FloatArray, returns: FloatArray) -> None:
    """Replace one return of each run by its pay. A loop for each kind lets it be vectorised."""
    if terms.kind == THRESHOLD:
        for run in range(len(returns)):
            returns[run] = _threshold(terms, memory, run, returns[run])
    elif terms.kind == OWN:
        for run in range(len(returns)):
            returns[run] = _own(terms, memory, run, returns[run])
    elif terms.kind != ORIGINAL:
        for run in range(len(returns)):
            returns[run] = _relative(terms, memory, run, returns[run], 1)


@kernel
def pay_step(
    terms: Terms,
    memory: FloatArray,
    run: int,
    before: float,
    reward: float,
    length: int,
    ends: bool,
) -> tuple[float, float]:
    """For Python: the pay of one step, and the ρ that its episode is measured against."""
    rho, share = opening(terms, memory, run)
    return closing(terms, memory, run, before, reward, length) if ends else share * reward, rho


def check_pay(learned: FloatArray | float) -> None:
    if not np.isfinite(learned).all():
        raise ValueError(
            "the reward rule raised an error or paid something that is not finite; "
            "call its function from Python to see why"
        )

"""The arithmetic of the reward rules. The testbed, the gridworld and the wrapper all call this."""

import math
from typing import NamedTuple

import numpy as np

from rlscale.core.arrays import FloatArray
from rlscale.core.jit import kernel, subroutine
from rlscale.threshold.compiled import call_rule

ORIGINAL, THRESHOLD, RELATIVE, NORMALISED, OWN = range(5)

# Our rules keep memory[slot, run], so that runs advance side by side in vector registers.
# A user's rule keeps memory[run, slot].
SLOTS = 5
RHO, SEEN, MEAN, WAITED, VARIANCE = range(SLOTS)


class Terms(NamedTuple):
    """A rule's kind and settings. A frozen rule pays as usual and remembers nothing."""

    kind: int
    beta: float = 0.0
    beta_decay: float = 0.0
    ratio: float = 1.0
    ratio_decay: float = 0.0
    z_p: float = 1.0
    z_n: float = 1.0
    every: float = 1.0
    latest: bool = False
    symmetric: bool = False
    instalments: bool = False
    frozen: bool = False
    address: int = 0


@subroutine
def _threshold(terms: Terms, memory: FloatArray, run: int, G: float) -> float:
    rho, seen = memory[RHO, run], memory[SEEN, run]
    slack = (1 - terms.ratio) / (1 + terms.ratio_decay * seen)
    bar = rho - slack * abs(rho) if terms.symmetric else (1 - slack) * rho
    if not terms.frozen:
        mean = memory[MEAN, run] + (G - memory[MEAN, run]) / (seen + 1)
        waited = memory[WAITED, run] + 1
        due = waited >= terms.every
        beta = terms.beta / (1 + terms.beta_decay * seen) if due else 0.0
        memory[RHO, run] = rho + beta * ((G if terms.latest else mean) - rho)
        memory[SEEN, run], memory[MEAN, run] = seen + 1, mean
        memory[WAITED, run] = 0.0 if due else waited
    # A return that falls short by rounding alone is a tie, and the paper pays ties.
    return terms.z_p if bar - 1e-12 * abs(bar) <= G else -terms.z_n


@subroutine
def _per_deviation(memory: FloatArray, run: int) -> float:
    """1/σ, or 0 while the returns differ by rounding at most. No constant sets a scale."""
    deviation = math.sqrt(memory[VARIANCE, run])
    return 1 / deviation if deviation > 1e-12 * abs(memory[RHO, run]) else 0.0


@subroutine
def _relative(terms: Terms, memory: FloatArray, run: int, G: float) -> float:
    excess = G - memory[RHO, run]
    if not terms.frozen:
        memory[SEEN, run] += 1
        weight = max(terms.beta, 1 / memory[SEEN, run])
        memory[RHO, run] += weight * excess
        memory[VARIANCE, run] = (1 - weight) * (memory[VARIANCE, run] + weight * excess * excess)
    return (G - memory[RHO, run] if terms.kind == RELATIVE else G) * _per_deviation(memory, run)


@subroutine
def _own(terms: Terms, memory: FloatArray, run: int, G: float) -> float:
    return call_rule(terms.address, G, memory[run].copy() if terms.frozen else memory[run])


@subroutine
def opening(terms: Terms, memory: FloatArray, run: int) -> tuple[float, float]:
    """At an episode's start: its ρ, and what each step but the last earns per unit of reward."""
    if terms.kind == ORIGINAL:
        return np.nan, 1.0
    if terms.kind == OWN:
        return memory[run, 0], 0.0
    return memory[RHO, run], _per_deviation(memory, run) if terms.instalments else 0.0


@subroutine
def closing(terms: Terms, memory: FloatArray, run: int, before: float, last: float) -> float:
    """What the last step earns, given the sum of the rewards before it and its own."""
    if terms.kind == ORIGINAL:
        return last
    if terms.kind == THRESHOLD:
        return _threshold(terms, memory, run, before + last)
    if terms.kind == OWN:
        return _own(terms, memory, run, before + last)
    advanced = opening(terms, memory, run)[1] * before
    return _relative(terms, memory, run, before + last) - advanced


@subroutine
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
            returns[run] = _relative(terms, memory, run, returns[run])


@kernel
def pay_step(
    terms: Terms, memory: FloatArray, run: int, before: float, reward: float, ends: bool
) -> tuple[float, float]:
    """For Python: the pay of one step, and the ρ that its episode is measured against."""
    rho, share = opening(terms, memory, run)
    return closing(terms, memory, run, before, reward) if ends else share * reward, rho


def check_pay(learned: FloatArray | float) -> None:
    if not np.isfinite(learned).all():
        raise ValueError(
            "the reward rule raised an error or paid something that is not finite; "
            "call its function from Python to see why"
        )

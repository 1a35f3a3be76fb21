"""Optimistic learners and their regret."""

from rlscale.regret.bounded import extended_value_iteration
from rlscale.regret.counts import Counts
from rlscale.regret.curves import Curves
from rlscale.regret.learner import Aggregated, Learner, Plan, Task
from rlscale.regret.loop import learn
from rlscale.regret.multiscale import Multiscale
from rlscale.regret.projected import Pooled, Projected
from rlscale.regret.psrl import PSRL
from rlscale.regret.ucagg import UCAgg
from rlscale.regret.ucrl import UCCRL, UCRL2

__all__ = [
    "PSRL",
    "UCCRL",
    "UCRL2",
    "Aggregated",
    "Counts",
    "Curves",
    "Learner",
    "Multiscale",
    "Plan",
    "Pooled",
    "Projected",
    "Task",
    "UCAgg",
    "extended_value_iteration",
    "learn",
]

"""Threshold rewards, UCAgg and UCCRL: problems, learners and the means to compare them."""

from importlib import import_module
from typing import Any

from rlscale.problems import *  # noqa: F403
from rlscale.regret import *  # noqa: F403
from rlscale.threshold import *  # noqa: F403

# These load Matplotlib or Gymnasium, which a first result should not wait for.
_LAZY = {
    "ThresholdReward": "rlscale.threshold.wrapper",
    "compare": "rlscale.study.plots",
    "plot": "rlscale.study.plots",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rlscale' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)

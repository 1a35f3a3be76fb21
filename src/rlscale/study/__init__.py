"""What the workflow and its notebooks need: settings, intervals, claims and plots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlscale.study.claims import Claim, answer
from rlscale.study.intervals import (
    Interval,
    bootstrap_interval,
    difference_interval,
    mean_interval,
    ratio_interval,
    share_interval,
)
from rlscale.study.lab import Lab
from rlscale.study.text import literal, readable

if TYPE_CHECKING:
    from rlscale.study.theme import band, colour, legend, panels

__all__ = [
    "Claim",
    "Interval",
    "Lab",
    "answer",
    "band",
    "bootstrap_interval",
    "colour",
    "difference_interval",
    "legend",
    "literal",
    "mean_interval",
    "panels",
    "ratio_interval",
    "readable",
    "share_interval",
]


def __getattr__(name: str) -> Any:
    # The rest load Matplotlib, which neither the Snakefile nor a sweep should wait for.
    if name not in __all__:
        raise AttributeError(f"module 'rlscale.study' has no attribute {name!r}")
    return getattr(import_module("rlscale.study.theme"), name)

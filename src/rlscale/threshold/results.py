"""What training returns. Scores are always in the environment's own rewards."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rlscale.core.arrays import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Play:
    """Runs of the testbed: `rewards` and `arms` are [run, step], and `means` is [run, arm]."""

    rewards: NDArray[np.float32]
    arms: NDArray[np.uint8]
    means: FloatArray

    x_label: ClassVar[str] = "Step"
    log_axes: ClassVar[bool] = False
    cumulative: ClassVar[bool] = False

    @cached_property
    def optimal(self) -> BoolArray:
        """[run, step]: whether the arm pulled was the best."""
        return self.arms == self.means.argmax(axis=1).astype(np.uint8)[:, None]

    @cached_property
    def regret(self) -> FloatArray:
        """[run]: the best arm's mean less the pulled arm's, averaged over the steps."""
        pulls = np.array([np.bincount(row, minlength=self.means.shape[1]) for row in self.arms])
        gaps = self.means.max(axis=1, keepdims=True) - self.means
        return (pulls * gaps).sum(axis=1) / self.arms.shape[1]

    def curves(self) -> dict[str, tuple[IntArray, NDArray[Any]]]:
        steps = np.arange(1, self.rewards.shape[1] + 1)
        return {
            "Reward per step": (steps, self.rewards),
            "Optimal actions (share)": (steps, self.optimal),
        }

    def to_frame(self) -> pd.DataFrame:
        return _tidy("step", reward=self.rewards, arm=self.arms, optimal=self.optimal)

    def __repr__(self) -> str:
        runs, steps = self.rewards.shape
        return (
            f"Play({runs:,} runs of {steps:,} steps: mean reward "
            f"{self.rewards.mean(dtype=float):.4g}, {self.optimal.mean():.1%} optimal)"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """Runs on an episodic problem: `returns`, `lengths` and `rho` are [run, episode].

    `rho` is what each episode was measured against (NaN for the original rewards). `values` is
    [run, observation, action] at the end: Q-values, or a policy's preferences.
    """

    returns: FloatArray
    lengths: NDArray[np.int32]
    rho: FloatArray
    values: FloatArray

    x_label: ClassVar[str] = "Episode"
    log_axes: ClassVar[bool] = False
    cumulative: ClassVar[bool] = False

    def curves(self) -> dict[str, tuple[IntArray, NDArray[Any]]]:
        episodes = np.arange(1, self.returns.shape[1] + 1)
        return {
            "Return per episode": (episodes, self.returns),
            "Episode length (steps)": (episodes, self.lengths),
        }

    def to_frame(self) -> pd.DataFrame:
        return _tidy("episode", **{"return": self.returns}, length=self.lengths, rho=self.rho)

    def __repr__(self) -> str:
        runs, episodes = self.returns.shape
        last = self.returns[:, -100:]
        return (
            f"Fit({runs:,} runs of {episodes:,} episodes: "
            f"mean return {last.mean():.4g} over the last {last.shape[1]})"
        )


def _tidy(time: str, **columns: NDArray[Any]) -> pd.DataFrame:
    import pandas as pd

    run, index = np.indices(next(iter(columns.values())).shape).reshape(2, -1)
    flat = {name: column.ravel() for name, column in columns.items()}
    return pd.DataFrame({"run": run, time: index + 1, **flat})

"""The result of `learn`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rlscale.core.arrays import FloatArray, IntArray

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Curves:
    """Totals by [run, checkpoint], in the problem's own units.

    `regret` is t·gain − `reward`. `pseudo_regret` is the sum of the gaps of the actions played: its
    mean is the regret's to within the span of the bias, without the √t noise of the rewards. Each
    is None where the problem does not tell it.
    """

    t: IntArray
    reward: FloatArray
    regret: FloatArray | None
    pseudo_regret: FloatArray | None
    runs: range
    logs: list[list[dict[str, Any]]]

    x_label: ClassVar[str] = "Steps T"
    cumulative: ClassVar[bool] = True

    @property
    def log_axes(self) -> bool:
        return self.regret is not None

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        """A row for each run and episode: its first step `t`, and what the learner reported."""
        import pandas as pd

        return pd.DataFrame(
            {"run": run, "episode": episode, **row}
            for run, log in zip(self.runs, self.logs, strict=True)
            for episode, row in enumerate(log)
        )

    def curves(self) -> dict[str, tuple[IntArray, FloatArray]]:
        named = {
            "Pseudo-regret (reward)": self.pseudo_regret,
            "Regret (reward)": self.regret,
            "Reward per step so far": self.reward / self.t,
        }
        return {name: (self.t, values) for name, values in named.items() if values is not None}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        run, checkpoint = np.indices(self.reward.shape).reshape(2, -1)
        totals = {name: getattr(self, name) for name in ("reward", "regret", "pseudo_regret")}
        known = {name: values.ravel() for name, values in totals.items() if values is not None}
        return pd.DataFrame({"run": np.array(self.runs)[run], "t": self.t[checkpoint], **known})

    def __repr__(self) -> str:
        means = ", ".join(
            f"{name.removesuffix(' (reward)').lower()} {values[:, -1].mean():,.6g}"
            for name, (_, values) in self.curves().items()
        )
        return f"Curves({len(self.reward)} runs of {self.t[-1]:,} steps; mean {means})"

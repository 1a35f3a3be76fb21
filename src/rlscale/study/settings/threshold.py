"""Settings of the threshold notebooks."""

from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, model_validator

from rlscale.study.settings.fields import Count, Number, Positive, Section, Share, Whole

T = TypeVar("T")
Some = Annotated[list[T], Field(min_length=1)]
NonNegative = Annotated[Number, Field(ge=0)]
Size = Annotated[Whole, Field(ge=2, le=200)]
Scale = Annotated[Number, Field(ge=1e-20, le=1e20)]


class Payoffs(Section):
    step: Annotated[Number, Field(le=0)]
    bomb: Annotated[Number, Field(le=0)]
    gold: Positive

    @property
    def triple(self) -> tuple[float, float, float]:
        return self.step, self.bomb, self.gold


class Paper(Section):
    """The arguments of `rs.Threshold` that the paper gives values for."""

    ratio: NonNegative
    beta: Share
    rho0: Number
    z_p: NonNegative
    z_n: NonNegative


class Testbed(Section):
    runs: Count
    steps: Count
    window: Count
    epsilon: Share
    decay: Share
    temperature: Scale
    c: NonNegative
    threshold: Paper
    margin: Positive
    optimal_margin: Positive


class Gridworld(Section):
    runs: Count
    episodes: Annotated[Whole, Field(ge=2)]
    window: Count
    size: Size
    cap: Annotated[Count, Field(le=1e6)]
    change_at: Share
    before: Payoffs
    up: Payoffs
    down: Payoffs
    gamma: Share
    epsilon: Share
    decay: Share
    learning_rate: Share
    threshold_learning_rate: Share
    threshold: Paper
    margin: Positive


class Convergence(Section):
    runs: Count
    episodes: Count
    arms: Annotated[list[Number], Field(min_length=2, max_length=32)]
    below: Positive
    above: Positive
    beta: Share
    learning_rate: Share
    decay: Share
    patience: Count
    tolerance: NonNegative
    few: Count
    margin: Positive
    most: Share


class Counterexamples(Section):
    runs: Count
    episodes: Count
    learning_rate: Share
    epsilon: Share
    beta: Share
    moves: Count
    margin: Positive
    right: Share
    size: Size
    grid_episodes: Count
    grid_margin: Positive
    window: Count
    ratio: NonNegative


class EpsilonGrid(Section):
    epsilon: Some[Share]
    decay: Some[Share]


class SoftmaxGrid(Section):
    temperature: Some[Scale]


class UcbGrid(Section):
    c: Some[NonNegative]


class QGrid(Section):
    learning_rate: Some[Share]
    decay: Some[Share]


class GradientGrid(Section):
    learning_rate: Some[Annotated[Positive, Field(le=1e6)]]


class Equivalence(Section):
    split: ClassVar[bool] = True

    bandit_runs: Count
    grid_runs: Count
    steps: Count
    window: Count
    toward: Literal["mean", "latest"]
    ratio: NonNegative
    sizes: Some[Size]
    reinforce_sizes: Some[Size]
    epsilon_greedy: EpsilonGrid
    softmax: SoftmaxGrid
    ucb: UcbGrid
    q_learning: QGrid
    reinforce: GradientGrid
    margin: Positive

    @property
    def grids(self) -> dict[str, dict[str, Any]]:
        grids = {"ε-greedy": self.epsilon_greedy, "softmax": self.softmax, "UCB": self.ucb}
        learners = {"Q-learning": self.q_learning, "REINFORCE": self.reinforce}
        return {name: dict(grid) for name, grid in (*grids.items(), *learners.items())}


class Scales(Section):
    runs: Count
    steps: Count
    scales: Some[Scale]
    shifts: Some[Annotated[Number, Field(ge=-1e20, le=1e20)]]
    c: Some[NonNegative]
    temperature: Some[Scale]
    size: Size
    grid_runs: Count
    margin: Positive
    ratio: NonNegative
    values_margin: Positive
    repair_runs: Count
    repair_ratio: Positive

    @model_validator(mode="after")
    def _something_changes(self) -> "Scales":
        # Or the rewards would be compared with themselves, and every claim would hold.
        if set(self.scales) == {1}:
            raise ValueError("scales needs a value other than 1")
        if not any(self.shifts):
            raise ValueError("shifts needs a value other than 0")
        return self

    @property
    def parameters(self) -> dict[str, list[float]]:
        return {"UCB": self.c, "softmax": self.temperature}


class Transfer(Section):
    runs: Count
    small: Size
    large: Size
    layouts: Annotated[Count, Field(le=100)]
    episodes: Count
    test_episodes: Count
    more_episodes: Count
    early_episodes: Count
    learning_rate: Share
    epsilon: Share
    ratio: NonNegative
    success: Share
    minimal: Positive
    margin: Positive


class Sweeps(Section):
    z_p: Some[NonNegative]
    z_n: Some[NonNegative]
    rho0: Some[Number]
    beta: Some[Share]
    beta_decay: Some[NonNegative]
    every: Some[Count]
    ratio: Some[NonNegative]
    ratio_decay: Some[NonNegative]
    initial: Some[Number]


class Sensitivity(Section):
    runs: Count
    episodes: Count
    window: Count
    size: Size
    threshold: Paper
    sweeps: Sweeps
    margin: Positive


# In the report's order. Each name is a section of config.yaml and a file in notebooks/.
SECTIONS: dict[str, type[Section]] = {
    "testbed": Testbed,
    "gridworld": Gridworld,
    "convergence": Convergence,
    "counterexamples": Counterexamples,
    "equivalence": Equivalence,
    "scale": Scales,
    "transfer": Transfer,
    "sensitivity": Sensitivity,
}

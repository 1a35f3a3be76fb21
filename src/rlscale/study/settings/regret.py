"""Settings of the notebooks on the lecture."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field, model_validator

from rlscale.study.settings.fields import Count, Number, Positive, Section, Share

MOST_STATES = 5000  # of a block MDP, which keeps states² × actions within what `rs.MDP` takes


def _rising(values: list) -> list:
    if not values or sorted(set(values)) != values:
        raise ValueError("Input should be one or more values in rising order")
    return values


def _check_states(name: str, blocks: int, size: int) -> None:
    if blocks * size > MOST_STATES:
        raise ValueError(f"{name} give {blocks * size:,} states, and the limit is {MOST_STATES:,}")


Rising = AfterValidator(_rising)
Horizon = Annotated[Count, Field(le=10**14)]
Level = Annotated[Number, Field(gt=0, le=1)]
Gap = Annotated[Number, Field(gt=0, le=0.3)]
Size = Annotated[Count, Field(le=2000)]
Sizes = Annotated[list[Size], Rising]
Times = Annotated[list[Horizon], Rising]


class UCAgg(Section):
    runs: Count
    horizon: Horizon
    blocks: Size
    size: Size
    delta: Level
    shrink: Positive
    failure_runs: Count
    linear: Share

    @model_validator(mode="after")
    def _fits(self) -> "UCAgg":
        _check_states("blocks and size", self.blocks, self.size)
        return self


class UCAggScaling(Section):
    instances: Count
    delta: Level
    times: Times
    gaps: Annotated[list[Gap], Rising]
    horizon: Horizon
    gap: Gap
    blocks: Size
    size: Size
    sizes: Sizes
    states: Size
    block_counts: Sizes
    looseness: Annotated[list[Share], Rising]
    time_margin: Positive
    size_margin: Positive
    ratio_margin: Share

    @model_validator(mode="after")
    def _blocks_fit(self) -> "UCAggScaling":
        if any(self.states % count for count in self.block_counts):
            raise ValueError(f"each of block_counts must divide states, which is {self.states}")
        _check_states("blocks and size", self.blocks, self.size)
        _check_states("blocks and sizes", self.blocks, self.sizes[-1])
        return self


class UCCRL(Section):
    each: ClassVar[str] = "alphas"
    split: ClassVar[bool] = True

    alphas: Annotated[list[Level], Field(min_length=1)]
    runs: Count
    first: Horizon
    last_at_0: Horizon
    last_at_1: Horizon
    bins: Sizes
    frequencies: Sizes
    rough: Share
    rough_bins: list[Size]
    rough_frequencies: list[Size]
    single: Size
    literal_bins: Size
    delta: Level
    theorem_runs: Count
    theorem_bins: Size
    n_margin: Positive
    regret_margin: Positive
    cost: Positive

    @model_validator(mode="after")
    def _consistent(self) -> "UCCRL":
        if self.single not in self.frequencies:
            raise ValueError(f"single must be one of the frequencies, not {self.single}")
        if self.theorem_bins % 2:
            raise ValueError(f"theorem_bins must be even, not {self.theorem_bins}")
        return self


class UCCRLPlane(Section):
    runs: Count
    horizon: Horizon
    frequency: Annotated[Count, Field(le=32)]
    alpha: Level
    bins: Annotated[list[Annotated[Count, Field(le=48)]], Rising]
    delta: Level
    learned: Share


class OpenFinite(Section):
    split: ClassVar[bool] = True

    instances: Count
    horizon: Horizon
    delta: Level
    blocks: Annotated[list[tuple[Size, Size]], Field(min_length=1)]
    odd_blocks: tuple[Size, Size]
    gap: Gap
    near: Gap
    river: Annotated[Size, Field(ge=2)]
    random: Size
    long_horizon: Horizon
    over_ucrl2: Positive
    over_projected: Positive
    small_gaps: Positive
    sublinear: Share

    @model_validator(mode="after")
    def _fits(self) -> "OpenFinite":
        for shape in self.blocks:
            _check_states("blocks", *shape)
        _check_states("odd_blocks", *self.odd_blocks)
        return self


class OpenSmooth(Section):
    split: ClassVar[bool] = True

    runs: Count
    rough_runs: Count
    times: Times
    delta: Level
    alphas: list[Level]
    frequencies: Sizes
    uccrl_bins: Sizes
    fixed_bins: Sizes
    max_bins: Size
    on_waves: Positive
    elsewhere: Positive
    exponent: Share
    ratio_margin: Share


# In the report's order. Each name is a section of config.yaml and a file in notebooks/.
SECTIONS: dict[str, type[Section]] = {
    "uccrl": UCCRL,
    "uccrl_plane": UCCRLPlane,
    "open_smooth": OpenSmooth,
    "ucagg": UCAgg,
    "ucagg_scaling": UCAggScaling,
    "open_finite": OpenFinite,
}

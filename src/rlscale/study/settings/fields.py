"""The building blocks of a section of config.yaml. Sections have no defaults: the file has them."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _numeric(value: Any) -> Any:
    # YAML reads 1e6 as text, and nested --config values always arrive as text.
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            raise ValueError("Input should be a number") from None
    return value


Number = Annotated[float, BeforeValidator(_numeric)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, BeforeValidator(_numeric)]
Count = Annotated[Whole, Field(ge=1)]


class Section(BaseModel):
    """The settings of one notebook."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

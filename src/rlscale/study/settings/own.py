"""Settings of the report on a user's own MDP."""

from typing import Annotated

from pydantic import Field

from rlscale.study.settings.fields import Count, Positive, Section, Share


class Own(Section):
    start: int | str | None
    runs: Annotated[Count, Field(le=10**4)]
    horizon: Annotated[Count, Field(le=10**14)] | None
    minutes: Positive
    delta: Annotated[Positive, Field(lt=1)]
    tolerance: Share


# In the report's order. Each name is a section of config.yaml and a file in notebooks/.
SECTIONS: dict[str, type[Section]] = {"own": Own}

"""Settings of the regret notebooks."""

from rlscale.study.settings.fields import Section

# In the report's order. Each name is a section of config.yaml and a file in notebooks/.
SECTIONS: dict[str, type[Section]] = {}

"""Checked settings: config.yaml, then a preset, then overrides."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, Field, ValidationError

from rlscale.study.settings import own, regret, threshold
from rlscale.study.settings.fields import Count, Section, Whole

S = TypeVar("S", bound=Section)

SECTIONS: dict[str, type[Section]] = threshold.SECTIONS | regret.SECTIONS | own.SECTIONS
TOPICS = {"Aggregation and regret": regret.SECTIONS, "Threshold rewards": threshold.SECTIONS}


class General(Section):
    """The settings that belong to no notebook."""

    seed: Annotated[Whole, Field(ge=0, lt=2**32)]
    parts: Annotated[Count, Field(le=1000)]
    preset: str | None
    mdp: Annotated[str, Field(min_length=1)] | None
    out: Annotated[str, Field(min_length=1)] | None


@dataclass(frozen=True)
class Config:
    general: General
    sections: dict[str, Section]


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it. Mappings are merged, and anything else is replaced."""
    merged = dict(base)
    for name, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = merge(base[name], value) if nested else value
    return merged


def _unknown(kind: str, prefix: str, name: Any, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {prefix}{nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
    return f"unknown {kind} {prefix}{name}: {hint}"


def _names_at(annotation: Any, path: tuple[Any, ...]) -> list[str]:
    """The settings that may stand at `path` inside a section."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [name for inner in get_args(annotation) for name in _names_at(inner, path)]
    for depth, step in enumerate(path):
        if step in annotation.model_fields:
            return _names_at(annotation.model_fields[step].annotation, path[depth + 1 :])
    return list(annotation.model_fields)


def checked(model: type[S], values: Any, *path: str) -> S:
    """`values` as a `model`, or a ValueError of one line that names the setting at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        # A misspelt name also leaves the right one missing, and is the better thing to report.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    *parents, name = map(str, (*path, *error["loc"]))
    prefix = "".join(f"{parent}." for parent in parents)
    if error["type"] == "extra_forbidden":
        raise ValueError(_unknown("setting", prefix, name, _names_at(model, error["loc"][:-1])))
    if error["type"] == "missing":
        raise ValueError(f"setting {prefix}{name} is missing from config.yaml")
    cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    found = "" if isinstance(error["input"], Mapping) else f" (found {error['input']!r})"
    raise ValueError(f"setting {prefix}{name}: {cause}{found}")


def read(path: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The file's values under its preset and `overrides`, not yet checked."""
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path.name}: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path.name} must hold settings, as `name: value`")
    presets = values.pop("presets", None) or {}
    if not isinstance(presets, dict) or not all(isinstance(p, dict) for p in presets.values()):
        raise ValueError(f"{path.name}: presets must hold settings under each preset's name")
    preset = overrides.get("preset", values.get("preset"))
    if preset is not None and str(preset) not in presets:
        raise ValueError(_unknown("preset", "", preset, presets))
    return merge(merge(values, presets.get(preset, {})), overrides)


def load(path: Path, overrides: Mapping[str, Any]) -> Config:
    """Read and check every setting."""
    values = read(path, overrides)
    known = [*General.model_fields, *SECTIONS]
    for name in values:
        if name not in known:
            raise ValueError(_unknown("setting", "", name, known))
    sections = {name: checked(SECTIONS[name], values.pop(name, {}), name) for name in SECTIONS}
    for name, section in sections.items():
        if each := getattr(section, "each", None):
            listed = getattr(section, each)
            if not listed or len(variants(section)) < len(listed):
                raise ValueError(f"setting {name}.{each} needs distinct values (found {listed})")
    return Config(checked(General, values), sections)


def variants(section: Section) -> dict[str, Section]:
    """The settings of each job of a notebook, by the suffix of the job's name."""
    each = getattr(section, "each", None)
    if each is None:
        return {"": section}
    return {
        f"-{value:g}" if isinstance(value, float) else f"-{value}": section.model_copy(
            update={each: type(getattr(section, each))([value])}
        )
        for value in getattr(section, each)
    }

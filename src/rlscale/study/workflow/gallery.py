"""The folder figures/: images, the claims table, and a page that shows them with their verdicts."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlscale.study.claims import Claim, claims_table, parse_claims, write_claims
from rlscale.study.files import copy_whole
from rlscale.study.workflow.plan import RECORD

_HEAD = """\
# Figures

The workflow writes this folder, so edits here are lost. Each figure is here as PNG and as PDF, and
[claims.csv](claims.csv) has every claim with its interval."""


@dataclass(frozen=True)
class Experiment:
    """What a finished job hands to the summary."""

    folder: Path
    notebook: str
    title: str
    finding: str
    figures: dict[str, dict[str, Any]]  # the caption, and whether it is a headline, by name
    claims: list[Claim]

    @classmethod
    def read(cls, folder: Path) -> "Experiment":
        job = json.loads((folder / RECORD).read_bytes())
        found = json.loads((folder / "finding.json").read_bytes())
        claims = parse_claims((folder / "claims.csv").read_text("utf-8"))
        return cls(folder, job["notebook"], job["title"], **found, claims=claims)


def _refuse_repeats(kind: str, owned: Sequence[tuple[str, str]]) -> None:
    owners: dict[str, str] = {}
    for name, owner in owned:
        if owners.setdefault(name, owner) != owner:
            raise ValueError(f"{owners[name]} and {owner} both have a {kind} named {name!r}")


def assemble(experiments: Sequence[Experiment], target: Path) -> None:
    """Gather the experiments' figures and claims. Nothing here tells of the time or the machine."""
    claims = [claim for experiment in experiments for claim in experiment.claims]
    _refuse_repeats("claim", [(claim.id, claim.notebook) for claim in claims])
    _refuse_repeats("figure", [(name, e.folder.name) for e in experiments for name in e.figures])
    target.mkdir()
    write_claims(claims, target / "claims.csv")
    page = [_HEAD]
    for experiment in experiments:
        source = f"[notebook](../notebooks/{experiment.notebook}.ipynb)"
        page += [f"## {experiment.title}", f"{experiment.finding} ({source})"]
        for name, figure in experiment.figures.items():
            for file in (f"{name}.png", f"{name}.pdf"):
                shutil.copyfile(experiment.folder / "figures" / file, target / file)
            page += [f"![{name}]({name}.png)", f"{figure['caption']} ([PDF]({name}.pdf))"]
        if experiment.claims:
            page.append(claims_table(experiment.claims))
    (target / "README.md").write_text("\n\n".join(page) + "\n", "utf-8", newline="\n")


def _changed(source: Path, target: Path) -> list[str]:
    return [
        path.name
        for path in sorted(source.glob("*"))
        if not (target / path.name).is_file()
        or (target / path.name).read_bytes() != path.read_bytes()
    ]


def differs(source: Path, target: Path) -> bool:
    return bool(_changed(source, target))


def publish(source: Path, target: Path) -> None:
    """Bring `target` up to date. Of its other files, only figures of an earlier run are removed."""
    target.mkdir(exist_ok=True)
    page = target / "README.md"
    earlier = page.read_text("utf-8") if page.exists() else ""
    for name in re.findall(r"\]\(([\w.-]+\.(?:png|pdf))\)", earlier):
        if not (source / name).exists():
            (target / name).unlink(missing_ok=True)
    for name in _changed(source, target):
        copy_whole(source / name, target / name)

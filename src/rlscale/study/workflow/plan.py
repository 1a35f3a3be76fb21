"""The jobs of a run: which notebook, with which settings, into which folder."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rlscale.study import own, settings
from rlscale.study.files import PACKAGE
from rlscale.study.settings.fields import Section

RECORD = "job.json"  # in every folder that a job has written
LIBRARIES = ("numpy", "numba", "scipy", "pandas", "matplotlib", "seaborn", "gymnasium")


def digest(*contents: Any) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:16]


def files_digest(paths: Sequence[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


@dataclass(frozen=True)
class Job:
    """A job has run when its stamp exists, since the stamp's name is a digest of all it reads."""

    name: str
    folder: Path
    digest: str
    after: Sequence["Job"] = ()
    notebook: str = ""
    source: str = ""  # the notebook's text, as it was when the digest was taken
    settings: Mapping[str, Any] = field(default_factory=dict)
    variant: str = ""  # such as "α = 0.5"
    share: tuple[int, int] | None = None

    @property
    def stamp(self) -> Path:
        return self.folder / f"{self.digest}.stamp"

    @property
    def executed(self) -> Path:
        return self.folder / f"{self.name}.ipynb"

    @property
    def rule(self) -> str:
        return re.sub(r"\W", "_", self.name)


def _pick(values: Any, wanted: Any) -> Any:
    """The part of `values` that has the keys of `wanted`."""
    if isinstance(values, dict) and isinstance(wanted, Mapping) and wanted.keys() <= values.keys():
        return {name: _pick(values[name], wanted[name]) for name in wanted}
    return values


class Run:
    """The plan of a run in `root`. Bad settings and input raise ValueError or OSError."""

    def __init__(self, overrides: Mapping[str, Any], root: Path = Path()) -> None:
        self.root = root
        config = settings.load(root / "config.yaml", overrides)
        self.general = config.general
        values = self.general.model_dump()
        values |= {name: part.model_dump(mode="json") for name, part in config.sections.items()}
        self.overrides = _pick(values, overrides)
        self.mdp = None
        if self.general.mdp:
            self.mdp = (root / Path(self.general.mdp).expanduser()).resolve()
            own.load(self.mdp, values["own"]["start"])  # so that bad input stops before any job
        self.folder = self._choose_folder()
        self.logs, self.scratch = self.folder / "logs", self.folder / ".scratch"
        self.is_main = self.folder == root / "results" / "default"
        self.inputs_digest = self.digest_inputs()

        names = ["own"] if self.mdp else [name for name in config.sections if name != "own"]
        self.experiments = [job for n in names for job in self._experiment(n, config.sections[n])]
        self.pages = list(self.experiments)
        if not self.mdp:
            folders = [str(job.folder.resolve()) for job in self.experiments]
            self.pages.insert(0, self._job("summary", "summary", {"folders": folders}, self.pages))
        self.jobs = [part for job in self.experiments for part in job.after] + self.pages
        everything = digest([job.digest for job in self.pages], self.overrides)
        self.report = Job("report", self.folder / "report", everything, self.pages)
        for job in (*self.jobs, self.report):
            present = [path.name for path in job.folder.glob("*")]
            if present and RECORD not in present:
                raise ValueError(f"{job.folder} holds files that the workflow did not write")

    def digest_inputs(self) -> str:
        """A digest of the package, the libraries that compute and draw, and the user's MDP."""
        sources = sorted(PACKAGE.rglob("*.py")) + sorted(PACKAGE.glob("study/workflow/report.*"))
        files = sources + [self.mdp] if self.mdp else sources
        return digest(files_digest(files), [version(name) for name in LIBRARIES])

    def _choose_folder(self) -> Path:
        main = self.root / "results" / "default"
        if self.general.out:
            out = self.root / Path(self.general.out).expanduser()
            if re.search("[{}]", str(out)):
                raise ValueError(f"setting out: Snakemake cannot write to {out}, for its braces")
            if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
                raise ValueError(f"setting out: {out} is not a folder")
            for kept in (main, self.root / "figures"):
                if out.resolve().is_relative_to(kept.resolve()):
                    raise ValueError(f"setting out: {kept} belongs to the run with no overrides")
            return out
        words = [self.general.preset] if self.general.preset else []
        changes = {k: v for k, v in self.overrides.items() if k not in ("preset", "mdp", "out")}
        if self.mdp:
            words.insert(0, f"mdp-{self.mdp.stem[:40]}")
        if changes or self.mdp or words == ["default"]:
            words = [*(words or ["custom"]), digest(changes, str(self.mdp))[:8]]
        return main.with_name(re.sub(r"[^\w-]", "_", "-".join(words))) if words else main

    def _job(
        self,
        name: str,
        notebook: str,
        values: Mapping[str, Any],
        after: Sequence[Job] = (),
        variant: str = "",
        share: tuple[int, int] | None = None,
    ) -> Job:
        path = self.root / "notebooks" / f"{notebook}.ipynb"
        try:
            source = path.read_text("utf-8")
            # Outputs are left out, so that running a notebook by hand and saving it reruns nothing.
            cells = [
                (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
                for cell in json.loads(source)["cells"]
            ]
        except (OSError, ValueError, KeyError) as error:
            raise ValueError(f"cannot read the notebook {path}: {error}") from None
        if share and not any("sweep" in tags for *_, tags in cells):
            raise ValueError(f"{path} is split into parts, but no cell has the tag `sweep`")
        own_values = {} if notebook == "summary" else values  # a run's folder may be moved
        stamp = digest(self.inputs_digest, cells, own_values, share, [job.digest for job in after])
        folder = self.folder / "parts" / name if share else self.folder / name
        return Job(name, folder, stamp, tuple(after), notebook, source, values, variant, share)

    def _experiment(self, notebook: str, section: Section) -> list[Job]:
        jobs = []
        count = self.general.parts if getattr(section, "split", False) else 1
        for suffix, variant in settings.variants(section).items():
            name = notebook + suffix
            values = {"seed": self.general.seed} | variant.model_dump(mode="json")
            if self.mdp:
                values["mdp"] = str(self.mdp)
            parts = [
                self._job(f"{name}-part{i + 1}", notebook, values, share=(i, count))
                for i in range(count if count > 1 else 0)
            ]
            quantity = getattr(section, "each", "").removesuffix("s").replace("alpha", "α")
            label = suffix and f"{quantity} = {suffix[1:]}"
            jobs.append(self._job(name, notebook, values, parts, label))
        return jobs

    def variants(self) -> dict[str, list[Job]]:
        """The jobs of each notebook that runs once for each of several values."""
        groups: dict[str, list[Job]] = {}
        for job in self.experiments:
            if job.variant:
                groups.setdefault(job.notebook, []).append(job)
        return groups

"""The parts of the summary notebook."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rlscale.study.claims import VERDICTS, Claim, claims_table
from rlscale.study.files import project
from rlscale.study.lab import Orders, show, show_image
from rlscale.study.settings import TOPICS
from rlscale.study.text import markdown_table
from rlscale.study.workflow.gallery import Experiment, assemble
from rlscale.study.workflow.plan import Run


def _counts(claims: Iterable[Claim]) -> list[int]:
    counts = Counter(claim.verdict for claim in claims)
    return [counts[verdict] for verdict in VERDICTS]


def _link(experiment: Experiment) -> str:
    name = experiment.folder.name
    return f"[{experiment.title}](../{name}/{name}.ipynb)"


class Summary:
    """The experiments in `settings["folders"]`, or else the default run's that are up to date."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        folders = settings.get("folders")
        if folders is None:
            jobs = Run({}, project()).experiments
            folders = [job.folder for job in jobs if job.stamp.exists()]
            if missing := [job.name for job in jobs if not job.stamp.exists()]:
                show(f"Left out until `snakemake --cores 8` has run them: {', '.join(missing)}.")
        self.experiments = [Experiment.read(Path(folder)) for folder in folders]

    def _about(self, topic: str) -> list[Experiment]:
        return [each for each in self.experiments if each.notebook in TOPICS[topic]]

    def tally(self) -> None:
        """Show how many claims hold, for each source and for our own additions."""
        rows = []
        for topic in TOPICS:
            claims = [claim for each in self._about(topic) for claim in each.claims]
            for ours, whose in ((False, "the source's claims"), (True, "our additions")):
                if any(counts := _counts(claim for claim in claims if claim.ours == ours)):
                    rows.append((f"{topic}: {whose}", *map(str, counts)))
        show(markdown_table(("", *(f"**{verdict}**" for verdict in VERDICTS)), rows))

    def findings(self, topic: str) -> None:
        """Show each experiment's question and answer, and its headline figures."""
        experiments = self._about(topic)
        for experiment in experiments:
            show(f"**{_link(experiment)}** {experiment.finding}")
            # A notebook that runs for several values gets one picture: that of the last.
            if experiment is [e for e in experiments if e.notebook == experiment.notebook][-1]:
                for name, figure in experiment.figures.items():
                    if figure["headline"]:
                        png = experiment.folder / "figures" / f"{name}.png"
                        show_image(png.read_bytes(), figure["caption"])

    def claims(self) -> None:
        """Show every claim, by experiment."""
        for experiment in self.experiments:
            if experiment.claims:
                counts = zip(VERDICTS, _counts(experiment.claims), strict=True)
                tally = " ".join(
                    f"**{verdict}**&nbsp;{count}" for verdict, count in counts if count
                )
                table = claims_table(experiment.claims)
                show(f"### {_link(experiment)}\n\n{table}", fold=f"{experiment.title} {tally}")

    def assemble(self) -> None:
        """In the workflow, gather what goes into figures/. By hand, do nothing."""
        if orders := Orders.received():
            assemble(self.experiments, Path(orders.folder, "figures"))

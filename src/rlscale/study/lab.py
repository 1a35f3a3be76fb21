"""A notebook's link to the workflow: its settings come in; tables, figures and claims go out."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rlscale.core.checks import one_of
from rlscale.core.runs import progress_bar
from rlscale.study import settings as config
from rlscale.study.claims import Claim, claims_table, judged, write_claims
from rlscale.study.files import project
from rlscale.study.intervals import Interval
from rlscale.study.text import spreadsheet_safe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

T = TypeVar("T")

JOB_VARIABLE = "RLSCALE_JOB"
NOTICE = "notice: "


@dataclass(frozen=True)
class Orders:
    """What the workflow asks of a job. They come by the environment, and never as a parameter,
    so that an executed notebook writes nothing when someone runs it again."""

    folder: str
    share: tuple[int, int] | None = None  # do part i of n of each sweep, and nothing else
    inputs: tuple[str, ...] = ()  # the folders of the jobs that this one follows

    @classmethod
    def received(cls) -> "Orders | None":
        text = os.environ.get(JOB_VARIABLE)
        return cls(**json.loads(text)) if text else None

    def environment(self) -> dict[str, str]:
        return {JOB_VARIABLE: json.dumps(asdict(self))}


def show(markdown: str, **notes: Any) -> None:
    """Display Markdown. The `notes` tell the report how to set it."""
    from IPython.display import Markdown, display

    display(Markdown(markdown), metadata=notes)


def show_image(png: bytes, caption: str) -> None:
    from IPython.display import Image, display

    display(Image(png, retina=True), metadata={"alt": caption})
    show(caption, role="caption")


class Lab:
    """The settings and outputs of the notebook `name`. Outside the workflow it writes nothing.

    `overrides` are laid over the notebook's section of config.yaml; `seed` and `mdp` may be
    among them.
    """

    def __init__(self, name: str, overrides: Mapping[str, Any] | None = None) -> None:
        one_of("the notebook's name", name, config.SECTIONS)
        self.name, self._orders = name, Orders.received()
        values = dict(overrides or {})
        general: dict[str, Any] = {key: values.pop(key) for key in ("seed", "mdp") if key in values}
        root = project()
        if self._orders is None:
            file = config.read(root / "config.yaml", {name: values})
            values = file.get(name, {})
            general = {"seed": file.get("seed"), "mdp": file.get("mdp")} | general
        mdp = str(general.get("mdp") or "examples/queue.csv")
        unused = {"parts": 1, "preset": None, "out": None}
        self.seed = config.checked(config.General, general | unused | {"mdp": mdp}).seed
        self.mdp = root / Path(mdp).expanduser()
        section = config.checked(config.SECTIONS[name], values, name)
        self.settings: Any
        self._suffix, self.settings = next(iter(config.variants(section).items()))
        self._claims: dict[str, Claim] = {}
        self._figures: dict[str, dict[str, Any]] = {}
        self._share = self._orders.share if self._orders else None
        if self._share is None:
            from rlscale.study.theme import use_theme

            use_theme()

    def _path(self, kind: str, name: str, extension: str) -> Path:
        assert self._orders
        path = Path(self._orders.folder, kind, f"{name}{self._suffix}.{extension}")
        path.parent.mkdir(exist_ok=True)
        return path

    def sweep(
        self, name: str, function: Callable[[T], "pd.DataFrame"], items: Iterable[T]
    ) -> "pd.DataFrame":
        """The tables of `function(item)`, one under another. The workflow shares out the items."""
        import pandas as pd

        todo = dict(enumerate(items))
        tables: dict[int, Any] = {}
        if self._share:
            todo = {i: todo[i] for i in list(todo)[self._share[0] :: self._share[1]]}
        if self._orders and self._orders.inputs:
            for folder in self._orders.inputs:
                path = Path(folder, "sweeps", f"{name}{self._suffix}.json")
                if not path.exists():
                    raise ValueError(f"the cell of sweep {name!r} needs the tag `sweep`")
                tables.update(json.loads(path.read_bytes()))
            if tables.keys() != todo.keys():
                raise ValueError(f"the items of sweep {name!r} differ between jobs")
        else:
            with progress_bar(len(todo), name) as bar:
                for i, item in todo.items():
                    # Plain lists pass through JSON exactly, so sharing out changes nothing.
                    columns = function(item).items()
                    tables[i] = [(key, str(data.dtype), data.tolist()) for key, data in columns]
                    bar.update()
        if self._share:
            self._path("sweeps", name, "json").write_text(json.dumps(list(tables.items())), "utf-8")
        frames = [
            pd.DataFrame({key: pd.Series(data, dtype=dtype) for key, dtype, data in tables[i]})
            for i in todo
        ]
        return self.table(name, pd.concat(frames, ignore_index=True) if frames else pd.DataFrame())

    def table(self, name: str, frame: "pd.DataFrame") -> "pd.DataFrame":
        """Save `frame` as CSV, with its index if that holds labels, and return it."""
        if self._orders and not self._share:
            labelled = any(frame.index.names) or frame.index.dtype.kind != "i"
            safe = frame.rename(columns=spreadsheet_safe, index=spreadsheet_safe)
            for column in safe.select_dtypes(exclude=["number", "bool"]):
                safe[column] = safe[column].map(spreadsheet_safe)
            safe.to_csv(self._path("tables", name, "csv"), index=labelled, lineterminator="\n")
        return frame

    def figure(self, figure: "Figure", name: str, caption: str, headline: bool = False) -> None:
        """Show a figure with its caption, and save it. A headline is on the report's first page."""
        from matplotlib import pyplot

        if not re.fullmatch(r"[\w.-]+", name):
            raise ValueError(f"a figure's name is a file's name, so it cannot be {name!r}")
        pyplot.close(figure)
        png = io.BytesIO()
        figure.savefig(png, format="png")
        show_image(png.getvalue(), caption)
        if self._orders:
            self._path("figures", name, "png").write_bytes(png.getvalue())
            figure.set_layout_engine("none")  # laid out already, and doing so is half the cost
            figure.savefig(self._path("figures", name, "pdf"), metadata={"CreationDate": None})
            self._figures[name + self._suffix] = {"caption": caption, "headline": headline}

    def say(self, markdown: str) -> None:
        """Show prose that was generated from results."""
        show(markdown)

    def announce(self, text: str) -> None:
        """Tell whoever is waiting, at once: in the terminal, or under the cell when run by hand."""
        if self._orders:
            print(NOTICE + " ".join(text.split()), file=sys.stderr, flush=True)
        else:
            print(text, flush=True)

    def claim(
        self,
        id: str,
        claim: str,
        source: str,
        estimate: Interval,
        ours: bool = False,
        **test: float,
    ) -> Claim:
        """Record a row of the claims table. Running a cell again replaces its row.

        The test is `at_least=`, `at_most=`, or `within=` of a `target=` that is 0 unless given.
        """
        expected, verdict = judged(estimate, **test)
        id += self._suffix
        if self._orders and id in self._claims:
            raise ValueError(f"two claims have the id {id!r}")
        value, low, high = float(estimate.value), float(estimate.low), float(estimate.high)
        notebook = self.name + self._suffix
        row = Claim(id, claim, source, expected, value, low, high, verdict, notebook, ours)
        self._claims[id] = row
        return row

    def verdicts(self, finding: str) -> None:
        """Show the notebook's finding and claims, and hand them to the summary."""
        show(finding, role="finding")
        if self._claims:
            show(claims_table(self._claims.values()))
        if self._orders:
            folder = Path(self._orders.folder)
            write_claims(self._claims.values(), folder / "claims.csv")
            record = {"finding": finding, "figures": self._figures}
            (folder / "finding.json").write_text(json.dumps(record, indent=1), "utf-8")

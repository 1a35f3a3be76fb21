"""Run one notebook through papermill."""

import json
import pprint
import re
import sys
import tempfile
import threading
import time
from pathlib import Path
from textwrap import indent
from typing import IO, Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from rlscale.study.files import replacing
from rlscale.study.lab import NOTICE, Orders
from rlscale.study.workflow.kernel import Kernel
from rlscale.study.workflow.plan import RECORD, Job, Run

_BANNER = (
    "*This is a read-only copy that the workflow executed. To change the experiment, edit "
    "`notebooks/{}.ipynb` or `config.yaml`. Running this copy writes no result or figure.*"
)
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
QUIET_SECONDS = 20


class NotebookFailed(RuntimeError):
    """A notebook did not reach its end."""


class _Watch(threading.Thread):
    """Logs a notebook's standard error, tells the terminal of long waits, and stops at Ctrl-C."""

    def __init__(self, name: str, kernel: Kernel, log: IO[str], stop: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self.kernel, self.log, self.stop = kernel, log, stop
        self.finished, self.progress, self.began = threading.Event(), "", time.monotonic()

    def write(self, text: str) -> None:
        for line in filter(str.strip, _TERMINAL_CODE.sub("", text).splitlines()):
            if re.search(r"\d%\|", line):
                self.progress = "; " + re.sub(r"\|.*\|", ",", line).strip()
                continue
            print(line, file=self.log)
            if line.startswith(NOTICE):
                print(f"{self.name}: {line.removeprefix(NOTICE)}", file=sys.stderr)

    def flush(self) -> None:
        self.log.flush()

    def run(self) -> None:
        due = QUIET_SECONDS
        while not self.finished.wait(0.2):
            if self.stop.is_set():
                self.kernel.abort()  # it has a session of its own, which Ctrl-C never reaches
            elif time.monotonic() - self.began > due:
                print(f"{self.name}: running for {due} s{self.progress}", file=sys.stderr)
                due, self.progress = due + max(QUIET_SECONDS, due // 5), ""


def _cells_to_run(job: Job) -> Any:
    notebook = nbformat.reads(job.source, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    if job.share:
        tagged = [i for i, c in enumerate(notebook.cells) if "sweep" in c.metadata.get("tags", [])]
        del notebook.cells[tagged[-1] + 1 :]
    return notebook


def _save_for_reading(notebook: Any, job: Job, path: Path) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        if "injected-parameters" in cell.metadata.tags:
            values = pprint.pformat(job.settings, width=88, compact=True, sort_dicts=False)
            cell.source = "# Set by the workflow\nsettings = " + indent(values, 11 * " ").lstrip()
    banner = nbformat.v4.new_markdown_cell(_BANNER.format(job.notebook))
    banner.metadata.tags = ["banner"]
    if notebook.nbformat_minor < 5:
        del banner["id"]
    notebook.cells.insert(0, banner)
    nbformat.write(notebook, path)
    path.chmod(0o444)


def _entitle(notebook: Any, job: Job) -> str:
    """Add the job's variant to the notebook's first heading, and return that."""
    variant = job.variant and f" ({job.variant})"
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (heading := re.match(r"# (.+)", cell.source)):
            cell.source = heading[0] + variant + cell.source[heading.end() :]
            return heading[1] + variant
    return job.notebook + variant


def _papermill(job: Job, kernel: Kernel, watch: _Watch, draft: Path) -> tuple[Any, dict]:
    watch.start()
    try:
        notebook = papermill.execute_notebook(
            _cells_to_run(job),
            draft,
            {"settings": dict(job.settings)},
            kernel_name="python3",
            language="python",
            km=kernel,
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=watch,
            start_timeout=300,
        )
        return notebook, kernel.usage() | {"seconds": round(time.monotonic() - watch.began, 2)}
    finally:
        watch.finished.set()
        kernel.close()


def execute(run: Run, job: Job, threads: int, stop: threading.Event) -> None:
    """Run the job. Its folder is replaced whole, or else left as it was with the cause logged."""
    run.logs.mkdir(parents=True, exist_ok=True)
    # Snakemake deletes a failed job's outputs, so the notebook is executed into the logs.
    log_path, draft = run.logs / f"{job.name}.log", run.logs / f"{job.name}.ipynb"
    with (
        replacing(job.folder, run.scratch) as folder,
        tempfile.TemporaryDirectory(prefix="rlscale", ignore_cleanup_errors=True) as home,
        log_path.open("w", encoding="utf-8") as log,
    ):
        inputs = tuple(str(earlier.folder.resolve()) for earlier in job.after)
        orders = Orders(str(folder.resolve()), job.share, inputs)
        kernel = Kernel(Path(home), threads, orders.environment(), log)
        try:
            notebook, usage = _papermill(job, kernel, _Watch(job.name, kernel, log, stop), draft)
        except papermill.PapermillExecutionError as error:
            print(_TERMINAL_CODE.sub("", str(error)), file=log)
            raise NotebookFailed(f"{error.ename}: {error.evalue} (see {log_path})") from None
        except DeadKernelError:
            cause = "interrupted" if stop.is_set() else "the kernel died, perhaps out of memory"
            print(cause, file=log)
            raise NotebookFailed(f"{job.name}: {cause}") from None
        draft.unlink()
        if run.digest_inputs() != run.inputs_digest:
            raise NotebookFailed(f"the code or the MDP changed while {job.name} ran: run again")
        title = _entitle(notebook, job)
        if not job.share:
            if job.notebook != "summary" and not (folder / "finding.json").exists():
                raise NotebookFailed(f"notebooks/{job.notebook}.ipynb must end with lab.verdicts")
            _save_for_reading(notebook, job, folder / job.executed.name)
        record = {"notebook": job.notebook, "title": title, "usage": usage}
        (folder / RECORD).write_text(json.dumps(record, indent=1), "utf-8")
        (folder / job.stamp.name).touch()
        print(f"finished: {usage}", file=log)

"""What the Snakefile's rules and hooks do."""

import json
import signal
import sys
import threading
from collections.abc import Mapping
from typing import Any

from filelock import FileLock, Timeout

from rlscale.study.files import remove
from rlscale.study.workflow import gallery
from rlscale.study.workflow.plan import Run


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


class Steps(Run):
    """A run as Snakemake drives it. Bad settings end the program with one line."""

    def __init__(self, overrides: Mapping[str, Any], leading: bool) -> None:
        try:
            super().__init__(overrides)
        except (OSError, ValueError) as error:
            sys.exit(f"error: {' '.join(str(error).split())}")
        self._stop, self._importing = threading.Event(), threading.Lock()
        self._lock = FileLock(self.folder / ".lock")
        self.published = self.folder / "figures.stamp"
        self.figures = self.folder / "summary" / "figures"
        self.targets = [job.stamp for job in (*self.pages, self.report)]
        if self.is_main:
            self.targets.append(self.published)
        if leading:
            # A second --config silently drops the first, so say which overrides arrived.
            changes = json.dumps(self.overrides, ensure_ascii=False) if self.overrides else "none"
            _tell(f"Folder: {self.folder}\nOverrides of config.yaml: {changes}")
            if self.report.stamp.exists():
                _tell(f"Report: {self.report.folder / 'index.html'}")
            if self.is_main and gallery.differs(self.figures, self.root / "figures"):
                self.published.unlink(missing_ok=True)  # as after a checkout of figures/

    def start(self) -> None:
        """Take the run's folder. Unlike Snakemake's lock, this one ends with its process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            sys.exit(f"error: another run is writing to {self.folder}")
        remove(self.scratch)

        def interrupt(*_: Any) -> None:
            self._stop.set()
            raise KeyboardInterrupt

        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)

    def execute(self, name: str, threads: int) -> None:
        with self._importing:  # takes a second, which a run with nothing to do need not pay
            from rlscale.study.workflow.runner import execute

        job = next(job for job in self.jobs if job.name == name)
        execute(self, job, threads, self._stop)

    def write_report(self) -> None:
        from rlscale.study.workflow.report import write_report

        write_report(self)

    def publish(self) -> None:
        gallery.publish(self.figures, self.root / "figures")

    def finish(self) -> None:
        remove(self.scratch)
        if self.report.stamp.exists():
            if not self.mdp:
                _tell(f"Figures: {'figures' if self.published.exists() else self.figures}")
            _tell(f"Report: {self.report.folder / 'index.html'}")
        else:
            for job in self.pages:
                if job.stamp.exists():
                    _tell(f"Executed: {job.executed}")

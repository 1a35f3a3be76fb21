"""The real Snakefile and package around tiny stand-in notebooks, in a folder with an odd name."""

import compileall
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from rlscale.study.files import PACKAGE, template

SECTIONS = """
from typing import ClassVar
from rlscale.study.settings.fields import Count, Positive, Section

class Coins(Section):
    runs: Count

class Sums(Section):
    each: ClassVar[str] = "alphas"
    split: ClassVar[bool] = True
    alphas: list[Positive]
    items: Count

SECTIONS = {"coins": Coins, "sums": Sums}
"""
CONFIG = """
seed: 0
parts: 2
preset: null
mdp: null
out: null
coins: {runs: 20}
sums: {alphas: [0.5], items: 5}
own: {start: null, runs: 1, horizon: 10, minutes: 1, delta: 0.05, tolerance: 0}
presets:
  smoke: {coins: {runs: 2}}
"""
SET_UP = """
import os, sys, time
import numpy as np
import pandas as pd
from rlscale import study
lab = study.Lab("{}", settings)
cfg = lab.settings
"""
COINS = """
from rlscale.problems.stand_in import offset
import numba, threadpoolctl
lab.announce("tossing")
print("a warning", file=sys.stderr)
time.sleep(float(os.environ.get("PAUSE", 0)))
assert not os.environ.get("FAIL"), "the coin rolled away"
tosses = np.random.default_rng(lab.seed).random((cfg.runs, 4)) + offset()
lab.table("tosses", pd.DataFrame(tosses))
blas = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
print(sys.executable, numba.config.NUMBA_NUM_THREADS, blas)
fig, ax = study.panels()
study.band(ax, range(4), tosses, "original")
lab.figure(fig, "tosses", "Tosses.", headline=True)
mean = study.mean_interval(tosses.ravel())
lab.claim("fair", "It is fair", "§1", mean, within=0.2, target=0.5)
lab.verdicts(f"The mean is {mean}.")
"""
SWEEP = """
def one(item):
    value = np.random.default_rng([lab.seed, item]).random() ** cfg.alphas[0]
    return pd.DataFrame({"item": item, "value": [value, np.nan], "name": "NA", "odd": item % 2 > 0})
table = lab.sweep("sums", one, range(cfg.items))
"""
OWN = """
import rlscale as rs
names = rs.read_mdp(lab.mdp).states
lab.table("names", pd.DataFrame({"state": names}))
lab.verdicts("States: " + ", ".join(map(study.literal, names)))
"""


class Project:
    def __init__(self, root: Path):
        self.root, self.main = root, root / "results" / "default"

    def lay_out(self):
        package = self.root / "src" / "rlscale"
        shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(template() / "profiles", self.root / "profiles")
        (self.root / "notebooks").mkdir()
        for name in ("Snakefile", "notebooks/summary.ipynb"):
            shutil.copyfile(template() / name, self.root / name)
        for name, text in {"threshold": SECTIONS, "regret": "SECTIONS = {}"}.items():
            (package / "study" / "settings" / f"{name}.py").write_text(text, "utf-8")
        (package / "problems" / "stand_in.py").write_text("def offset(): return 0", "utf-8")
        (self.root / "config.yaml").write_text(CONFIG, "utf-8")
        self.write_notebook("coins", "Is the coin fair?", COINS)
        self.write_notebook("own", "What is in it?", OWN)
        ending = "lab.verdicts(f'The sum is {table.value.sum():.4f}.')"
        self.write_notebook("sums", "What is the sum?", SWEEP, ending)
        by_content = compileall.py_compile.PycInvalidationMode.CHECKED_HASH
        compileall.compile_dir(package, quiet=1, invalidation_mode=by_content)
        return self

    def write_notebook(self, name, title, *cells):
        code = nbformat.v4.new_code_cell
        parameters = code("settings = {}", metadata={"tags": ["parameters"]})
        notebook = nbformat.v4.new_notebook()
        notebook.cells = [
            nbformat.v4.new_markdown_cell(f"# {title}\n\n$n = T^{{1/4}}$"),
            parameters,
        ]
        for cell in (SET_UP.format(name), *cells):
            notebook.cells.append(code(cell, metadata={"tags": ["sweep"] * (cell is SWEEP)}))
        nbformat.write(notebook, self.root / "notebooks" / f"{name}.ipynb")

    def start(self, *arguments, cwd=".", **variables):
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.root / cwd,
            env=os.environ | {"PYTHONPATH": str(self.root / "src"), "PYTHONUTF8": "1"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def python(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=600)[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def snakemake(self, *arguments, **options):
        return self.python("-m", "snakemake", "--cores", "4", *arguments, **options)

    def pending(self, *arguments):
        """The jobs that a run would start."""
        output = self.snakemake("--dry-run", *arguments)
        return {*re.findall(r"^Job \d+: (\S+)", output, re.MULTILINE)} - {"all"}

    def edit(self, name, old, new):
        """Change a file and leave its date as it was."""
        path = self.root / name
        text, before = path.read_text("utf-8"), path.stat()
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def files(self, folder, pattern="*"):
        paths = (self.root / folder).rglob(pattern)
        return {p.relative_to(self.root / folder): p.read_bytes() for p in paths if p.is_file()}


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """A project after one default run, with what that printed. Tests leave it unchanged."""
    project = Project(tmp_path_factory.mktemp("first") / "mes expériences").lay_out()
    project.output = project.snakemake()
    return project


@pytest.fixture
def project(first_run, tmp_path):
    """A copy of the finished project, to change at will."""
    return Project(shutil.copytree(first_run.root, tmp_path / "mes expériences"))

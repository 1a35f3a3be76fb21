"""What someone at the terminal sees, with the real Snakefile and stand-in notebooks."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest

from rlscale.study.files import template

EVERYTHING = {"coins", "sums-0.5-part1", "sums-0.5-part2", "sums-0.5"}
LAST = {"summary", "report", "figures"}


def test_a_run_leaves_tables_figures_claims_and_a_report(first_run):
    assert "Folder: results" in first_run.output and "coins: tossing" in first_run.output
    assert str(Path("results/default/report/index.html")) in first_run.output
    figures = {path.name: data for path, data in first_run.files("figures").items()}
    assert figures.keys() == {"README.md", "claims.csv", "tosses.png", "tosses.pdf"}
    assert b"Tosses." in figures["README.md"] and b"**holds**" in figures["README.md"]
    claim = pd.read_csv(first_run.root / "figures/claims.csv").iloc[0]
    assert claim.measured == pytest.approx(np.random.default_rng(0).random(80).mean(), abs=1e-6)
    sums = pd.read_csv(first_run.main / "sums-0.5/tables/sums-0.5.csv").value[::2]
    assert list(sums) == pytest.approx(
        [np.random.default_rng([0, i]).random() ** 0.5 for i in range(5)]
    )
    usage = pd.read_csv(first_run.main / "usage.tsv", sep="\t", index_col="job")
    assert {*usage.index} == EVERYTHING | {"summary"} and (usage > 0).all(axis=None)


def test_an_executed_notebook_is_clean_read_only_and_names_its_source(first_run):
    path = first_run.main / "coins/coins.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert "notebooks/coins.ipynb" in notebook.cells[0].source
    assert not path.stat().st_mode & 0o222
    streams = [o.text for cell in notebook.cells for o in cell.get("outputs", []) if "text" in o]
    assert streams == [f"{sys.executable} 1 1\n"]  # this interpreter, and one thread for each pool
    assert "a warning" in (first_run.main / "logs/coins.log").read_text("utf-8")


@pytest.mark.parametrize("folder", ["notebooks", "results/default/coins"])
def test_a_notebook_run_by_hand_writes_nothing(project, folder):
    before = project.files(".")
    cells = nbformat.read(project.root / folder / "coins.ipynb", as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    project.python("-B", "-c", code + "\nassert len(tosses) == 20", cwd=folder, MPLBACKEND="agg")
    assert project.files(".") == before


def test_a_second_run_does_nothing(first_run):
    assert "Nothing to be done" in first_run.snakemake()


def test_a_changed_setting_reruns_its_notebook_alone_even_with_no_memory_of_the_last_run(project):
    shutil.rmtree(project.root / ".snakemake")
    project.edit("config.yaml", "runs: 20", "runs: 30")
    assert project.pending() == {"coins"} | LAST
    project.snakemake("coins")
    project.edit("config.yaml", "runs: 30", "runs: 20")
    assert "coins" in project.pending()  # its tables are now those of 30 runs


def test_a_fresh_clone_runs_everything_though_it_has_figures(project):
    shutil.rmtree(project.root / "results")
    assert project.pending() == EVERYTHING | LAST


def test_an_edit_under_src_reruns_the_notebooks_with_the_new_code(project):
    project.edit("src/rlscale/problems/stand_in.py", "return 0", "return 7")
    assert project.pending() == EVERYTHING | LAST
    project.snakemake("coins")
    assert pd.read_csv(project.main / "coins/tables/tosses.csv").min(axis=None) > 7


def test_a_forced_rerun_gives_the_same_bytes_whatever_kernel_is_installed(project, tmp_path):
    (tmp_path / "kernels/python3").mkdir(parents=True)
    impostor = {"argv": ["false"], "display_name": "", "language": "python"}
    (tmp_path / "kernels/python3/kernel.json").write_text(json.dumps(impostor))
    before = project.files("figures")
    shutil.rmtree(project.root / "figures")
    project.snakemake("--forceall", JUPYTER_PATH=str(tmp_path))
    assert project.files("figures") == before


def test_altered_figures_are_restored_and_a_users_own_file_is_kept(project):
    before = project.files("figures")
    (project.root / "figures/README.md").write_text("![old](old.png)")
    for name in ("old.png", "mine.png"):
        (project.root / "figures" / name).touch()
    project.snakemake()
    (project.root / "figures/mine.png").unlink()
    assert project.files("figures") == before


def test_a_side_run_harms_nothing_and_its_tables_do_not_depend_on_the_parts(project, tmp_path):
    before = project.files("results"), project.files("figures")
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    project.snakemake("--cores", "1", "--config", "parts=1", "out=~/à part", **home)
    assert (project.files("results"), project.files("figures")) == before
    assert project.files(tmp_path / "à part", "*.csv") == project.files(project.main, "*.csv")


def test_more_parts_than_items_start_together_and_change_nothing(project):
    project.snakemake("sums", "--cores", "8", "--config", "parts=8", "out=many")
    assert project.files("many/sums-0.5", "*.csv") == project.files(
        project.main / "sums-0.5", "*.csv"
    )


def test_a_failure_leaves_a_traceback_and_the_last_good_results(project):
    before = project.files("figures"), project.files(project.main, "*.csv")
    project.edit("config.yaml", "runs: 20", "runs: 30")
    assert "the coin rolled away" in project.snakemake(FAIL="1", succeeds=False)
    log = (project.main / "logs/coins.log").read_text("utf-8")
    assert "Traceback" in log and "AssertionError: the coin rolled away" in log
    assert (project.files("figures"), project.files(project.main, "*.csv")) == before


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_same_command_resumes_a_run_that_was_stopped(first_run, project, name):
    shutil.rmtree(project.main / "coins")
    process = project.start("-m", "snakemake", "--cores", "1", PAUSE="600")
    assert any("tossing" in line for line in process.stdout)
    kernels = psutil.Process(process.pid).children()
    if name == "SIGINT":
        assert "another run is writing" in project.snakemake(succeeds=False)
    process.send_signal(getattr(signal, name))
    process.communicate(timeout=120)
    assert process.returncode and not list(project.main.glob("coins/*"))
    project.snakemake()
    assert project.files(project.main, "*.csv") == first_run.files(first_run.main, "*.csv")
    assert kernels and not any(k.is_running() and k.status() != "zombie" for k in kernels)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("coins={rusn: 3}", "unknown setting coins.rusn: did you mean coins.runs?"),
        ("mdp=bad.csv", "sum to 1.8"),
    ],
)
def test_bad_input_is_one_line_before_any_job(project, setting, message):
    header = "idstatefrom,idaction,idstateto,probability,reward\n"
    (project.root / "bad.csv").write_text(header + "a,go,a,0.9,0\na,go,b,0.9,0\nb,go,a,1,0\n")
    *_, line = lines = project.snakemake("--config", setting, succeeds=False).splitlines()
    assert len(lines) <= 2 and line.startswith("error: ") and message in line
    assert [path.name for path in (project.root / "results").iterdir()] == ["default"]


def test_a_users_mdp_gets_a_report_of_its_own_where_names_stay_text(project):
    a, b = "<script>x</script> $y$ *z*", "=1+1"
    path = project.root / "ma file {1}; d'attente.csv"
    header = "idstatefrom,idaction,idstateto,probability,reward\n"
    path.write_text(f"{header}{a},go,{b},1,0\n{b},go,{a},1,1\n")
    arguments = "--config", f"mdp={path.name}"
    project.snakemake(*arguments)
    (folder,) = project.root.glob("results/mdp-*")
    page = (folder / "report/index.html").read_text("utf-8")
    assert "&lt;script&gt;x&lt;/script&gt; $y$ *z*" in page and "<script" not in page
    assert "'=1+1" in (folder / "own/tables/names.csv").read_text("utf-8")
    project.edit(path.name, ",1,1", ",1,2")
    assert project.pending(*arguments) == {"own", "report"}


def test_the_docs_experiment_runs(project):
    page = (template() / "docs/extending.md").read_text("utf-8")
    values, types, code = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    project.edit("config.yaml", "presets:", f"{values}presets:")
    project.edit("src/rlscale/study/settings/threshold.py", "Sums}\n", f"Sums}}\n{types}")
    project.write_notebook("greed", "Does exploring pay?", code)
    project.snakemake("greed")
    assert list(pd.read_csv(project.main / "greed/claims.csv").verdict) == ["holds"]

import json

import pytest

from rlscale.study.cli import init
from rlscale.study.workflow.plan import Run


@pytest.fixture
def root(tmp_path):
    init(tmp_path)
    return tmp_path


def test_each_side_run_has_a_folder_of_its_own(root):
    (root / "queue.csv").write_bytes((root / "examples/queue.csv").read_bytes())
    sides = [{"preset": "smoke"}, {"seed": 1}, {"seed": 2}, {"preset": "smoke", "seed": 1}]
    sides += [{"mdp": "queue.csv"}, {"mdp": "examples/queue.csv"}, {"own": {"runs": 3}}]
    runs = [Run(overrides, root) for overrides in [{}, *sides]]
    assert len({run.folder for run in runs}) == len(runs)
    assert [run.is_main for run in runs] == [True] + [False] * len(sides)
    assert runs[1].folder == root / "results/smoke"
    assert Run({"own": {"runs": "3.0"}}, root).folder == runs[-1].folder


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"out": "results/default"}, "belongs to the run with no overrides"),
        ({"out": "figures"}, "belongs to the run with no overrides"),
        ({"out": "config.yaml/x"}, "is not a folder"),
        ({"out": "a{b}"}, "braces"),
        ({"out": "thesis"}, "holds files that the workflow did not write"),
        ({"mdp": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_run_that_would_do_harm_is_refused(root, overrides, message):
    (root / "thesis/report").mkdir(parents=True)
    (root / "thesis/report/chapter.tex").touch()
    with pytest.raises((OSError, ValueError), match=message):
        Run(overrides, root)


def test_a_notebooks_code_counts_as_a_change_and_its_outputs_do_not(root):
    path, before = root / "notebooks/summary.ipynb", Run({}, root).report.stamp
    notebook = json.loads(path.read_bytes())
    notebook["cells"][-1]["execution_count"] = 9
    path.write_text(json.dumps(notebook))
    assert Run({}, root).report.stamp == before
    notebook["cells"][-1]["source"] = "1"
    path.write_text(json.dumps(notebook))
    assert Run({}, root).report.stamp != before

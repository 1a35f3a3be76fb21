import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page):
        names = {"__name__": "__main__"}
        for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            exec(code, names)
        return names

    return run


def test_the_learners_of_the_docs_learn(run_page):
    names = run_page("learners.md")
    mine = names["results"]["mine"]
    assert mine.t[-1] == 10**12 and mine.pseudo_regret[:, -1].max() < 10**6
    assert Path("regret.pdf").read_bytes().startswith(b"%PDF")
    assert len(names["comparison"].differences) == 3
    rate = names["stepped"].pseudo_regret.mean(axis=0) / names["stepped"].t
    assert rate[-1] < rate[:5].mean() / 3


def test_the_smooth_mdp_of_the_docs_is_learned(run_page):
    curves = run_page("smooth.md")["curves"]
    assert curves.regret is None
    assert curves.reward[:, -1].mean() / 10**5 > -0.16  # acting at random gives about −0.3

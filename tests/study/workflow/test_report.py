import json
import re
from importlib.metadata import version
from urllib.parse import unquote

import pytest

from rlscale.study.claims import Claim
from rlscale.study.workflow.gallery import Experiment, assemble
from rlscale.study.workflow.report import prose


def test_every_link_is_to_a_file_on_disk(first_run):
    folder = first_run.main / "report"
    pages = {path.name: path.read_text("utf-8") for path in folder.glob("*.html")}
    assert pages.keys() == {"index.html", "coins.html", "sums-0.5.html", "run.html"}
    for page in pages.values():
        links = {unquote(link) for link in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page)}
        assert links >= pages.keys() and all((folder / link).is_file() for link in links)
    assert 'href="../coins/coins.ipynb"' in pages["coins.html"] and "<msup>" in pages["coins.html"]
    for text in ("The mean is", "The sum is", "Tosses.", "It is fair", "(α = 0.5)", "<img"):
        assert text in pages["index.html"]


def test_the_report_records_how_it_was_made(first_run):
    facts = json.loads((first_run.main / "report/provenance.json").read_bytes())
    assert facts["settings"]["coins"] == {"seed": 0, "runs": 20}
    assert facts["versions"]["numpy"] == version("numpy")
    assert "not under git" in facts["commit"]


@pytest.mark.parametrize("text", ["<img src=x>", r"$\text{<img src=x>}$", r"$\frac{<img src=x>$"])
def test_prose_holds_no_raw_html(text):
    assert "<img" not in prose(text)


def test_two_notebooks_may_not_share_a_claim(tmp_path):
    claims = [Claim("same", "", "", "", 0.0, 0.0, 0.0, "holds", name, False) for name in "ab"]
    experiments = [Experiment(tmp_path, c.notebook, "", "", {}, [c]) for c in claims]
    with pytest.raises(ValueError, match="a and b both have a claim named 'same'"):
        assemble(experiments, tmp_path / "figures")

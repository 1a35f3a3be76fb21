import html

import pytest
from markdown_it import MarkdownIt

from rlscale.study.text import literal, markdown_table, spreadsheet_safe


@pytest.mark.parametrize("name", ["<b>a</b>", "*a*_b_", "a|b", "[a](b)", "`a`", "a\\", "&lt;"])
def test_a_name_stays_text_in_a_table(name):
    page = MarkdownIt("commonmark").enable("table").render(markdown_table(["x"], [[literal(name)]]))
    assert f"<td>{html.escape(name)}</td>" in page


def test_a_spreadsheet_runs_no_name_as_a_formula():
    cells = ["=1+1", " @a", "-a", "+1+1", "-1.5", "idle", -2]
    assert list(map(spreadsheet_safe, cells)) == ["'=1+1", "' @a", "'-a", "'+1+1", *cells[4:]]

"""The shape that every source notebook keeps."""

import nbformat
import pytest

from rlscale.study.files import template


@pytest.mark.parametrize("path", sorted(template().glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_asks_a_question_takes_parameters_and_has_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    title = notebook.cells[0].source.splitlines()[0]
    assert title.startswith("# ") and title.endswith("?")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert "parameters" in code[0].metadata.get("tags", [])
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert notebook.metadata.kernelspec.name == "python3"

"""Text in Markdown and in CSV."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def literal(text: object) -> str:
    """Markdown that shows `text` as it is, on one line. For names that come from a user's file."""
    return re.sub(r"[\\`*_\[\]<>&|$~#!]", lambda m: f"&#{ord(m[0])};", " ".join(str(text).split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.replace("|", r"\|").split()) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def spreadsheet_safe(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or re.fullmatch(r"[+-][\d.]+(e[+-]?\d+)?", cell):
        return cell
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell

"""The report: a page of HTML for each executed notebook, which needs no network and no script."""

import csv
import json
import re
from collections.abc import Collection
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import pygments
import yaml
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer, YamlLexer

from rlscale.study.claims import VERDICTS
from rlscale.study.files import replacing
from rlscale.study.settings import TOPICS
from rlscale.study.workflow.plan import RECORD, Job, Run
from rlscale.study.workflow.provenance import provenance

_HERE = Path(__file__).parent


def _mathml(latex: str, options: dict[str, Any]) -> str:
    try:
        markup = convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter's errors share no base class
        return f"<code>{escape(latex)}</code>"
    markup = markup.replace("<mo>&#x0002F;", '<mo lspace="0" rspace="0">/')  # as TeX sets it
    # The converter copies \text{...} and the sign < unescaped.
    return re.sub(r"<(?!/?(?:m[a-z]+)(?: [a-z]+=\"[^\"<>]*\")* ?/?>)", "&lt;", markup)


# Raw HTML is off, so that names from a user's file stay text.
_MARKDOWN = (
    MarkdownIt("js-default")
    .use(dollarmath_plugin, renderer=_mathml, allow_space=False, double_inline=True)
    .use(anchors_plugin, max_level=3)
)


def prose(markdown: str, inline: bool = False) -> str:
    html = _MARKDOWN.renderInline(markdown) if inline else _MARKDOWN.render(markdown)
    html = re.sub(rf"<(strong|em)>({'|'.join(VERDICTS)})</\1>", r'<b class="\2">\2</b>', html)
    return html.replace("<table>", '<div class="wide"><table>').replace(
        "</table>", "</table></div>"
    )


def _output(output: dict[str, Any]) -> str:
    data = {kind: "".join(value) for kind, value in output.get("data", {}).items()}
    notes = output.get("metadata", {})
    if "image/png" in data:
        return f'<img alt="{escape(notes.get("alt", "Figure"))}" src="{_png(data["image/png"])}">'
    if "text/markdown" in data:
        html = prose(data["text/markdown"])
        if "fold" in notes:
            return f"<details><summary>{prose(notes['fold'], True)}</summary>{html}</details>"
        return f'<div class="{escape(notes["role"])}">{html}</div>' if "role" in notes else html
    if "text/html" in data:
        return f'<div class="wide">{data["text/html"]}</div>'
    return f"<pre>{escape(data.get('text/plain') or ''.join(output.get('text', '')))}</pre>"


def _png(encoded: str) -> str:
    return "data:image/png;base64," + escape(encoded.strip())


def _body(notebook: Path, pages: Collection[str]) -> str:
    blocks = []
    for cell in json.loads(notebook.read_bytes())["cells"]:
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "markdown" and "banner" not in tags:
            blocks.append(prose(source))
        elif cell["cell_type"] == "code":
            code = pygments.highlight(source, PythonLexer(), HtmlFormatter(cssclass="code cell"))
            blocks += [code, *map(_output, cell["outputs"])]

    def to_page(link: re.Match[str]) -> str:
        matches = [name for name in pages if name == link[1] or name.startswith(f"{link[1]}-")]
        return f'href="{matches[0]}.html"' if matches else link[0]

    return re.sub(r'href="(?:\.\./[\w.-]+/)?([\w.-]+)\.ipynb"', to_page, "\n".join(blocks))


def _record(job: Job) -> dict[str, Any]:
    return json.loads((job.folder / RECORD).read_bytes())


def _write_usage(run: Run) -> None:
    rows = [{"job": job.name} | _record(job)["usage"] for job in run.jobs if job.stamp.exists()]
    with (run.folder / "usage.tsv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _pages(run: Run, facts: dict[str, Any]) -> list[dict[str, Any]]:
    names = [job.name for job in run.pages[1:]]
    pages: list[dict[str, Any]] = [
        {
            "file": "index.html" if job is run.pages[0] else f"{job.name}.html",
            "title": _record(job)["title"],
            "topic": next((topic for topic in TOPICS if job.notebook in TOPICS[topic]), ""),
            "body": _body(job.executed, names),
            "notebook": f"../{job.name}/{job.executed.name}",
            "downloads": [
                path.relative_to(run.folder).as_posix()
                for pattern in ("claims.csv", "figures/*.csv", "tables/*", "figures/*.pdf")
                for path in sorted(job.folder.glob(pattern))
            ],
        }
        for job in run.pages
    ]
    listing = yaml.safe_dump(facts, allow_unicode=True, sort_keys=False, default_flow_style=None)
    body = prose("# How was this run made?\n\nThe same as [JSON](provenance.json).")
    body += pygments.highlight(listing, YamlLexer(), HtmlFormatter(cssclass="code"))
    return [*pages, {"file": "run.html", "title": "How was this run made?", "body": body}]


def write_report(run: Run) -> None:
    facts = provenance(run)
    pages = _pages(run, facts)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True)
    environment.filters["prose"] = lambda text: prose(text, inline=True)
    layout = environment.get_template("report.html")
    colours = HtmlFormatter(style="xcode").get_style_defs(".code")
    with replacing(run.report.folder, run.scratch) as folder:
        for page in pages:
            html = layout.render(page=page, pages=pages, facts=facts, colours=colours)
            (folder / page["file"]).write_text(html, "utf-8")
        (folder / "provenance.json").write_text(json.dumps(facts, indent=1), "utf-8")
        (folder / RECORD).write_text("{}", "utf-8")
        _write_usage(run)
        (folder / run.report.stamp.name).touch()

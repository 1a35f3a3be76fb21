"""Where the workflow's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def template() -> Path:
    """The Snakefile's folder as shipped: inside an installed wheel, or else the checkout."""
    packed = PACKAGE / "template"
    return packed if packed.is_dir() else PACKAGE.parents[1]


def project() -> Path:
    """The nearest folder at or above the current one that holds the workflow, or the template."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "config.yaml").is_file() and (folder / "Snakefile").is_file():
            return folder
    return template()

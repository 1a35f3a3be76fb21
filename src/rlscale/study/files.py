"""Where the workflow's files are, and how to write so that a crash leaves nothing half done."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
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


def remove(folder: Path) -> None:
    for notebook in folder.rglob("*.ipynb"):
        notebook.chmod(0o644)  # Windows does not delete read-only files
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(folder: Path, scratch: Path) -> Iterator[Path]:
    """An empty folder in `scratch`, which takes the place of `folder` if the block succeeds."""
    attempt = scratch / uuid.uuid4().hex
    (attempt / "new").mkdir(parents=True)
    try:
        yield attempt / "new"
        folder.mkdir(parents=True, exist_ok=True)
        folder.rename(attempt / "old")
        (attempt / "new").rename(folder)
    finally:
        remove(attempt)


def copy_whole(source: Path, target: Path) -> None:
    partial = target.with_name(f".{target.name}.partial")
    shutil.copyfile(source, partial)
    partial.replace(target)

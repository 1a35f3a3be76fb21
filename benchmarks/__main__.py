"""Run groups of benchmarks and print their results as Markdown tables."""

import argparse
import os
import platform
import sys
import traceback
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import markdown


def main() -> int:
    groups = {}
    for path in sorted(Path(__file__).parent.glob("*_cases.py")):
        groups |= import_module(f"benchmarks.{path.stem}").GROUPS
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"by default all: {', '.join(groups)}")
    parser.add_argument("--skip", nargs="+", default=[], metavar="GROUP")
    chosen = parser.parse_args()
    if unknown := {*chosen.groups, *chosen.skip} - {*groups}:
        parser.error(f"no group {', '.join(unknown)}; choose from {', '.join(groups)}")

    import_module("scipy.linalg")  # its thread pool can only be limited once it is loaded
    threadpool_limits(1)
    rows, failed = [], []
    for name in chosen.groups or groups:
        if name in chosen.skip:
            continue
        try:
            for row in groups[name]():
                print(f"{name}: {', '.join(row.cells.values())}", file=sys.stderr)
                rows.append(row)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    machine = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}; Python {platform.python_version()}, {packages}.\n{markdown(rows)}")
    if failed:
        print(f"\nThese groups failed, so rows are missing: {', '.join(failed)}.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())

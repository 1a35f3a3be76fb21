"""Measuring tools. A group of cases is a generator of the rows that these functions return."""

import math
import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Call = Callable[[], Any]


class Row(NamedTuple):
    table: str
    cells: dict[str, str]


def race(*calls: Call, clock: Callable[[], float] = time.process_time) -> list[float]:
    """Each call's least time. They take turns, so that a busy machine slows them alike.

    The first round, which may compile, is not counted.
    """
    best = [math.inf] * len(calls)
    for call in calls:
        call()
    begun = time.perf_counter()
    for done in range(1, 21):
        for i, call in enumerate(calls):
            before = clock()
            call()
            best[i] = min(best[i], clock() - before)
        if time.perf_counter() - begun > (0.3 if done >= 3 else 3) * len(calls):
            break
    return best


def peak_bytes(call: Call) -> int:
    """The most memory that a call holds at once in Python objects and arrays."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def agree(what: str, ours: ArrayLike, theirs: ArrayLike, *, slack: float = 0.0) -> None:
    """Stop unless two sets of runs have one mean, within 4 standard errors plus `slack`."""
    a, b = np.ravel(ours), np.ravel(theirs)
    error = math.sqrt(sum(x.var(ddof=1) / x.size for x in (a, b) if x.size > 1))
    if not abs(a.mean() - b.mean()) <= 4 * error + slack:
        raise AssertionError(f"{what}: ours is {a.mean():g}, the peer's is {b.mean():g}")


def timing(name: str, size: str, call: Call) -> Row:
    return Row("Calls", {"Call": name, "Input": size, "CPU time": duration(*race(call))})


def target(
    work: str,
    value: float,
    unit: str,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    detail: str = "",
) -> Row:
    """A measured value beside its target, which is `at_least` or `at_most`."""
    if at_least is not None:
        wanted, met = f"≥ {figure(at_least)}", value >= at_least
    elif at_most is not None:
        wanted, met = f"≤ {figure(at_most)}", value <= at_most
    else:
        raise TypeError("target needs at_least or at_most")
    cells = {"Work": work, "Measured": f"{figure(value)} {unit}", "Target": wanted}
    return Row("Targets", cells | {"Met": "yes" if met else "**no**", "Detail": detail})


def growth(name: str, change: str, small: Call, large: Call, *, work: float = 10) -> Row:
    """How time and memory grow from one call to another that has `work` times as much to do."""
    seconds, memory = race(small, large), [peak_bytes(small), peak_bytes(large)]
    cells = {"Call": name, "Change": change, "Work": f"{figure(work)} ×"}
    cells["Time"] = f"{figure(seconds[1] / seconds[0])} ×, to {duration(seconds[1])}"
    cells["Memory"] = f"{figure(memory[1] / memory[0])} ×, to {figure(memory[1] / 2**20)} MiB"
    return Row("Growth", cells)


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1e3)} ms"


def markdown(rows: Iterable[Row]) -> str:
    tables: dict[str, list[dict[str, str]]] = {"Targets": []}
    for row in rows:
        tables.setdefault(row.table, []).append(row.cells)
    lines = []
    for title, table in tables.items():
        if table:
            lines += ["", f"## {title}", "", _line(table[0]), "|" + "---|" * len(table[0])]
            lines += [_line(cells.values()) for cells in table]
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"

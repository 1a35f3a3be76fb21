"""Independent runs on all cores, with a progress bar and a prompt stop at Ctrl-C."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numba
from tqdm import tqdm

from rlscale.core.checks import whole

T = TypeVar("T")


def core_count(cores: int | None) -> int:
    """The cores to use: all that this process may, unless NUMBA_NUM_THREADS or `cores` says."""
    return numba.config.NUMBA_NUM_THREADS if cores is None else whole("cores", cores)


def progress_bar(total: float, label: str) -> tqdm:
    """A bar that appears only once a call has taken two seconds."""
    layout = "{l_bar}{bar}| {elapsed}, about {remaining} to go"
    return tqdm(total=total, desc=label, delay=2, leave=False, bar_format=layout)


def in_threads(
    task: Callable[[T], Iterator[float]],
    items: Sequence[T],
    *,
    total: float,
    label: str,
    cores: int | None = None,
) -> None:
    """Run `task` on each item. A task yields the work done after each short kernel call."""
    stop = threading.Event()
    threads = min(core_count(cores), len(items))

    def drain(item: T) -> None:
        for done in task(item):
            bar.update(done)
            if stop.is_set():
                return

    with progress_bar(total, label) as bar:
        if threads <= 1:
            for item in items:
                drain(item)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            for future in [pool.submit(drain, item) for item in items]:
                while not wait([future], timeout=0.2).done:  # Windows cannot interrupt a bare wait
                    pass
                future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

import _thread
import time

import pytest

from rlscale.core.runs import in_threads


@pytest.mark.parametrize("cores", [1, 3])
def test_every_item_is_done_once(cores):
    done = []

    def task(item):
        yield 0.5
        done.append(item)

    in_threads(task, range(7), total=7, label="", cores=cores)
    assert sorted(done) == list(range(7))


@pytest.mark.parametrize("cores", [1, 3])
def test_ctrl_c_stops_tasks_that_would_go_on(cores):
    finished = []

    def task(item):
        for step in range(3000):
            if (item, step) == (0, 5):
                _thread.interrupt_main()
            time.sleep(0.01)
            yield 1
        finished.append(item)

    with pytest.raises(KeyboardInterrupt):
        in_threads(task, range(6), total=1, label="", cores=cores)
    assert not finished


def test_a_tasks_error_reaches_the_caller():
    def task(item):
        yield 1 / item

    with pytest.raises(ZeroDivisionError):
        in_threads(task, [2, 1, 0], total=3, label="", cores=2)

import math

import numpy as np
import pytest

from rlscale.core.checks import number, one_of, whole


def test_whole_numbers_may_be_written_as_floats():
    assert [whole("n", x) for x in (1e6, np.int32(3), 2**60 + 1)] == [10**6, 3, 2**60 + 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: whole("runs", 2.5), ValueError, "runs must be a whole number, not 2.5"),
        (lambda: whole("runs", 0), ValueError, "runs must be at least 1, not 0"),
        (lambda: whole("runs", True), TypeError, "runs must be a number, not True"),
        (lambda: number("c", "2"), TypeError, "c must be a number, not '2'"),
        (lambda: number("c", math.nan), ValueError, "c must be finite"),
        (lambda: number("delta", 0, 0, 1, strict=True), ValueError, "delta must be above 0"),
        (lambda: number("delta", 2, 0, 1), ValueError, "delta must be at most 1, not 2"),
        (lambda: one_of("rule", "c", "ab"), ValueError, "rule must be one of 'a', 'b', not 'c'"),
    ],
)
def test_errors_name_the_argument_and_the_value(call, error, message):
    with pytest.raises(error, match=message):
        call()

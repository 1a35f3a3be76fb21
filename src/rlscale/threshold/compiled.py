"""Two ways into a kernel: our own code is inlined, and a user's rule is called by its address.

The second keeps the kernels cached, whatever the rule.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rlscale.core.jit import F

_SIGNATURE = types.float64(types.float64, types.CPointer(types.float64), types.int64)


def inlined(function: F) -> F:
    """A subroutine that allocates nothing. Calls and reference counts would stop vectorisation."""
    options: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(F, numba.njit(function, **options))


@cache  # also keeps the machine code alive
def _compile(function: Callable[..., float]) -> Any:
    try:
        rule = numba.njit(getattr(function, "py_func", function), boundscheck=True)

        def guarded(G: float, memory: Any, size: int) -> float:
            try:
                return rule(G, numba.carray(memory, size))
            except Exception:  # an exception cannot cross a C call; callers refuse the NaN
                return math.nan

        return numba.cfunc(_SIGNATURE)(guarded)
    except (numba.core.errors.NumbaError, TypeError) as error:
        raise TypeError(
            f"Numba cannot compile {function!r} as a rule: it must take (G, memory), return a "
            "number, and use only arithmetic, math and NumPy"
        ) from error


def address_of(function: Callable[..., float]) -> int:
    return _compile(function).address


def _call_rule(_: Any, address: Any, G: Any, memory: Any) -> Any:
    """In a kernel: call the rule at `address` on a contiguous memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(memory)(context, builder, values[2])
        arguments = [values[1], array.data, array.nitems]
        shape = ir.FunctionType(ir.DoubleType(), [value.type for value in arguments])
        return builder.call(builder.inttoptr(values[0], shape.as_pointer()), arguments)

    return types.float64(types.int64, types.float64, memory), generate


call_rule: Any = intrinsic(_call_rule)

"""Ctrl-C in and around compiled code."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

# Numba calls these to pass a Generator in and arrays out, and crashes if they raise.
_UNSAFE_MODULES = ("ctypes", "numba.core.serialize")


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Put Ctrl-C off for a moment if it comes on the way into or out of a kernel."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        if frame is None or frame.f_globals.get("__name__") not in _UNSAFE_MODULES:
            raise KeyboardInterrupt
        threading.Timer(0.005, _thread.interrupt_main).start()

    ours_to_handle = threading.current_thread() is threading.main_thread()
    if not ours_to_handle or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def heed_interrupts() -> None:
    """Let Ctrl-C stop a kernel that cannot be cut into short calls. Plain Python needs no help."""


@intrinsic
def _check_signals(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        check = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals"
        )
        held = python.gil_ensure()
        raised = builder.call(check, [])
        python.gil_release(held)
        with builder.if_then(cgutils.is_not_null(builder, raised), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return numba.void(), emit


@overload(heed_interrupts)
def _heed_interrupts_compiled() -> Any:
    return lambda: _check_signals()  # type: ignore[call-arg]

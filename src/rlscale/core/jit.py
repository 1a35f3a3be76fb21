"""Numba compilation, with a disk cache that can be neither stale nor corrupted."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])
_config: Any = numba.config


def _cache_folder() -> Path:
    # Numba watches only a kernel's own file, and would miss an edit to a function that it calls.
    package = Path(__file__).parents[1]
    sources = sorted(path for path in package.glob("*/*.py") if path.parent.name != "study")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return Path(_config.CACHE_DIR or user_cache_path("rlscale")) / digest[:16]


_CACHE = _cache_folder()


def subroutine(function: F) -> F:
    """Compile a function that kernels call. It is cached as a part of them."""
    return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher: Any = subroutine(function)
    if _config.DISABLE_JIT:
        return function
    users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(_CACHE)
    try:
        dispatcher.enable_caching()
    finally:
        _config.CACHE_DIR = users_folder
    compile_or_load = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Processes that write one index at once corrupt it. Waiting also saves compiling twice.
        _CACHE.mkdir(parents=True, exist_ok=True)
        with global_compiler_lock, FileLock(_CACHE / f"{function.__name__}.lock"):
            return compile_or_load(signature)

    dispatcher.compile = compile_alone
    return cast(F, dispatcher)

"""Numba's disk cache can give wrong numbers silently. Each test shows that ours does not."""

import os
import shutil
import subprocess
import sys

import pytest

from rlscale.study.files import PACKAGE

CALLEE = """
from rlscale.core.jit import subroutine

@subroutine
def factor():
    return 2
"""
CALLER = """
from rlscale.core.jit import kernel
from rlscale.layer.callee import factor

@kernel
def scaled(x):
    return factor() * x
"""
CALL = """
from rlscale.layer.caller import scaled
print(scaled(10), sum(scaled.stats.cache_hits.values()))
"""
# Numba reads the index, picks the next free number, and writes. The pause widens that window, so
# that without a lock the processes would all pick the same file.
COMPILE_TOGETHER = """
import pathlib, sys, time
import numba.core.caching, numpy as np
from rlscale.layer.caller import scaled
numba.njit(lambda: 0)()
cache = numba.core.caching.IndexDataCacheFile
save = cache._save_index
cache._save_index = lambda *arguments: (time.sleep(1), save(*arguments))
pathlib.Path(sys.argv[1] + ".ready").touch()
while len(list(pathlib.Path().glob("*.ready"))) < 3:
    time.sleep(0.01)
scaled(np.ones(1, sys.argv[1])[0])
"""
LOAD_ALL = """
import numpy as np
from rlscale.layer.caller import scaled
print(scaled(np.int64(3)), scaled(np.float64(1.25)), scaled(np.complex128(1j)))
print(sum(scaled.stats.cache_hits.values()))
"""


@pytest.fixture
def python(tmp_path):
    """Start Python beside a package that has our core, and a kernel that calls another file."""
    package = tmp_path / "rlscale"
    shutil.copytree(PACKAGE / "core", package / "core")
    (package / "layer").mkdir()
    for name, text in {"__init__": "", "layer/callee": CALLEE, "layer/caller": CALLER}.items():
        (package / f"{name}.py").write_text(text)
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}

    def start(code, *arguments):
        command = [sys.executable, "-B", "-c", code, *arguments]
        return subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | variables, stdout=subprocess.PIPE, text=True
        )

    return start


def words(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return output.split()


def test_the_cache_is_used_until_a_function_in_another_file_changes(python, tmp_path):
    assert words(python(CALL)) == ["20", "0"]
    assert words(python(CALL)) == ["20", "1"]
    (tmp_path / "rlscale/layer/callee.py").write_text(CALLEE.replace("2", "3"))
    assert words(python(CALL)) == ["30", "0"]


def test_processes_that_compile_different_signatures_at_once_keep_them_apart(python):
    for process in [python(COMPILE_TOGETHER, kind) for kind in ("i8", "f8", "c16")]:
        words(process)
    assert words(python(LOAD_ALL)) == ["6", "2.5", "2j", "3"]


def test_every_kernel_lives_where_the_cache_looks_for_edits():
    compiling = [path for path in PACKAGE.rglob("*.py") if "core.jit" in path.read_text("utf-8")]
    assert compiling
    for path in compiling:
        assert path.parent.parent == PACKAGE and path.parent.name != "study", path

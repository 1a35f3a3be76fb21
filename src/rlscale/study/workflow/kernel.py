"""A job's Jupyter kernel: this interpreter, on private sockets, with the job's threads."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

# Importing and compiling make many lasting objects, which the collector would keep rescanning,
# and no debugger can attach to a job.
_LAUNCH = (
    "import gc, sys; gc.set_threshold(100_000); sys.modules['debugpy'] = None; "
    "from ipykernel.kernelapp import launch_new_instance; launch_new_instance()"
)
_BLAS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_LONGEST_SOCKET_PATH = 100


class Kernel(AsyncKernelManager):
    """Manages one kernel, whose private files go in `home` and whose own output goes to `log`."""

    def __init__(self, home: Path, threads: int, variables: Mapping[str, str], log: IO) -> None:
        # A kernel that is installed under the name python3 may belong to another environment.
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.connection_file = str(home / "kernel.json")
        sockets = str(home / "ipc")
        if os.name == "posix" and len(os.fsencode(sockets)) < _LONGEST_SOCKET_PATH:
            self.transport, self.ip = "ipc", sockets  # kernels that start together race for ports
        environment = {
            **os.environ,
            **dict.fromkeys(_BLAS, "1"),  # BLAS rounds differently on different numbers of threads
            "NUMBA_NUM_THREADS": str(threads),
            "IPYTHONDIR": str(home),  # without the user's start-up files
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "PYTHONHASHSEED": "0",
            **variables,
        }
        self._launch = {"env": environment, "stdout": log, "stderr": log}
        self._clients: list[Any] = []

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        options = ["-f", self.connection_file, "--HistoryManager.enabled=False"]
        return [sys.executable, "-P", "-c", _LAUNCH, *options]

    def start_kernel(self, **options: Any) -> Any:
        return super().start_kernel(**options | self._launch)

    def client(self, **options: Any) -> Any:
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def abort(self) -> None:
        """Kill the kernel, from any thread."""
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self) -> None:
        for client in self._clients:
            client.stop_channels()
        if self.has_kernel:
            run_sync(self.shutdown_kernel)(now=True)

    def _processes(self) -> list[psutil.Process]:
        """The kernel and whatever it has started."""
        pid = getattr(self.provisioner, "pid", None)
        if pid is None:
            return []
        try:
            kernel = psutil.Process(pid)
            return [kernel, *kernel.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def usage(self) -> dict[str, float]:
        """CPU seconds and peak memory so far."""
        processes = self._processes()
        return {
            "cpu_seconds": round(sum(sum(process.cpu_times()[:4]) for process in processes), 2),
            "peak_mib": round(sum(map(_peak_bytes, processes)) / 2**20),
        }


def _peak_bytes(process: psutil.Process) -> int:
    status = Path(f"/proc/{process.pid}/status")
    if status.exists() and (peak := re.search(rb"VmHWM:\s*(\d+) kB", status.read_bytes())):
        return int(peak[1]) * 1024
    memory = process.memory_info()
    return getattr(memory, "peak_wset", memory.rss)  # macOS tells only the present size

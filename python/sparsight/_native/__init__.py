"""Loads the build of the C++ core that suits this CPU, and decides how many threads it gets."""

import importlib
import importlib.util
import numbers
import os
from contextvars import ContextVar
from functools import cache
from types import ModuleType


def instruction_sets() -> list[str]:
    """The installed builds of the core that this CPU can run, fastest first."""
    supported = importlib.import_module(f"{__name__}._probe").supported_instruction_sets()
    return [name for name in supported if importlib.util.find_spec(f"{__name__}._core_{name}")]


def _load_core() -> ModuleType:
    usable = instruction_sets()
    if not usable:
        raise ImportError("sparsight was built for no instruction set that this CPU has")
    name = os.environ.get("SPARSIGHT_ISA") or usable[0]
    if name not in usable:
        raise ImportError(
            f"SPARSIGHT_ISA is {name!r}, but this CPU and install offer only: {', '.join(usable)}"
        )
    return importlib.import_module(f"{__name__}._core_{name}")


core = _load_core()

_MOST_THREADS = 1024
# Lowered by code that already runs a task on each core.
thread_cap = ContextVar("thread_cap", default=_MOST_THREADS)


@cache
def _cpu_quota() -> int:
    import joblib  # unlike OpenMP, it sees a container's CPU quota; slow to import

    return joblib.cpu_count()


def thread_count(n_threads: int | None = None) -> int:
    """Check an ``n_threads`` argument; ``None`` and -1 mean OpenMP's limit in the CPU quota."""
    if n_threads is None or (isinstance(n_threads, (int, numbers.Integral)) and n_threads == -1):
        return min(core.default_thread_count(), _cpu_quota(), thread_cap.get())
    if not isinstance(n_threads, (int, numbers.Integral)) or not 1 <= n_threads <= _MOST_THREADS:
        raise ValueError(
            f"n_threads must be None, -1 or an integer from 1 to {_MOST_THREADS}, got {n_threads!r}"
        )
    return min(int(n_threads), thread_cap.get())

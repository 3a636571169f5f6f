"""What a task must arrange when other tasks run beside it in one process."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from sparsight._context import setting
from sparsight._native import thread_cap
from sparsight._threads import WhileAnyRuns, one_blas_thread, pools

_heard: ContextVar[list[Warning] | None] = ContextVar("heard", default=None)


def _limiting_torch() -> AbstractContextManager:
    """threadpoolctl misses the MKL within torch. Enter this first, to restore torch's own count."""
    if sys.modules.get("torch") is None:
        return nullcontext()
    from sparsight.backbones.threads import thread_limit

    return thread_limit(1)


@contextmanager
def _routing_warnings() -> Iterator[None]:
    show = warnings.showwarning

    def route(message: Any, *details: Any) -> None:
        if (heard := _heard.get()) is None:
            show(message, *details)
        else:
            heard.append(message)

    with warnings.catch_warnings():
        warnings.showwarning = route  # type: ignore[assignment]
        yield


_routed_warnings = WhileAnyRuns(_routing_warnings)


@contextmanager
def one_thread() -> Iterator[None]:
    """Dask already runs a task on each core, so a task starts no threads of its own."""
    with (
        _limiting_torch(),
        one_blas_thread,
        pools("openmp").limit(limits=1),
        setting(thread_cap, 1),
    ):
        yield


@contextmanager
def own_warnings() -> Iterator[list[Warning]]:
    """Collects this thread's warnings, which would otherwise end in a worker's log."""
    heard: list[Warning] = []
    with _routed_warnings, setting(_heard, heard):
        yield heard

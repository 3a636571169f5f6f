"""What a task must arrange when other tasks run beside it in one process."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from sparsight._context import setting
from sparsight._native import thread_cap

_heard: ContextVar[list[Warning] | None] = ContextVar("heard", default=None)


class _WhileAnyRuns:
    """Holds a setting of the whole process from the first task's start to the last one's end.

    If each task saved and restored it, one would restore what another had set.
    """

    def __init__(self, hold: Callable[[], AbstractContextManager]):
        self._hold, self._held = hold, ExitStack()
        self._lock, self._count = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._count == 0:
                self._held.enter_context(self._hold())
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._count -= 1
            if self._count == 0:
                self._held.close()


@cache
def _pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@contextmanager
def _limiting_blas() -> Iterator[None]:
    """Tasks on different threads enter and leave this, but threadpoolctl obeys only one thread."""
    limit = ExitStack()
    with ThreadPoolExecutor(1) as keeper:
        keeper.submit(lambda: limit.enter_context(_pools("blas").limit(limits=1))).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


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


_serial_blas = _WhileAnyRuns(_limiting_blas)
_routed_warnings = _WhileAnyRuns(_routing_warnings)


@contextmanager
def one_thread() -> Iterator[None]:
    """Dask already runs a task on each core, so a task starts no threads of its own."""
    with _limiting_torch(), _serial_blas, _pools("openmp").limit(limits=1), setting(thread_cap, 1):
        yield


@contextmanager
def own_warnings() -> Iterator[list[Warning]]:
    """Collects this thread's warnings, which would otherwise end in a worker's log."""
    heard: list[Warning] = []
    with _routed_warnings, setting(_heard, heard):
        yield heard

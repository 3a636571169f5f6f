"""Settings of the whole process that several threads may want at once."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class WhileAnyRuns:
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
def pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@contextmanager
def _limiting_blas() -> Iterator[None]:
    """Tasks on different threads enter and leave this, but threadpoolctl obeys only one thread."""
    limit = ExitStack()
    with ThreadPoolExecutor(1) as keeper:
        keeper.submit(lambda: limit.enter_context(pools("blas").limit(limits=1))).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


#: BLAS's idle threads spin, and slow the core's where many small calls to the two alternate.
one_blas_thread = WhileAnyRuns(_limiting_blas)

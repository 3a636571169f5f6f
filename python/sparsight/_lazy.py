"""A value that is worked out on first use."""

import threading
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """Threads that ask together wait for one computation. It can be pickled if its function can."""

    def __init__(self, compute: Callable[[], Value] | None):
        self._compute = compute
        self._value: Any = None
        self._lock = threading.Lock()

    @classmethod
    def of(cls, value: Value) -> Self:
        """One that is known already."""
        lazy = cls(None)
        lazy._value = value
        return lazy

    def get(self) -> Value:
        with self._lock:
            if self._compute is not None:
                self._value, self._compute = self._compute(), None
            return self._value

    def __getstate__(self) -> tuple[Any, Any]:
        with self._lock:
            return self._compute, self._value

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        self._compute, self._value = state
        self._lock = threading.Lock()

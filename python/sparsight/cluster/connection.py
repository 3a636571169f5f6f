"""Streaming work through a cluster, in order and in bounded memory."""

import asyncio
import os
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from distributed import (
    Client,
    Future,
    KilledWorker,
    Scheduler,
    SchedulerPlugin,
    Security,
    get_worker,
)
from distributed.client import FutureCancelledError
from distributed.comm import connect

from sparsight.cluster.parcel import Parcel
from sparsight.cluster.threads import own_warnings
from sparsight.datasets.queries import Query
from sparsight.io.headers import UNSAID, Ground
from sparsight.recognizer import Recognizer
from sparsight.recognizer.streaming import BATCH_FILES, Answer, answer_files

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 5
# For each thread of the cluster: enough that none waits while a slow batch holds up the order.
_TASKS_AHEAD = 3


class Cluster:
    """A connection to a Dask scheduler. Use it in a ``with`` statement.

    Parameters
    ----------
    scheduler : str or distributed.Client
        An address such as "tcp://10.0.0.5:8786", or a client, which is left open.
    """

    def __init__(self, scheduler: str | Client):
        self._own = ExitStack()
        if not isinstance(scheduler, Client):
            _require_answer(scheduler)
            scheduler = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._own.callback(scheduler.close)
        self.client = scheduler

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._own.close()

    def answers(
        self, model: Recognizer, files: Iterable[Query], ground: Ground = UNSAID
    ) -> Generator[list[Answer], None, None]:
        """Yield the answers for files in batches, in order. The workers read the files."""
        remaining = iter(files)
        batches = iter(lambda: list(islice(remaining, BATCH_FILES)), [])
        return self.map(partial(_answer, model, ground, Path.cwd()), batches)

    def map(
        self, function: Callable[[Any], Result], items: Iterable[Any]
    ) -> Generator[Result, None, None]:
        """Like the built-in map. `function` goes once to each worker, also to those that join."""
        pending: deque[Future] = deque()
        window = 1
        with self._installed(Parcel(function)) as name:
            try:
                for count, item in enumerate(items):
                    if count % window == 0:
                        window = self._window(warn=count == 0)
                    # Wrapped, or Dask would search a list or tuple for tasks.
                    pending.append(
                        self.client.submit(partial(_run, name, item), key=f"{name}-{count}")
                    )
                    while len(pending) >= window:
                        yield self._await(pending.popleft())
                while pending:
                    yield self._await(pending.popleft())
            finally:
                pending.clear()

    def _await(self, future: Future) -> Any:
        """Workers may yet come back, so their loss is no error."""
        has_warned = False
        while True:
            with suppress(TimeoutError, FutureCancelledError):
                future.exception(_PATIENCE_SECONDS)
            if future.done():
                return _result(future)
            if not has_warned and not self.client.nthreads():
                warnings.warn("the cluster has no workers left; waiting for one", stacklevel=3)
                has_warned = True

    def _window(self, warn: bool) -> int:
        n_threads = sum(self.client.nthreads().values())
        if warn and n_threads == 0:
            warnings.warn("the cluster has no workers yet; waiting for one", stacklevel=3)
        return _TASKS_AHEAD * max(n_threads, 1)

    @contextmanager
    def _installed(self, parcel: Parcel) -> Iterator[str]:
        """As a plugin: Dask may drop, copy again or lose for good what is scattered."""
        name = f"sparsight-{uuid.uuid4().hex}"
        self.client.register_plugin(_Sweeper(self.client.id, name), name)
        try:
            try:
                self.client.register_plugin(parcel, name)
            except OSError:  # A worker died just then.
                self.client.register_plugin(parcel, name)
            yield name
        finally:
            if self.client.status == "running":
                with suppress(OSError, ValueError):
                    self.client.unregister_worker_plugin(name)
                with suppress(OSError):
                    self.client.unregister_scheduler_plugin(name)


class _Sweeper(SchedulerPlugin):
    """Takes the model off the cluster if its client is killed."""

    def __init__(self, client: str, parcel: str):
        self._client, self._parcel = client, parcel

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self._parcel)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self._parcel)


def _require_answer(address: str) -> None:
    """Dask's client would wait for ever at a port where some other program listens."""

    async def greet() -> None:
        greeting = connect(address, **Security().get_connection_args("client"))
        await (await asyncio.wait_for(greeting, _CONNECT_SECONDS)).close()

    try:
        # In a notebook, this thread already runs an event loop.
        with ThreadPoolExecutor(1) as other:
            other.submit(asyncio.run, greet()).result()
    except (OSError, ValueError) as error:
        why = str(error) or f"nothing answered within {_CONNECT_SECONDS} seconds"
        raise ConnectionError(f"no Dask scheduler at {address}: {why}") from None


def _run(name: str, item: Any) -> tuple[Any, list[Warning]]:
    parcel: Any = get_worker().plugins[name]
    with own_warnings() as heard:
        return parcel(item), heard


def _result(future: Future) -> Any:
    try:
        result, heard = future.result()
    except KilledWorker:
        raise ChildProcessError(
            "one batch has killed several workers in turn; they may have too little memory"
        ) from None
    except FutureCancelledError as error:
        raise ConnectionError(f"the cluster gave up the work: {error.reason}") from None
    for warning in heard:
        warnings.warn(warning, stacklevel=3)
    return result


def _answer(model: Recognizer, ground: Ground, home: Path, queries: list[Query]) -> list[Answer]:
    """A worker has another working folder, but the answers keep the names that were given."""
    names = [os.fspath(query[0] if isinstance(query, tuple) else query) for query in queries]
    placed = [query if isinstance(query, tuple) else home / query for query in queries]
    return [
        own._replace(path=name, error=own.error and own.error.replace(own.path, name))
        for name, own in zip(names, answer_files(model, placed, ground), strict=True)
    ]

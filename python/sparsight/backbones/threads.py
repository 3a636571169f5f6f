"""Limits torch's threads for the calling thread alone."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

_IMPORTING_PROCESS = os.getpid()
# Held while the count for new threads is disturbed, so that no limit is based on it.
_setting = threading.Lock()


@contextmanager
def thread_limit(n_threads: int) -> Iterator[None]:
    """Run this thread's torch operations on at most this many threads."""
    if os.getpid() != _IMPORTING_PROCESS:
        # torch's OpenMP threads do not survive a fork, and a child would wait for them for ever.
        torch.set_num_threads(1)
        yield
        return
    with _setting:
        before = torch.get_num_threads()
    if before <= n_threads:
        yield
        return
    _set_own_count(n_threads)
    try:
        yield
    finally:
        _set_own_count(before)


def _set_own_count(n_threads: int) -> None:
    """torch.set_num_threads also sets the count that new threads start with; undo that part.

    Only a new thread can read that count, or write it without changing the caller's.
    """
    with _setting, ThreadPoolExecutor(1) as new_thread:
        for_new_threads = new_thread.submit(torch.get_num_threads).result()
        torch.set_num_threads(n_threads)
        new_thread.submit(torch.set_num_threads, for_new_threads).result()

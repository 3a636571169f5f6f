"""Recognises torch's ways of running out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from sparsight._text import abridged

# Only a GPU's caching allocator raises torch.OutOfMemoryError. The CPU's allocator, C++ itself,
# Apple's GPUs, the CUDA driver, cuBLAS and cuDNN raise a RuntimeError that says one of these.
_SIGNS = ("DefaultCPUAllocator", "bad_alloc", "bad allocation", "out of memory", "ALLOC_FAILED")


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS)


@contextmanager
def raising_memory_error(task: str, device: torch.device) -> Iterator[None]:
    """Turn any failure to allocate into a MemoryError that names the task."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            f"device {device} has too little memory for {task}; use a smaller size=, a smaller "
            f"backbone or another device=: {abridged(error)}"
        ) from error

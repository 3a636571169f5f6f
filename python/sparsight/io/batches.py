"""Reading many image files, on threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from statistics import median_low
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np

from sparsight._memory import require_memory
from sparsight._native import thread_count
from sparsight.io.bands import Bands, Picked, check_bands
from sparsight.io.images import Source, name_of, read_reduced

Progress: TypeAlias = Callable[[int], object]
OnError: TypeAlias = Callable[[Any, Exception], object]
Outcome: TypeAlias = np.ndarray | Exception

# The first file of each run decides how the others are read.
_RUN_FILES = 256
# On smaller images, threads lose more in handing over the GIL than they gain; PNG is slower.
_THREADED_BYTES, _PNG_EFFORT = 80_000, 6
# A thread is given about so many bytes of pixels at a time, in at most so many files.
_TASK_BYTES, _TASK_FILES = 2 << 20, 16
# Before more than a few files are read, some are tried, to tell the memory that all will take.
_FEW_FILES = 100
_TRIAL_FILES = 5
# In case the trial files were not typical, memory is checked again after each of these.
_RESERVE_BYTES = 128 << 20
_ADVICE = "use fewer or smaller images"


class Read(NamedTuple):
    source: Any
    outcome: Outcome
    full_size: tuple[int, int] | None = None  # if the image was reduced


@overload
def read_images(
    paths: Sequence[Source],
    *,
    bands: Bands = None,
    side: int | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: None = None,
) -> list[np.ndarray]: ...
@overload
def read_images(
    paths: Sequence[Source],
    *,
    bands: Bands = None,
    side: int | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None,
) -> list[np.ndarray | None]: ...
def read_images(
    paths: Sequence[Source],
    *,
    bands: Bands = None,
    side: int | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> list[Any]:
    """`read_image` for many files, on threads. `progress` is told each further count of files.

    A file is broken if it cannot be read or decoded, is too large, or holds no data. The first such
    file raises an error that names it. With `on_error`, each is instead reported as
    ``on_error(path, exception)``, in order and on the calling thread, and its image is None.
    """
    images: list[np.ndarray | None] = []
    with closing(read_to_keep(paths, bands, side, n_threads, progress)) as reads:
        for path, outcome, _ in reads:
            if isinstance(outcome, np.ndarray):
                images.append(outcome)
            elif on_error is None:
                raise outcome
            else:
                on_error(path, outcome)
                images.append(None)
    return images


def read_to_keep(
    paths: Sequence[Source],
    bands: Bands,
    side: int | None,
    n_threads: int | None,
    progress: Progress | None,
) -> Generator[Read, None, None]:
    """`stream_images` for a caller that will hold them all, if memory allows that."""
    work, taken = f"reading {len(paths):,} images", 0
    if len(paths) > _FEW_FILES:
        require_memory(_estimate(paths, check_bands(bands), side), work, _ADVICE)
    with closing(stream_images(paths, bands, side, n_threads)) as reads:
        for count, read in enumerate(reads, 1):
            taken += getattr(read.outcome, "nbytes", 0)
            if taken > _RESERVE_BYTES and count < len(paths):
                require_memory(taken, f"the next part of {work}", _ADVICE)
                taken = 0
            if progress:
                progress(1)
            yield read


def stream_images(
    paths: Iterable[Source], bands: Bands, side: int | None, n_threads: int | None
) -> Generator[Read, None, None]:
    """Yield files in order, each with its image or its error. Each thread reads a few ahead."""
    read = partial(_attempt, check_bands(bands), side)
    n_threads, remaining = thread_count(n_threads), iter(paths)
    with ThreadPoolExecutor(n_threads) as pool:
        for path in remaining:
            yield (first := read(path))
            others = islice(remaining, _RUN_FILES - 1)
            n_bytes = _TASK_BYTES if first.full_size else getattr(first.outcome, "nbytes", 0)
            effort = _PNG_EFFORT if name_of(path).lower().endswith(".png") else 1
            if n_threads == 1 or effort * n_bytes <= _THREADED_BYTES:
                yield from map(read, others)
            else:
                count = min(max(_TASK_BYTES // n_bytes, 1), _TASK_FILES)
                yield from _prefetched(pool, n_threads, read, others, count)


def stack_if_alike(images: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """One array if the images have one shape and type, and otherwise the list."""
    if len({(image.shape, image.dtype) for image in images}) != 1:
        return images
    require_memory(len(images) * images[0].nbytes, f"stacking {len(images):,} images", _ADVICE)
    return np.array(images)


def _prefetched(
    pool: Executor, depth: int, read: Callable[[Source], Read], paths: Iterator[Source], count: int
) -> Iterator[Read]:
    """`count` files make a task, and `depth` tasks are under way beyond the one awaited."""
    parts = iter(lambda: list(islice(paths, count)), [])
    tasks = (pool.submit(list, map(read, part)) for part in parts)
    pending = deque(islice(tasks, depth))
    while pending:
        pending.extend(islice(tasks, 1))
        yield from pending.popleft().result()


def _estimate(paths: Sequence[Source], bands: Picked, side: int | None) -> int:
    """The bytes that the images will take, judged by a few files from all over the list."""
    some = (paths[i] for i in range(0, len(paths), len(paths) // _TRIAL_FILES + 1))
    outcomes = (_attempt(bands, side, path).outcome for path in some if not hasattr(path, "read"))
    forms = [(each.nbytes, each.shape) for each in outcomes if isinstance(each, np.ndarray)]
    copies = 2 if len(set(forms)) == 1 else 1  # Images of one size will be stacked.
    return copies * len(paths) * median_low(forms)[0] if forms else 0


def _attempt(bands: Picked, side: int | None, path: Source) -> Read:
    try:
        return Read(path, *read_reduced(path, bands, side))
    except (ValueError, OSError, MemoryError) as error:
        # A caller may keep many errors, and their frames would keep the files' contents.
        error.__cause__ = error.__context__ = None
        return Read(path, error.with_traceback(None))

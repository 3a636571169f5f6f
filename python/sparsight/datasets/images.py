"""Image files as arrays."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from statistics import median_low
from typing import Any, TypeAlias, overload

import numpy as np

from sparsight._files import file_size
from sparsight._memory import require_memory
from sparsight._native import thread_count
from sparsight._text import abridged
from sparsight.datasets.decoders import decoder_for
from sparsight.datasets.phoenix import is_phoenix, read_phoenix

PathLike: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int], object]
OnError: TypeAlias = Callable[[Any, Exception], object]
Outcome: TypeAlias = np.ndarray | Exception
Part: TypeAlias = list[tuple[PathLike, Outcome]]

_READABLE = "jpg jpeg jfif png pgm ppm pbm pnm bmp gif tif tiff webp jp2 npy nitf ntf"
# These are listed so that they draw an error rather than go missing.
_UNREADABLE = "avif heic heif"
SUFFIXES = frozenset(f".{name}" for name in f"{_READABLE} {_UNREADABLE}".split())

MAX_FILE_BYTES = 1 << 32

# A larger file is read only once its start shows it to be an image.
_FIRST_BYTES = 1 << 20
_PART_FILES = 32
_PART_SECONDS = 5e-3
_TIMED_PARTS = 4
# On files that take less time than this, threads lose more in handing over the GIL than they gain.
_THREADED_SECONDS = 150e-6
_FIRST_STINT = 4  # parts for each thread
# Before more than a few files are read, some are tried, to tell the memory that all will take.
_FEW_FILES = 100
_TRIAL_FILES = 5
# In case the trial files were not typical, memory is checked again after each of these.
_RESERVE_BYTES = 128 << 20
_ADVICE = "use fewer or smaller images"


def read_image(path: PathLike) -> np.ndarray:
    """Read an image file as an upright array of shape (h, w), or (h, w, 3) if it has colour.

    Levels keep the file's type, such as uint8, uint16 or floating point. Alpha is dropped, and a
    file whose three channels are equal is grey. Complex values and Phoenix chips give magnitudes.
    """
    size = file_size(path, MAX_FILE_BYTES)
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the read)
        content = file.read(min(size, _FIRST_BYTES))
        if (decode := decoder_for(content)) is None:
            if is_phoenix(content):
                return read_phoenix(path).magnitude
            kind = "not an image in a format that sparsight reads" if content else "empty"
            raise ValueError(f"{path} is {kind}")
        if len(content) < size:
            require_memory(size, f"reading {path}")
            file.seek(0)
            content = file.read()
    try:
        return _grey_or_colour(decode(content))
    except MemoryError as error:
        raise MemoryError(f"{path}: {error}") from None
    except Exception as error:  # Decoders answer damaged files with many kinds of exception.
        raise ValueError(f"{path} cannot be decoded: {abridged(error)}") from error


@overload
def read_images(
    paths: Sequence[PathLike],
    *,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: None = None,
) -> list[np.ndarray]: ...
@overload
def read_images(
    paths: Sequence[PathLike],
    *,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None,
) -> list[np.ndarray | None]: ...
def read_images(
    paths: Sequence[PathLike],
    *,
    n_threads: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> list[Any]:
    """`read_image` for many files, on threads. `progress` is told each further count of files.

    A file is broken if it cannot be read or decoded, is too large, or holds NaN or infinity. The
    first such file raises an error that names it. With `on_error`, each is instead reported as
    ``on_error(path, exception)``, in order and on the calling thread, and its image is None.
    """
    work = f"reading {len(paths):,} images"
    if len(paths) > _FEW_FILES:
        require_memory(_estimate(paths), work, _ADVICE)
    images: list[np.ndarray | None] = []
    taken = 0
    with closing(stream_images(paths, n_threads=n_threads)) as parts:
        for part in parts:
            for path, outcome in part:
                if isinstance(outcome, np.ndarray):
                    images.append(outcome)
                    taken += outcome.nbytes
                elif on_error is None:
                    raise outcome
                else:
                    on_error(path, outcome)
                    images.append(None)
            if taken > _RESERVE_BYTES and len(images) < len(paths):
                require_memory(taken, f"the next part of {work}", _ADVICE)
                taken = 0
            if progress:
                progress(len(part))
    return images


def stream_images(
    paths: Iterable[PathLike], *, n_threads: int | None = None
) -> Generator[Part, None, None]:
    """Yield files in order, a few at a time, each with its image or the error that it drew.

    Only a few milliseconds' work, or one large file, is read ahead on each thread.
    """
    n_threads, remaining = thread_count(n_threads), iter(paths)
    recent: deque[float] = deque(maxlen=_TIMED_PARTS)  # seconds a file

    def next_paths() -> list[PathLike]:
        count = int(_PART_SECONDS / max(recent[-1], 1e-6)) if len(recent) == _TIMED_PARTS else 1
        return list(islice(remaining, min(max(count, 1), _PART_FILES)))

    def read(some: list[PathLike]) -> Part:
        start = time.perf_counter()
        part = [(path, _attempt(path)) for path in some]
        recent.append((time.perf_counter() - start) / len(some))
        return part

    # Only a read on this thread shows what a file costs, since threads slow one another. So they
    # work in stints, which double while the files stay slow.
    parts, stint = iter(next_paths, []), 0
    with ThreadPoolExecutor(n_threads) as pool:
        for some in parts:
            yield read(some)
            slow = n_threads > 1 and len(recent) > 1 and min(recent) > _THREADED_SECONDS
            stint = max(2 * stint, _FIRST_STINT * n_threads) if slow else 0
            tasks = (pool.submit(read, more) for more in islice(parts, stint))
            pending = deque(islice(tasks, n_threads))
            while pending:
                pending.extend(islice(tasks, 1))
                yield pending.popleft().result()


def require_finite(image: np.ndarray, name: object) -> np.ndarray:
    """The image, unless it holds NaN or infinity."""
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        row, column = np.argwhere(~np.isfinite(image))[0][:2]
        raise ValueError(f"{name} holds NaN or infinity, first at row {row}, column {column}")
    return image


def stack_if_alike(images: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """One array if the images have one shape and type, and otherwise the list."""
    if len({(image.shape, image.dtype) for image in images}) != 1:
        return images
    require_memory(len(images) * images[0].nbytes, f"stacking {len(images):,} images", _ADVICE)
    return np.array(images)


def _estimate(paths: Sequence[PathLike]) -> int:
    """The bytes that the images will take, judged by a few files from all over the list."""
    outcomes = (_attempt(paths[i]) for i in range(0, len(paths), len(paths) // _TRIAL_FILES + 1))
    forms = [(each.nbytes, each.shape) for each in outcomes if isinstance(each, np.ndarray)]
    copies = 2 if len(set(forms)) == 1 else 1  # Images of one size will be stacked.
    return copies * len(paths) * median_low(forms)[0] if forms else 0


def _attempt(path: PathLike) -> Outcome:
    try:
        return require_finite(read_image(path), path)
    except (ValueError, OSError, MemoryError) as error:
        # A caller may keep many errors, and their frames would keep the files' contents.
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)


def _grey_or_colour(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype.kind == "c":
        pixels = np.abs(pixels)
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels = _without_alpha(pixels[..., :-1], pixels[..., -1])
    if pixels.ndim == 3 and (pixels.shape[2] == 1 or _is_grey(pixels)):
        pixels = pixels[..., 0]
    if pixels.dtype.isnative and pixels.flags.carray:
        return pixels
    return np.array(pixels, pixels.dtype.newbyteorder("="), order="C")


def _without_alpha(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """A drawing in one ink on a clear ground is all in its alpha. Dark ink is shown on white."""
    ink = colours[0, 0]
    if alpha.dtype.kind != "u" or alpha.min() == alpha.max() or (colours != ink).any():
        return colours
    return ~alpha if ink.mean() < np.iinfo(alpha.dtype).max / 2 else alpha


def _is_grey(pixels: np.ndarray) -> bool:
    # One row settles it for most colour images.
    return all(
        np.array_equal(part[..., 0], part[..., channel])
        for part in (pixels[len(pixels) // 2], pixels)
        for channel in (1, 2)
    )

"""Reading only what is a file, and writing so that a failure loses nothing."""

import errno
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def file_size(path: str | os.PathLike[str], limit: float = float("inf")) -> int:
    """The size of a file that is safe to open: a pipe might block, and a device never end."""
    status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is a pipe or device, not a file")
    if status.st_size > limit:
        raise ValueError(f"{path} has {status.st_size:,} bytes, over the limit of {limit:,}")
    return status.st_size


def stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file is written; None if there is no such file."""
    status = path.stat() if path.exists() else None
    return status and (status.st_size, status.st_mtime_ns)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block ends well."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        # Some writers replace the draft with a file of their own, which only its owner may read.
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        # A full disk names no file, and the draft's name would mean nothing to the user.
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):  # It is gone, or could not be made.
            draft.unlink()

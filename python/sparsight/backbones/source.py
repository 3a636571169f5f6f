"""Where a backbone's weights are."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A checkpoint on this machine: the user's own file, or a download in a cache."""

    path: str
    downloaded: bool = False
    revision: str | None = None
    # The modification time and size of a user's file, so that a changed file is another source.
    version: tuple[int, int] | None = None


def weights_path(weights: str | os.PathLike[str]) -> str:
    """The path of a weights file in a form that holds in any working folder."""
    return str(Path(weights).expanduser().absolute())


def own_file(weights: str | os.PathLike[str]) -> Source:
    """The user's weights file, which must exist."""
    path = Path(weights_path(weights))
    if not path.is_file():
        raise FileNotFoundError(f"there is no weights file at {weights}")
    status = path.stat()
    return Source(str(path), version=(status.st_mtime_ns, status.st_size))

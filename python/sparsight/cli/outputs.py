"""Where commands write. Without --force, only an earlier output of the same kind is replaced."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TextIO

from typer import Option

from sparsight._files import replacing
from sparsight._text import printable

Force = Annotated[
    bool, Option("--force", help="Replace a file even if it is not an earlier output.")
]

#: In the metadata of each picture that a command draws.
DRAWN_BY = "Drawn by sparsight"
_END_BYTES = 1 << 12


@dataclass(frozen=True)
class Kind:
    """A kind of output, and how to know a file of it."""

    name: str  # as in "it is not a sparsight model"
    recognises: Callable[[Path], bool]
    is_text: bool = False  # and so is written through `text_output`


def text_kind(name: str, start: str) -> Kind:
    """Text files that all start alike, as with a table's header."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(start)) == start.encode()

    return Kind(name, recognises, is_text=True)


def _is_model(path: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    from sparsight.model.files.container import FORMAT

    try:
        with safe_open(path, "numpy") as file:
            return (file.metadata() or {}).get("format") == FORMAT
    except SafetensorError:
        return False


def _is_drawn(path: Path) -> bool:
    """PNG and SVG have their metadata at the start, and PDF at the end."""
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(0, path.stat().st_size - _END_BYTES))
        return DRAWN_BY.encode() in start + file.read()


MODEL = Kind("a sparsight model", _is_model)
PICTURE = Kind("a picture that sparsight drew", _is_drawn)


def require_writable(
    path: Path, kind: Kind, inputs: Iterable[Path | None] = (), *, force: bool = False
) -> None:
    """Fail before the work rather than after it."""
    if kind.is_text and _is_stream(path):
        return
    if path.is_dir():
        raise IsADirectoryError(f"cannot write to {path}: it is a folder")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"cannot write to {path}: {nearest} is not a folder")
    if not os.access(path if path.exists() else nearest, os.W_OK):
        raise PermissionError(f"cannot write to {path}: no permission")
    if force or not path.is_file():
        return
    advice = "choose another place, or replace it with --force"
    if any(own and own.is_file() and path.samefile(own) for own in inputs):
        raise FileExistsError(f"cannot write to {path}: it is one of the inputs; {advice}")
    if path.stat().st_size and not kind.recognises(path):
        raise FileExistsError(f"cannot write to {path}: it is not {kind.name}; {advice}")


class ReportFolder:
    """The folder for a report, which is checked at once and again when its files are known."""

    def __init__(self, folder: Path, inputs: Iterable[Path | None] = (), *, force: bool = False):
        from sparsight.report.folder import USUAL_FILES

        self._folder, self._inputs, self._force = folder, list(inputs), force
        self._require_writable(USUAL_FILES)

    def write(self, save: Callable[[Path], Path]) -> Path:
        """`save` writes a report into a folder. Returns the page's path."""
        from sparsight.report.folder import read_report, replace_report

        with TemporaryDirectory() as scratch:
            files = read_report(save(Path(scratch)).parent)
        self._require_writable(files)
        return replace_report(self._folder, files)

    def _require_writable(self, names: Iterable[str]) -> None:
        from sparsight.report.folder import read_report

        earlier = [self._folder / name for name in read_report(self._folder)]
        kind = Kind("part of a report, as sparsight wrote it", earlier.__contains__)
        for path in (*(self._folder / name for name in names), *earlier):
            require_writable(path, kind, self._inputs, force=self._force)


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """UTF-8 text, by default to standard output. A file is replaced only if the block ends well."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
    elif _is_stream(path):
        with path.open("a", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream


def is_file_output(path: Path | None) -> bool:
    """Whether `text_output` makes a file of its own for this path."""
    return path is not None and not _is_stream(path)


def announce(path: Path | None, what: str) -> None:
    """Say what `text_output` wrote, unless those words would end up among it."""
    if is_file_output(path):
        print(f"Wrote {printable(path)}: {what}")


def _is_stream(path: Path) -> bool:
    """Whether it names what the shell has opened, perhaps to append to."""
    name = path.as_posix()
    return name in ("/dev/stdout", "/dev/stderr") or name.startswith(("/dev/fd/", "/proc/self/fd/"))

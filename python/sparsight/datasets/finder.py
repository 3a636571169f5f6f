"""Finding the files that a table's cells name, though they were typed on another machine."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from sparsight.datasets.names import composed, folded
from sparsight.datasets.walk import Folder, walk

_FOREIGN = re.compile(r"/|~|\.\./|\w+:/")
# Label Studio serves local files by a query, and puts a random prefix on those that are uploaded.
_SERVED = re.compile(r".*/data/local-files/?\?d=/?([^&]+).*")
_UPLOADED = re.compile(r"(?:.*/)?upload/(?:\d+/)?([0-9a-f]{8}-([^/?]+))")
# What Django leaves out of an uploaded file's name.
_UNSAFE = re.compile(r"[^-\w.]")


class Finder:
    """Looks among the images under `root`, which are listed only if a plain path fails."""

    def __init__(self, root: Path, folders: list[Folder] | None = None):
        self._root, self._folders = root, folders

    def exact(self, base: Path, cell: str) -> list[Path]:
        """The file at that path from the table's folder, or from the one above."""
        name = cell.replace("\\", "/")
        names = [name] if name.isascii() else [name, composed(name), normalize("NFD", name)]
        for name in names:
            if os.path.isfile(file := base / name):  # noqa: PTH113 (a long cell is no error here)
                return [file]
        above = base.parent if base.name else base / ".."
        return [above / n for n in names if "/" in n and os.path.isfile(above / n)][:1]  # noqa: PTH113

    def loose(self, base: Path, cell: str) -> list[Path]:
        """Failing that: files whose paths end alike, in any case and with or without a suffix."""
        if served := _SERVED.fullmatch(cell):
            cell = "/" + unquote(served[1])
        elif uploaded := _UPLOADED.fullmatch(cell):
            stored, original = map(unquote, uploaded.groups())
            return self.ending(stored) or self._by_upload_name.get(_upload_name(original), [])
        elif cell.startswith(("http://", "https://", "file://")):
            cell = unquote(cell.partition("?")[0])
        return self.exact(base, cell) or self.ending(cell)

    def ending(self, cell: str) -> list[Path]:
        """The files whose paths end in the cell, or with which a path from elsewhere ends."""
        text = folded(cell).replace("\\", "/")
        parts = tuple(part for part in text.split("/") if part not in ("", ".", ".."))
        if found := self._by_ending.get(parts):
            return found
        foreign = _FOREIGN.match(text)
        for start in range(1, len(parts)):
            whole = ("", *parts[start:])
            if whole in self._by_ending and (foreign or parts[start - 1] == self._root_name):
                return self._by_ending[whole]
        return []

    @cached_property
    def _root_name(self) -> str:
        return folded(self._root.resolve().name)

    @cached_property
    def _listed(self) -> list[Folder]:
        return list(walk(self._root)) if self._folders is None else self._folders

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        """An ending that starts with "" is a whole path from the root."""
        index = defaultdict(list)
        for folder in self._listed:
            parts = ("", *map(folded, folder.parts))
            above = [parts[start:] for start in range(len(parts) + 1)]
            for file in folder.images:
                name = folded(file.name)
                for spelling in {name, name.rpartition(".")[0] or name}:
                    for ending in above:
                        index[*ending, spelling].append(file)
        return index

    @cached_property
    def _by_upload_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for folder in self._listed:
            for file in folder.images:
                index[_upload_name(file.name)].append(file)
        return index


def _upload_name(name: str) -> str:
    return _UNSAFE.sub("", folded(name).replace(" ", "_"))

"""The variables in NumPy and MATLAB files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._memory import require_memory
from sparsight.datasets.listing import ARRAY_SUFFIXES
from sparsight.datasets.tables import read_text
from sparsight.io.matlab import read_matlab


@dataclass(frozen=True, eq=False)
class Variable:
    """A dense or sparse array, a list of arrays, or the reason why it was not read."""

    file: Path
    key: str  # empty if the file holds nothing else
    value: Any

    @property
    def name(self) -> str:
        return self.key or self.file.stem

    @property
    def from_matlab(self) -> bool:
        return self.file.suffix.lower() == ".mat"

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"{self.name} ({self.value})"
        shape = (len(self.value),) if isinstance(self.value, list) else self.value.shape
        return f"{self.name} ({'x'.join(map(str, shape))})"


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES and not path.is_dir()


def read_variables(path: Path) -> list[Variable]:
    """Nothing is unpickled. A file of any other kind is taken for labels, one on each line."""
    if not is_array_file(path):
        lines = [line.strip() for line in read_text(path).strip().splitlines()]
        if path.suffix.lower() == ".csv" and all(re.search("[,;\t]", line) for line in lines):
            return [Variable(path, "", "several columns; save the labels alone, one on each line")]
        return [Variable(path, "", np.array(lines))]
    require_memory(path.stat().st_size, f"reading {path}")
    with path.open("rb") as file:
        try:
            values = (
                read_matlab(file).items() if path.suffix.lower() == ".mat" else _read_numpy(file)
            )
            return [Variable(path, key, value) for key, value in sorted(values)]
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # The readers answer damaged files with many kinds of exception.
            raise ValueError(f"{path} cannot be read: {error}") from error


def _read_numpy(file: Any) -> Iterator[tuple[str, Any]]:
    magic = file.read(6)
    file.seek(0)
    if not magic.startswith((b"PK", np.lib.format.MAGIC_PREFIX)):
        raise ValueError("it is not a NumPy file")
    content = np.load(file, allow_pickle=False)
    if isinstance(content, np.ndarray):
        yield "", content
        return
    require_memory(
        sum(member.file_size for member in content.zip.infolist()), f"reading {file.name}"
    )
    for key in content.files:
        try:
            yield key, np.asarray(content[key])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            yield (
                key,
                "pickled objects, which are never read; save it with astype(str) or as numbers",
            )

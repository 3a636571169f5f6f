"""Putting each image in the folder of its label, never over another file."""

import filecmp
import re
import shutil
import zlib
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from sparsight._files import replacing
from sparsight._paths import absolute

if TYPE_CHECKING:
    from sparsight.recognizer.streaming import Answer

# What some system forbids in a name, or takes for a path, a hidden file or a device.
_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE
)
_LONGEST_NAME = 200  # in bytes


class Sorter:
    """Copies or links files into `folder`. One that is there already is not put there twice."""

    def __init__(self, folder: Path, sources: list[Path], link: bool):
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"cannot sort into {folder}: it is not a folder")
        for source in sources:
            if folder.resolve().is_relative_to(source.resolve()):
                raise ValueError(
                    f"cannot sort into {folder}: it is within {source}, whose images would then "
                    "be read twice"
                )
        self._folder, self._link = folder, link
        self._placed: set[Path] = set()

    @property
    def n_sorted(self) -> int:
        return len(self._placed)

    def sort(self, answers: list["Answer"]) -> list["Answer"]:
        """Place the images that have a label, and pass all on."""
        for answer in answers:
            if answer.error is None:
                self._place(Path(answer.path), answer.label)
        return answers

    def _place(self, file: Path, label: object) -> None:
        if not file.is_file():
            raise ValueError(f"cannot sort {file}: it is not a file of its own")
        folder = self._folder / folder_name(str(label))
        folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            target = folder / (file.name if number == 1 else f"{file.stem}-{number}{file.suffix}")
            if target in self._placed:
                continue
            if not target.exists() and not target.is_symlink():
                self._put(file, target)
            elif not (target.is_file() and filecmp.cmp(file, target, shallow=False)):
                continue
            self._placed.add(target)
            return

    def _put(self, file: Path, target: Path) -> None:
        if self._link:
            target.symlink_to(absolute(file))
            return
        with replacing(target) as draft:  # so that an interruption leaves no half of an image
            shutil.copyfile(file, draft)


def folder_name(label: str) -> str:
    """The label if it is safe as a name. Otherwise a checksum keeps it apart from others."""
    safe = _UNSAFE.sub("_", label).encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")
    if safe and safe == label:
        return label
    return f"{safe.replace('?', '_')}-{zlib.crc32(label.encode(errors='backslashreplace')):08x}"

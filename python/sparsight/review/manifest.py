"""A review's answers, in a CSV manifest that `fit` reads."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sparsight._files import replacing, stamp
from sparsight._paths import absolute, is_under
from sparsight._text import spreadsheet_text
from sparsight.datasets import Entry
from sparsight.datasets.columns import named_label_columns
from sparsight.datasets.finder import Finder
from sparsight.datasets.manifests import read_rows
from sparsight.datasets.tables import is_table, read_table
from sparsight.review.pool import Item

LABELLED, BACKGROUND, SKIPPED = STATUSES = "labelled", "background", "skipped"
_WAITING = "waiting"
_SIDES = "xmin", "ymin", "xmax", "ymax"


@dataclass(frozen=True)
class Answer:
    """Only an image that is labelled has a label. `notes` are any columns that the user added."""

    status: str
    label: str = ""
    notes: Mapping[str, str] = field(default_factory=dict, compare=False)


class Manifest:
    """Answers in the order that they were given. A change is on the disk before it is made here.

    `fit` takes the rest of a scene for background, so its other `boxes` are listed as waiting.
    """

    def __init__(self, path: Path, boxes: Sequence[Item] = ()):
        self.path, self._stamp = path, stamp(path)
        answers, waiting = _read(path) if _has_rows(path) else ({}, [])
        if any(bool(item.box) != bool(boxes) for item in answers):
            kinds = "whole images, not boxes" if boxes else "boxes, not whole images"
            raise ValueError(f"{path} has answers for {kinds}; name another file with --out")
        self.answers: Mapping[Item, Answer] = answers
        self._boxes = sorted({*boxes, *waiting})
        self._is_as_written = False  # A spreadsheet may have saved it with other delimiters.

    def add(self, answers: Mapping[Item, Answer]) -> None:
        """Of images that have no answer yet."""
        if self._boxes or not self._is_as_written:
            self._rewrite({**self.answers, **answers})
            return
        self._require_unchanged()
        rows = self._text(answers, _noted(self.answers.values())).encode()
        with self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                if file.write(rows) < len(rows):
                    raise OSError(f"there is no room to write {self.path}")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)  # Half a row might read as another label.
                raise
            finally:
                self._stamp = stamp(self.path)
        self.answers = {**self.answers, **answers}

    def withdraw(self, items: Iterable[Item]) -> None:
        gone = set(items)
        self._rewrite({item: own for item, own in self.answers.items() if item not in gone})

    def _rewrite(self, answers: Mapping[Item, Answer]) -> None:
        self._require_unchanged()
        scenes = {item.path for item in answers}
        waiting = [item for item in self._boxes if item.path in scenes and item not in answers]
        rows = {**answers, **dict.fromkeys(waiting, Answer(_WAITING))}
        with replacing(self.path) as draft:
            draft.write_bytes(self._text(rows, _noted(answers.values()), True).encode())
        self.answers, self._stamp, self._is_as_written = answers, stamp(self.path), True

    def _require_unchanged(self) -> None:
        if stamp(self.path) != self._stamp:
            raise OSError(f"another program has changed {self.path}; start the review again")

    def _text(self, answers: Mapping[Item, Answer], notes: list[str], header: bool = False) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if header:
            sides = _SIDES if self._boxes else ()
            writer.writerow(["path", *sides, "label", "status", *map(spreadsheet_text, notes)])
        for item, answer in answers.items():
            cells = answer.label, answer.status, *(answer.notes.get(name, "") for name in notes)
            writer.writerow([self._name(item.path), *item.sides, *map(spreadsheet_text, cells)])
        return text.getvalue()

    def _name(self, path: str) -> str:
        """From the manifest's folder if that holds it, and never the start of a formula."""
        folder = absolute(self.path.parent)
        if not is_under(path, folder):
            return path
        name = Path(path).relative_to(folder).as_posix()
        return name if name[0].isalnum() else f"./{name}"


def read_detections(path: Path) -> list[Item]:
    """The boxes of a table such as `detect` writes."""
    return [item for _, item, _ in _rows(path) if item.box]


def marked_background(source: Path) -> list[Entry]:
    """The images that a review marked so, if this is its manifest."""
    content = source.read_bytes().lower() if is_table(source) else b""
    if b"status" not in content or BACKGROUND.encode() not in content:
        return []
    return [e for _, _, e in _rows(source) if not e.label and _status(e) == BACKGROUND]


def _read(path: Path) -> tuple[dict[Item, Answer], list[Item]]:
    """The answers, and the boxes that wait for one. A label counts whatever its row's status."""
    columns = read_table(path, Finder(path.parent), None).names
    if not {"label", "status"} <= set(map(str.lower, columns)):
        raise ValueError(
            f"{path} is not a review's manifest, which has the columns path, label and status; "
            "name another file with --out"
        )
    answers: dict[Item, Answer] = {}
    waiting = []
    for where, item, entry in _rows(path):
        given = LABELLED if entry.label else _status(entry)
        if given not in ("", _WAITING, *STATUSES):
            raise ValueError(f"{where}: the status {given!r} is not one of {', '.join(STATUSES)}")
        if given == _WAITING:
            waiting.append(item)
            continue
        notes = {
            k: str(v) for k, v in entry.metadata.items() if k.lower() not in (*_SIDES, "status")
        }
        status = given if entry.label or given == BACKGROUND else SKIPPED
        answer = Answer(status, entry.label, notes)
        if answers.setdefault(item, answer) != answer:
            raise ValueError(f"{where} contradicts an earlier row for {item.name}; keep one")
    return answers, waiting


def _rows(path: Path) -> Iterator[tuple[str, Item, Entry]]:
    """Each row's place in words, its item and its entry."""
    finder = Finder(path.parent)
    table = read_table(path, finder, None)
    for where, entry in read_rows(table, next(iter(named_label_columns(table)), None), finder):
        cells = {name.lower(): cell for name, cell in entry.metadata.items()}
        try:
            box = tuple(float(cells[side]) for side in _SIDES) if cells.keys() & _SIDES else ()
        except (KeyError, ValueError):
            raise ValueError(f"{where} needs a number for each of {', '.join(_SIDES)}") from None
        yield where, Item(absolute(entry.path), box), entry


def _status(entry: Entry) -> str:
    return next(
        (own.lower() for name, own in entry.metadata.items() if name.lower() == "status"), ""
    )


def _has_rows(path: Path) -> bool:
    """One whose answers were all undone has only its header."""
    content = path.read_bytes().strip() if path.exists() else b""
    return bool(content) and not re.fullmatch(
        rb"\W*path\W+([xy]m..\W+)*label\W+status[^\r\n]*", content
    )


def _noted(answers: Iterable[Answer]) -> list[str]:
    return list(dict.fromkeys(name for answer in answers for name in answer.notes))

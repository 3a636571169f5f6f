"""A review's answers, in a CSV manifest that `fit` reads."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sparsight._files import replacing, stamp
from sparsight._paths import absolute, is_under
from sparsight._text import from_spreadsheet, spreadsheet_text
from sparsight.datasets import Entry
from sparsight.datasets.manifests import named_label_columns, read_rows
from sparsight.datasets.tables import Finder, is_table, read_table
from sparsight.review.pool import Item

LABELLED, BACKGROUND, SKIPPED = STATUSES = "labelled", "background", "skipped"
_COLUMNS = "path", "label", "status"


@dataclass(frozen=True)
class Answer:
    """Only an image that is labelled has a label. `notes` are any columns that the user added."""

    status: str
    label: str = ""
    notes: Mapping[str, str] = field(default_factory=dict, compare=False)


class Manifest:
    """Answers in the order that they were given. A change is on the disk before it is made here."""

    def __init__(self, path: Path):
        self.path, self._stamp = path, stamp(path)
        self.answers: Mapping[Item, Answer] = read_answers(path) if _has_rows(path) else {}
        self._is_as_written = False  # A spreadsheet may have saved it with other delimiters.

    def add(self, answers: Mapping[Item, Answer]) -> None:
        """Of images that have no answer yet."""
        if not self._is_as_written:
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
        with replacing(self.path) as draft:
            draft.write_bytes(self._text(answers, _noted(answers.values()), True).encode())
        self.answers, self._stamp, self._is_as_written = answers, stamp(self.path), True

    def _require_unchanged(self) -> None:
        if stamp(self.path) != self._stamp:
            raise OSError(f"another program has changed {self.path}; start the review again")

    def _text(self, answers: Mapping[Item, Answer], notes: list[str], header: bool = False) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if header:
            writer.writerow(map(spreadsheet_text, (*_COLUMNS, *notes)))
        for item, answer in answers.items():
            cells = answer.label, answer.status, *(answer.notes.get(name, "") for name in notes)
            writer.writerow([self._name(item.path), *map(spreadsheet_text, cells)])
        return text.getvalue()

    def _name(self, path: str) -> str:
        """From the manifest's folder if that holds it, and never the start of a formula."""
        folder = absolute(self.path.parent)
        if not is_under(path, folder):
            return path
        name = Path(path).relative_to(folder).as_posix()
        return name if name[0].isalnum() else f"./{name}"


def read_answers(path: Path) -> dict[Item, Answer]:
    """A label counts whatever its row's status, so that one can be typed into a skipped row."""
    if (rows := _rows(path)) is None:
        raise ValueError(
            f"{path} is not a review's manifest, which has the columns {', '.join(_COLUMNS)}; "
            "name another file with --out"
        )
    answers: dict[Item, Answer] = {}
    for where, entry in rows:
        notes = {
            name: str(value) for name, value in entry.metadata.items() if name.lower() != "status"
        }
        given = _status(entry)
        if not entry.label and given not in ("", *STATUSES):
            raise ValueError(f"{where}: the status {given!r} is not one of {', '.join(STATUSES)}")
        own = LABELLED if entry.label else BACKGROUND if given == BACKGROUND else SKIPPED
        answer = Answer(own, from_spreadsheet(entry.label), notes)
        if answers.setdefault(Item(absolute(entry.path)), answer) != answer:
            raise ValueError(f"{where} contradicts an earlier row for {entry.path}; keep one")
    return answers


def marked_background(source: Path) -> list[Entry]:
    """The images that a review marked so, if this is its manifest."""
    if not is_table(source) or BACKGROUND.encode() not in source.read_bytes().lower():
        return []
    return [e for _, e in _rows(source) or () if not e.label and _status(e) == BACKGROUND]


def _rows(path: Path) -> Iterable[tuple[str, Entry]] | None:
    """Each row's place in words and its entry; None if the table is not a review's."""
    finder = Finder(path.parent)
    table = read_table(path, finder, None)
    labels = named_label_columns(table)
    if not labels or "status" not in map(str.lower, table.names):
        return None
    return read_rows(table, labels[0], finder)


def _status(entry: Entry) -> str:
    return next(
        (own.lower() for name, own in entry.metadata.items() if name.lower() == "status"), ""
    )


def _has_rows(path: Path) -> bool:
    """One whose answers were all undone has only its header."""
    content = path.read_bytes().strip() if path.exists() else b""
    return bool(content) and not re.fullmatch(rb"\W*path\W+label\W+status[^\r\n]*", content)


def _noted(answers: Iterable[Answer]) -> list[str]:
    return list(dict.fromkeys(name for answer in answers for name in answer.notes))

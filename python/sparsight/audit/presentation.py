"""An audit as sentences, tables and pictures."""

from dataclasses import replace
from typing import Any

from sparsight.audit.findings import Duplicates, Findings
from sparsight.datasets.names import some_of
from sparsight.evaluation.naming import name_of
from sparsight.report import Picture, Pictures, Table

_FORMS_SHOWN = 3
_FILES_SHOWN = 30
_SETS_SHOWN = 12
_SUSPECTS_SHOWN = 60
_MEMBERS_SHOWN = 4


def headline(audit: Findings) -> str:
    count = len(problems(audit))
    return f"{count} kind{'s' * (count > 1)} of problem found" if count else "No problems found"


def summary(audit: Findings) -> str:
    kind = "images" if audit.data.images[0].ndim > 1 else "vectors"
    return (
        f"{len(audit.data):,} readable {kind} in {len(audit.classes):,} classes; "
        f"{len(audit.unreadable):,} unreadable, {len(audit.blank):,} blank, "
        f"{len(audit.duplicates):,} set(s) of duplicates."
    )


def problems(audit: Findings) -> list[str]:
    def copies(across_labels: bool, across_splits: bool | None) -> list[str]:
        return [
            " = ".join(name_of(audit.data, position) for position in own.members[:2])
            for own in audit.duplicates
            if own.across_labels == across_labels and across_splits in (None, own.across_splits)
        ]

    trained = any("train" in own.splits for own in audit.classes)
    kinds: dict[str, list[Any]] = {
        "file(s) cannot be read": list(audit.unreadable),
        "image(s) are blank": [name_of(audit.data, position) for position in audit.blank],
        "label(s) are probably wrong": [
            name_of(audit.data, own.position) for own in audit.suspects
        ],
        "set(s) of duplicates have conflicting labels": copies(True, None),
        "set(s) of duplicates cross splits, which flatters a score": copies(False, True),
        "set(s) of duplicates lie within a class": copies(False, False),
        "class(es) show nearly the same picture throughout": audit.alike,
        "class(es) have no image to train on": [
            own.label
            for own in audit.classes
            if not own.n_images or (trained and "train" not in own.splits)
        ],
    }
    return [
        *(f"{len(own):,} {kind}: {some_of(own)}" for kind, own in kinds.items() if own),
        *(str(control) for control in audit.controls if control.gives_away),
    ]


def tables(audit: Findings) -> list[Table]:
    files = file_table(audit)
    if (hidden := len(files.rows) - _FILES_SHOWN) > 0:
        note = f"{hidden:,} more are in a saved report's problems.csv."
        files = replace(files, rows=files.rows[:_FILES_SHOWN], note=note)
    return [table for table in (_class_table(audit), _control_table(audit), files) if table.rows]


def file_table(audit: Findings) -> Table:
    def row(problem: str, position: int, detail: str = "") -> list[Any]:
        data = audit.data
        split = data.metadata[position].get("split", "")
        return [problem, name_of(data, position), str(data.labels[position]), split, detail]

    rows = [["unreadable", path, "", "", error] for path, error in audit.unreadable.items()]
    rows += [row("blank", position) for position in audit.blank]
    rows += [
        row("probably mislabelled", own.position, f"likelier: {own.likelier}")
        for own in audit.suspects
    ]
    for number, own in enumerate(audit.duplicates, 1):
        rows += [row(_kind(own), position, f"set {number}") for position in own.members]
    return Table("problems", "Files", ["Problem", "Path", "Class", "Split", "Detail"], rows)


def pictures(audit: Findings) -> list[Pictures]:
    data = audit.data

    def picture(position: int, *lines: str) -> Picture:
        heading, name = str(data.labels[position]), name_of(data, position)
        return Picture(data.images[position], heading, lines, name)

    suspects = [
        [picture(own.position, f"likelier: {own.likelier}"), *map(picture, own.lookalikes)]
        for own in audit.suspects[:_SUSPECTS_SHOWN]
    ]
    duplicates = [
        [picture(i, _kind(own)) for i in own.members[:_MEMBERS_SHOWN]]
        for own in audit.duplicates[:_SETS_SHOWN]
    ]
    note = "The surest first. Each, framed in red, stands beside images of the likelier class."
    found = Pictures("Probably mislabelled", suspects, note), Pictures("Duplicates", duplicates)
    return [own for own in found if own.rows and data.images[0].ndim > 1]


def _kind(duplicates: Duplicates) -> str:
    crossed = ["labels"] * duplicates.across_labels + ["splits"] * duplicates.across_splits
    across = f" across {' and '.join(crossed)}" if crossed else ""
    return f"{'exact' if duplicates.exact else 'near'} duplicate{across}"


def _class_table(audit: Findings) -> Table:
    found = {split for own in audit.classes for split in own.splits}
    splits = [name for name in ("train", "validation", "test") if name in found]
    rows = [
        [
            str(own.label),
            own.n_images,
            *(own.splits.get(split, 0) for split in splits),
            _forms(own.sizes),
            _forms(own.depths),
        ]
        for own in audit.classes
    ]
    columns = ["Class", "Images", *map(str.title, splits), "Height x width", "Bit depth"]
    return Table("classes", "Classes", columns, rows)


def _forms(counts: dict[str, int]) -> str:
    if len(counts) == 1:
        return next(iter(counts))
    shown = [f"{name} ({count:,})" for name, count in list(counts.items())[:_FORMS_SHOWN]]
    return ", ".join(shown + [f"{len(counts) - len(shown):,} more"] * (len(counts) > len(shown)))


def _control_table(audit: Findings) -> Table:
    rows = [
        [
            own.clue,
            *(100 * share for share in (own.score.accuracy, *own.score.interval, own.chance)),
            "yes" if own.gives_away else "no",
        ]
        for own in audit.controls
    ]
    columns = ["Clue", "Accuracy %", "From", "To", "Chance %", "Gives the class away"]
    note = "The class guessed from each clue alone, with its 95% interval."
    return Table("controls", "Shortcuts", columns, rows, note)

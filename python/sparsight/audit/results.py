"""An audit's result, and its files."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sparsight.audit import presentation
from sparsight.audit.findings import Findings
from sparsight.evaluation.naming import file_names, name_of
from sparsight.report import write_report


class Audit(Findings):
    """What `audit` returns.

    Attributes
    ----------
    problems : list of str
        A sentence for each kind of fault; empty if the set is clean.
    data : Dataset
        The readable images, to which all positions refer.
    classes : list of ClassSummary
    unreadable : dict
        The error for each file that could not be read.
    blank : list of int
    duplicates : list of Duplicates
    suspects : list of Suspect
        The training images whose labels are probably wrong, the surest first.
    alike : list
        The classes whose images are nearly all one picture. Only their exact copies are listed.
    controls : list of Control
        How well size alone, and the background alone, tell the classes apart.
    """

    @property
    def problems(self) -> list[str]:
        return presentation.problems(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json, with paths from the data's root in place of positions."""
        return _as_dict(self._shareable())

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, results.json, problems.csv and tables/; return the page's path."""
        found = self._shareable()
        return write_report(
            folder,
            title=f"Audit of {self.name}",
            headline=presentation.headline(found),
            lead=presentation.summary(found),
            warnings=presentation.problems(found),
            sections=[*presentation.tables(found), *presentation.pictures(found)],
            results=_as_dict(found),
            listings=[presentation.file_table(found)],
        )

    def _shareable(self) -> Findings:
        """With no word of where the data lie."""
        names: list[Any] = file_names([*self.data.paths, *self.unreadable], self.roots)
        unreadable = {}
        for name, (path, error) in zip(
            names[len(self.data) :], self.unreadable.items(), strict=True
        ):
            # An error may also name the manifest that lists the file.
            error = error.replace(path, name)
            for root in filter(None, self.roots):
                error = error.replace(root + os.sep, "")
            unreadable[name] = error
        data = replace(self.data, paths=names[: len(self.data)])
        return replace(self, data=data, unreadable=unreadable)


def _as_dict(found: Findings) -> dict[str, Any]:
    return {
        "n_images": len(found.data),
        "problems": presentation.problems(found),
        "classes": [asdict(own) for own in found.classes],
        "unreadable": found.unreadable,
        "blank": [name_of(found.data, position) for position in found.blank],
        "duplicates": [
            asdict(own) | {"members": [name_of(found.data, i) for i in own.members]}
            for own in found.duplicates
        ],
        "suspects": [
            {
                "path": name_of(found.data, own.position),
                "label": found.data.labels.item(own.position),
                "likelier": own.likelier,
                "probability": round(own.probability, 4),
            }
            for own in found.suspects
        ],
        "alike": found.alike,
        "controls": {own.clue: own.to_dict() for own in found.controls},
    }

"""What an audit found."""

from dataclasses import dataclass, field
from typing import Any

from sparsight.datasets import Dataset
from sparsight.evaluation.controls import Control


@dataclass(frozen=True)
class ClassSummary:
    """Counts of one class's readable images, the commonest first."""

    label: Any
    n_images: int
    splits: dict[str, int]
    sizes: dict[str, int]  # such as "96x84", height first
    depths: dict[str, int]  # such as "16-bit grey"


@dataclass(frozen=True)
class Duplicates:
    """The positions of images that are copies of one picture; `exact` if all pixels are equal."""

    members: list[int]
    exact: bool
    across_labels: bool
    across_splits: bool


@dataclass(frozen=True)
class Suspect:
    """An image whose label is probably wrong. `lookalikes` are images of the likelier class."""

    position: int
    likelier: Any
    probability: float  # that its label is wrong
    lookalikes: list[int]


@dataclass(frozen=True, eq=False)
class Findings:
    """The results of each check. `Audit` documents them."""

    name: str
    data: Dataset
    classes: list[ClassSummary]
    unreadable: dict[str, str]
    blank: list[int]
    duplicates: list[Duplicates]
    alike: list[Any]
    controls: list[Control]
    roots: tuple[str | None, ...] = ()  # from which saved reports name files
    suspects: list[Suspect] = field(default_factory=list)

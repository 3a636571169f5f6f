"""Labelled images, and which of them train and test in each round."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparsight.datasets import Dataset
from sparsight.evaluation.naming import file_names, source_root
from sparsight.features._images import Images


@dataclass(frozen=True, eq=False)
class Round:
    """Positions in the data set. `strangers` are test images of classes that are held out."""

    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    fold: int = 0
    strangers: np.ndarray = field(default_factory=lambda: np.empty(0, int))


@dataclass(frozen=True, eq=False)
class Experiment:
    """What `plan_experiment` returns.

    Attributes
    ----------
    data : Dataset
    rounds : list of Round
    units : ndarray
        A number for each image, shared by those that are copies or in one group.
    description : str
        How the images were divided, in words.
    settings : dict
        The options that were given.
    cautions : list of str
        What a reader of the results should know about the data.
    seconds : float
        The time that reading and dividing took.
    groups : ndarray or None
        A number for each image, shared by those in one group.
    negatives : images or None
        Of no class, to be rejected in every round.
    """

    data: Dataset
    rounds: list[Round]
    units: np.ndarray
    description: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    seconds: float = 0
    groups: np.ndarray | None = None
    negatives: Images | None = None

    @cached_property
    def labels(self) -> np.ndarray:
        """The distinct labels, in order."""
        return np.unique(self.data.labels)

    @cached_property
    def classes(self) -> np.ndarray:
        """Each image's class number: its label's position in `labels`."""
        return np.searchsorted(self.labels, self.data.labels)

    @cached_property
    def tested(self) -> np.ndarray:
        """The test images of all rounds, one round after another."""
        return np.concatenate([each.test for each in self.rounds])

    @cached_property
    def chance(self) -> float:
        """The accuracy of always giving the commonest label of the test images."""
        return float(np.bincount(self.classes[self.tested]).max() / len(self.tested))

    @cached_property
    def names(self) -> list[str]:
        """What reports call each image."""
        sources = self.settings.get("data", self.data), self.settings.get("test")
        return file_names(self.data.paths, map(source_root, sources))

    @property
    def is_open(self) -> bool:
        """Whether there are images that a model ought to reject."""
        return self.negatives is not None or any(len(each.strangers) for each in self.rounds)

    def steps_of(self, each: Round) -> int:
        """How many images a round learns or tests."""
        sides = each.train, each.test, each.strangers, self.negatives
        return sum(len(side) for side in sides if side is not None)

    @property
    def n_steps(self) -> int:
        """What `evaluate`'s progress adds up to."""
        return sum(map(self.steps_of, self.rounds))

"""What an evaluation found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from sparsight._paths import last_name
from sparsight.evaluation import baselines
from sparsight.evaluation.controls import Control
from sparsight.evaluation.experiment import Experiment
from sparsight.evaluation.naming import without_folders
from sparsight.evaluation.open_set import OpenSet
from sparsight.evaluation.rounds import Findings
from sparsight.evaluation.scores import ClassScore, Score, score, score_classes
from sparsight.model.store import networks_in
from sparsight.recognizer import Recognizer


@dataclass(frozen=True, eq=False)
class Outcome:
    """The findings of all rounds, and the scores that follow. `Evaluation` documents them."""

    model: Recognizer
    experiment: Experiment
    findings: list[Findings]
    control: Control | None
    learning_curve: dict[int, Score]
    warnings: list[str]
    seconds: dict[str, float]
    n_resumed: int
    open_set: OpenSet | None = None

    def pooled(self, name: str) -> np.ndarray:
        """One of the findings that each test image has, for all rounds."""
        return np.concatenate([found[name] for found in self.findings])

    @cached_property
    def right(self) -> np.ndarray:
        return self.pooled("answers") == self.experiment.classes[self.experiment.tested]

    @property
    def predictions(self) -> np.ndarray:
        return self.experiment.labels[self.pooled("answers")]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def balanced_accuracy(self) -> float:
        return self._mean_over_classes("accuracy")

    @property
    def precision(self) -> float:
        return self._mean_over_classes("precision")

    @property
    def f1(self) -> float:
        return self._mean_over_classes("f1")

    @cached_property
    def interval(self) -> tuple[float, float]:
        return score(self.experiment, self.pooled("answers")).interval

    @cached_property
    def baselines(self) -> dict[str, Score]:
        answers = zip(baselines.NAMES, self.pooled("baselines").T, strict=False)
        return {name: score(self.experiment, own) for name, own in answers}

    @property
    def choice(self) -> str:
        """The recipe in words. For "auto", what it chose in the first round."""
        choices = [str(found["choice"]) for found in self.findings]
        varies = len(set(choices)) > 1
        return choices[0] + ", in the first round" * varies

    @property
    def n_train(self) -> int:
        """In a round, on average."""
        return round(np.mean([len(each.train) for each in self.experiment.rounds]))

    @property
    def settings(self) -> dict[str, Any]:
        """The options that were given, with files and folders by their last names alone."""
        options = clone(self.model).get_params(deep=False)
        for network in networks_in(options["recipe"]):
            network.weights = network.weights and last_name(network.weights)
        options["recipe"] = str(options["recipe"])
        del options["unknown"], options["n_threads"]
        more = options.pop("options") or {}
        return without_folders(self.experiment.settings | options | more)

    def per_class(self) -> list[ClassScore]:
        return list(self._class_scores)

    def per_round(self) -> list[dict[str, Any]]:
        return [
            {
                "repeat": each.repeat,
                "fold": each.fold,
                "n_train": len(each.train),
                "n_test": len(each.test),
                "accuracy": float(np.mean(found["answers"] == self.experiment.classes[each.test])),
                "choice": str(found["choice"]),
            }
            for each, found in zip(self.experiment.rounds, self.findings, strict=True)
        ]

    @cached_property
    def _class_scores(self) -> list[ClassScore]:
        return score_classes(self.experiment, self.pooled("answers"))

    def _mean_over_classes(self, measure: str) -> float:
        values = (getattr(own, measure) for own in self._class_scores)
        return float(np.mean([value for value in values if value is not None]))

"""From the answers of all rounds to accuracies."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsight.evaluation.experiment import Experiment
from sparsight.evaluation.statistics import accuracy_interval


@dataclass(frozen=True)
class Score:
    """The fraction of answers that are right, and its 95% confidence interval."""

    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class ClassScore:
    """One class's counts. Without test images it has no accuracy, which is its recall.

    A class that is neither tested nor ever the answer has no precision or F1 either.
    """

    label: Any
    n_train: int  # in a round, on average
    n_test: int  # in all rounds
    n_correct: int
    accuracy: float | None
    mistaken_for: dict[Any, int]  # the wrong answers for its images, commonest first
    precision: float | None = None
    f1: float | None = None


def score(experiment: Experiment, answers: np.ndarray) -> Score:
    """`answers` holds a class number for each of ``experiment.tested``."""
    tested, rounds = experiment.tested, experiment.rounds
    right = answers == experiment.classes[tested]
    repeats = np.repeat([each.repeat for each in rounds], [len(each.test) for each in rounds])
    return Score(float(right.mean()), accuracy_interval(right, experiment.units[tested], repeats))


def score_classes(experiment: Experiment, answers: np.ndarray) -> list[ClassScore]:
    labels, classes = experiment.labels.tolist(), experiment.classes
    trained = Counter(classes[np.concatenate([each.train for each in experiment.rounds])].tolist())
    given: list[Counter] = [Counter() for _ in labels]
    for truth, answer in zip(classes[experiment.tested].tolist(), answers.tolist(), strict=True):
        given[truth][labels[answer]] += 1
    n_answers = np.bincount(answers, minlength=len(labels)).tolist()
    scores = []
    for number, (label, own) in enumerate(zip(labels, given, strict=True)):
        n_train = round(trained[number] / len(experiment.rounds))
        n_test, n_correct = own.total(), own.pop(label, 0)
        accuracy = n_correct / n_test if n_test else None
        mistakes = dict(own.most_common())
        either = n_test + n_answers[number]
        precision = n_correct / max(n_answers[number], 1) if either else None
        f1 = 2 * n_correct / either if either else None
        scores.append(
            ClassScore(label, n_train, n_test, n_correct, accuracy, mistakes, precision, f1)
        )
    return scores

"""A model's last stage, fitted again to the answers so far. That is quick enough for every key."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone

from sparsight.classifiers.base import NO_SAMPLE, SparseClassifier
from sparsight.model.suggesting import margins_of
from sparsight.review.manifest import BACKGROUND
from sparsight.review.pool import Item
from sparsight.review.student import Answers
from sparsight.review.window import Window

#: Here the background is one more class, and this is its label.
NO_LABEL = ""
_CLASSES_SHOWN = 3
_EXAMPLES_SHOWN = 3
# Fitting a dense code takes time that grows with the cube of their number.
_MOST_DENSE_SAMPLES = 640

_numbers = count()

#: A training image: an item, or the id of one that only the model has.
Example = Item | int


@dataclass(frozen=True)
class Guess:
    """A likely class, with the training images that weigh most for it."""

    label: str
    probability: float | None
    examples: list[Example]


class Guesser:
    """It keeps the projection of the window's model, whatever that has yet to learn."""

    def __init__(self, window: Window, answers: Answers):
        self.lens, self.answers, self.number = window.lens, answers, next(_numbers)
        student, fitted = window.student, window.model.fitted
        items = {number: item for item, number in student.ids.items()}
        examples: list[tuple[Example, str, np.ndarray]] = [
            (items.get(number, number), label, samples)
            for number, label, samples in zip(
                fitted.gallery.ids.tolist(), student.standing(answers), fitted.samples, strict=False
            )
            if label is not None
        ]
        background = [item for item, answer in answers.items() if answer.status == BACKGROUND]
        more = window.views(student.unlearnt(answers) + background)
        examples += [(item, answers[item].label, samples) for item, samples in more.items()]

        if not isinstance(fitted.classifier, SparseClassifier):
            n_views = max(1, _MOST_DENSE_SAMPLES // max(len(examples), 1))
            examples = [(example, label, own[:n_views]) for example, label, own in examples]

        self._examples = [example for example, _, _ in examples]
        self._labels, self._classes = np.unique([own[1] for own in examples], return_inverse=True)
        self._owners = np.arange(len(examples)).repeat([len(own[2]) for own in examples] or 0)
        self._calibration = student.model and window.model.calibration.get()
        self.classifier: Any = clone(fitted.residual_classifier)
        #: The features of the examples.
        self.known = np.array([own[2][0] for own in examples] or fitted.samples[:0, 0])
        if examples:
            rows = np.concatenate([own[2] for own in examples])
            self.classifier.fit(rows, self._classes[self._owners])

    def score(self, features: np.ndarray) -> list[tuple[str | None, float]]:
        """Each query's likeliest class, and its margin."""
        if not (self._examples and len(features)):
            return [(None, 0.0)] * len(features)
        residuals = self.classifier.class_residuals(features)
        labels = self._labels[residuals.argmin(axis=1)].tolist()
        return list(zip(labels, margins_of(residuals).tolist(), strict=True))

    def guesses(self, features: np.ndarray) -> list[list[Guess]]:
        """Each query's likeliest classes, the best first."""
        if not (self._examples and len(features)):
            return [[] for _ in features]
        residuals = self.classifier.class_residuals(features)
        chances = np.full(residuals.shape, None)
        if self._calibration and self._calibration.n_held_out:
            chances = self._calibration.probabilities(residuals, np.full(len(features), np.inf))
        found = []
        for row, order in enumerate(self._heaviest(features)):
            found.append(
                [
                    Guess(
                        self._labels.item(k),
                        chances.item(row, k),
                        [
                            self._examples[i]
                            for i in order[self._classes[order] == k][:_EXAMPLES_SHOWN]
                        ],
                    )
                    for k in residuals[row].argsort(kind="stable")[:_CLASSES_SHOWN]
                ]
            )
        return found

    def _heaviest(self, features: np.ndarray) -> np.ndarray:
        """For each query, the examples by their weight in its code, and then by likeness."""
        likeness = features @ self.known.T
        weights = np.zeros(likeness.shape)
        if hasattr(self.classifier, "coefficients"):
            samples = self.classifier.atom_samples_
            atoms = np.flatnonzero(samples != NO_SAMPLE)
            for own, code in zip(weights, self.classifier.coefficients(features), strict=True):
                own += np.bincount(self._owners[samples[atoms]], code[atoms], len(own))
        return np.lexsort((-likeness, -weights))

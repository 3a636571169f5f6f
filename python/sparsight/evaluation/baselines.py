"""Ordinary classifiers on the recipe's own features."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from sparsight.classifiers import CRC
from sparsight.classifiers.base import unit_rows
from sparsight.model.fitted import FittedRecipe

NAMES = ("Nearest neighbour", "Linear SVM", "CRC")

# The baselines get each image's views too, but only up to this many rows, which bounds the SVM.
MOST_ROWS = 4096
_SVM_COST = 10
_MOST_HINGE_CLASSES = 100


class Baselines:
    """Fitted to a recipe's samples at unit length. Their settings are fixed, not tuned."""

    def __init__(self, fitted: FittedRecipe):
        n_views = int(np.clip(MOST_ROWS // len(fitted.gallery), 1, fitted.n_views))
        labels = fitted.gallery.labels.repeat(n_views)
        rows = _units(fitted.samples[:, :n_views].reshape(len(labels), -1))
        self._crc = CRC().fit(rows, labels)
        # Centred and rescaled, since unit images are nearly parallel and one cost must suit all.
        self._centre = rows.mean(axis=0)
        self._spread = np.sqrt(rows.var(axis=0).sum()) or 1
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._nearest = KNeighborsClassifier(1, algorithm="brute").fit(rows, labels)
            svm = _linear_svm(len(fitted.classifier.classes_))
            self._svm = svm.fit((rows - self._centre) / self._spread, labels)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Labels of shape (n, 3), in the order of `NAMES`."""
        rows = _units(features.reshape(len(features), -1))
        scaled = (rows - self._centre) / self._spread
        answers = self._nearest.predict(rows), self._svm.predict(scaled), self._crc.predict(rows)
        return np.column_stack(answers)


def _linear_svm(n_classes: int) -> Any:
    """A class at a time, since liblinear cannot be interrupted.

    Its time grows with the square of the classes. So many get the least-squares SVM (Suykens and
    Vandewalle, 1999), for which one factorisation serves them all.
    """
    if n_classes > _MOST_HINGE_CLASSES:
        return RidgeClassifier(1 / (2 * _SVM_COST))
    return OneVsRestClassifier(LinearSVC(C=_SVM_COST, tol=0.01, random_state=0))


def _units(rows: Any) -> np.ndarray:
    return unit_rows(rows if rows.dtype.kind == "f" else rows.astype(float))

"""Coding the parts of a sample apart."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsight.classifiers.base import ResidualClassifier, Rows
from sparsight.classifiers.src import SRC


@dataclass(repr=False, eq=False)
class PartsSRC(ResidualClassifier):
    """A non-negative `SRC` for each part of the features, whose class residuals are averaged.

    What spoils one part, such as a vehicle's added fuel drums, then leaves the others their say.

    Parameters
    ----------
    widths : tuple of int
        The number of columns in each part but the last, which takes the rest.
    penalty : float
    n_threads : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    parts_ : list of SRC
    """

    widths: tuple[int, ...] = ()
    penalty: float = 0.1
    n_threads: int | None = None

    atoms_are_independent = True

    def _fit(self, samples: Rows, classes: NDArray[np.intp]) -> None:
        widths = list(self.widths) if isinstance(self.widths, list | tuple) else [0]
        are_whole = all(isinstance(width, numbers.Integral) and width > 0 for width in widths)
        if not are_whole or sum(widths) >= samples.shape[1]:
            raise ValueError(
                f"widths must be positive whole numbers that leave some of {samples.shape[1]:,} "
                f"features for the last part, got {self.widths!r}"
            )
        options: dict[str, Any] = {"penalty": self.penalty, "positive": True, "balanced": True}
        self.parts_ = [
            SRC(**options, n_threads=self.n_threads).fit(own, classes)
            for own in self._split(samples)
        ]
        self.atom_classes_ = self.parts_[0].atom_classes_
        self.atom_samples_ = self.parts_[0].atom_samples_

    def class_residuals(self, X: ArrayLike, exclude: Any = None) -> Rows:
        """The mean over the parts of what each class leaves: shape (n_queries, n_classes)."""
        parts = zip(self._split(self._queries(X)), self.parts_, strict=True)
        return np.mean([part.class_residuals(own, exclude) for own, part in parts], axis=0)

    def coefficients(self, X: ArrayLike) -> Rows:
        """The mean of the parts' codes: shape (n_queries, n_atoms)."""
        parts = zip(self._split(self._queries(X)), self.parts_, strict=True)
        return sum(part.coefficients(own) for own, part in parts) / len(self.parts_)  # type: ignore[return-value]

    def rebuilt_share(self, residuals: Rows) -> Rows:
        return self.parts_[0].rebuilt_share(residuals)

    def _split(self, rows: Rows) -> list[Rows]:
        return np.split(rows, np.cumsum(self.widths, dtype=int), axis=1)

"""Giving a rare class its chance beside common ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparsight.classifiers.base import Rows, SparseClassifier
from sparsight.solvers._inputs import as_flag

# Classes within this factor of the largest are left as they are.
_TOLERATED_RATIO = 2
# A class that is k times rarer than that has its residuals raised to the power k ** _EXPONENT.
_EXPONENT = 0.7
# Beyond this, more samples add little to the largest class, and the rare one would win by crumbs.
_MOST_RARITY = 25


@dataclass(repr=False, eq=False, kw_only=True)
class BalancingClassifier(SparseClassifier):
    """For dictionaries whose classes have an atom a sample, and so gain by their size alone.

    A power keeps the two ends of the scale: 0 for a perfect fit, and 1 for a class that is unused.
    """

    balanced: bool = False

    def _fit(self, samples: Rows, classes: NDArray[np.intp]) -> None:
        super()._fit(samples, classes)
        sizes = np.bincount(classes)
        rarity = np.clip(sizes.max() / (_TOLERATED_RATIO * sizes), 1, _MOST_RARITY)
        self.powers_ = rarity ** (_EXPONENT * as_flag(self.balanced, "balanced"))

    def rebuilt_share(self, residuals: Rows) -> Rows:
        # The whole power would bring a rare class's queries level with a common one's, but it also
        # flatters any stranger that lands on the class. The more such classes, the less is kept.
        undone = np.mean(self.powers_ > 1) / 2
        return 1 - residuals.min(axis=1) ** self.powers_[residuals.argmin(axis=1)] ** -undone

    def _balance(self, residuals: Rows) -> Rows:
        rare = self.powers_ > 1
        residuals[:, rare] = np.minimum(residuals[:, rare], 1) ** self.powers_[rare]
        return residuals

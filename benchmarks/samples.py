"""The training and test sets that the recipes' benchmarks share."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsight.datasets import Dataset, load, split_by_protocol
from sparsight.datasets.splits import draw
from sparsight.features._images import take


class Sides(NamedTuple):
    images: Any
    labels: np.ndarray
    queries: Any
    answers: np.ndarray

    def only(self, mask: np.ndarray) -> "Sides":
        """With fewer training images."""
        return self._replace(images=take(self.images, mask.nonzero()[0]), labels=self.labels[mask])

    def halved(self) -> "Sides":
        """With half of the training images as the test set."""
        mask = draw(self.labels, None)
        return Sides(*self.only(mask)[:2], *self.only(~mask)[:2])


whole = cache(load)


@cache
def mstar(data: Path, protocol: str = "mstar-paper") -> Sides:
    split = split_by_protocol(data / "mstar", protocol)
    train, test = Dataset.read(split.train), Dataset.read(split.test)
    return Sides(train.images, train.labels, test.images, test.labels)


def drawn(folder: Path, shots: int, seed: int) -> Sides:
    """So many random images of each class, and the rest."""
    data = whole(folder)
    mask = draw(data.labels, shots, seed)
    rest = take(data.images, np.flatnonzero(~mask)), data.labels[~mask]
    return Sides(data.images, data.labels, *rest).only(mask)

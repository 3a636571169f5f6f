"""Queries on their way to a model's classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsight.features._images import Images
from sparsight.model.model import Model
from sparsight.model.store import FeatureStore
from sparsight.model.structure import are_featureless


class Queries:
    """Checked images, vectors or a store of images, in the form that a model takes."""

    def __init__(self, model: Model, X: Any, n_threads: int | None):
        self._stages = model.stages
        self._store = X if isinstance(X, FeatureStore) else None
        given = X if self._store is None else X.images
        self.groups = model.form.read_queries(given, model.stages.window, n_threads)
        # A store's features are those of its images as they are.
        if self._store is not None and not model.form.matches(given):
            self._store = None

    def features(self) -> np.ndarray:
        """The classifier's input."""
        stages = self._stages
        if self._store is None:
            return self._each(stages.transform)
        if (described := self._store.described(stages)) is not None:
            return stages.project_rows(described[:: stages.count_views()])
        return stages.transform_views(self._store.prepared(stages), 1)[:, 0]

    def featureless(self) -> np.ndarray:
        return self._each(are_featureless)

    def _each(self, function: Callable[[Images], np.ndarray]) -> np.ndarray:
        if len(self.groups) == 1:
            return function(self.groups[0][1])
        positions = np.concatenate([own for own, _ in self.groups])
        return np.concatenate([function(images) for _, images in self.groups])[positions.argsort()]

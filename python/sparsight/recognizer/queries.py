"""Queries on their way to a model's classifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from sparsight.features._images import Images
from sparsight.io.headers import Ground
from sparsight.model.ground import given_ground, grounds_of, regrid
from sparsight.model.model import Model
from sparsight.model.store import FeatureStore
from sparsight.model.structure import are_featureless

PixelSize: TypeAlias = float | tuple[float, float] | None
Look: TypeAlias = str | float | None


def checked_ground(model: Model, pixel_size: PixelSize, look: Look) -> Ground:
    """The options of a query, which mean something only beside the model's own."""
    given = given_ground(pixel_size, look)
    for name in ("pixel_size", "look"):
        if getattr(given, name) is not None and getattr(model.form, name) is None:
            raise ValueError(
                f"the model does not know its training images' {name}, so it cannot bring others "
                f"to it; fit it with {name}= (--{name.replace('_', '-')})"
            )
    return given


def on_model_ground(
    model: Model,
    X: Any,
    pixel_size: PixelSize,
    look: Look,
    n_threads: int | None,
    paths: Sequence[Any] | None = None,
) -> Any:
    """Images at the model's pixel size and look, or `X` itself if nothing is known to differ."""
    form, given = model.form, checked_ground(model, pixel_size, look)
    if form.pixel_size is None and form.look is None:
        return X
    sources = paths if paths is not None else X if isinstance(X, list | tuple) else None
    grounds = None if sources is None else grounds_of(sources, given)
    if all(own == Ground() for own in ([given] if grounds is None else grounds)):
        return X
    images = form.read_stored(X.images if isinstance(X, FeatureStore) else X, n_threads)
    grounds = grounds or [given] * len(images)
    if len(grounds) != len(images):
        return X  # The caller says so.
    # A recipe that sees whole images scales them itself.
    size = None if model.stages.window is None else form.pixel_size
    return regrid(images, grounds, size, form.look)


class Queries:
    """Checked images, vectors or a store of images, in the form that a model takes."""

    def __init__(self, model: Model, X: Any, n_threads: int | None):
        self.model = model
        self._store = X if isinstance(X, FeatureStore) else None
        given = X if self._store is None else X.images
        self.groups = model.form.read_queries(given, model.stages.window, n_threads)
        # A store's features are those of its images as they are.
        if self._store is not None and not model.form.matches(given):
            self._store = None

    def features(self) -> np.ndarray:
        """The classifier's input."""
        stages = self.model.stages
        if self._store is None:
            return self._each(stages.transform)
        if stages.count_views() > 2 and not stages.views.size:  # type: ignore[union-attr]
            stages = replace(stages, views=None)  # The plain view is the picture itself.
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

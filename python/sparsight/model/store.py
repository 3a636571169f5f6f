"""Computing once the features that no training set has a bearing on."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, Protocol, Self

import joblib
import numpy as np
from sklearn.base import clone

from sparsight.features import DeepFeatures
from sparsight.features._images import Images, take
from sparsight.io.batches import stack_if_alike
from sparsight.model.copies import digests
from sparsight.recipes import Stages
from sparsight.recipes.parsing import estimators_in

# Images to an entry on disk. An interrupted run loses at most so many.
BLOCK = 256
# Kinds of features that stay in memory. `auto` comes back to five in every round.
_KINDS_KEPT = 8
# With more views than this, their features would outgrow the images many times over.
_MOST_VIEWS = 2


class Disk(Protocol):
    """Such as `sparsight.evaluation.cache.Cache`."""

    def get(
        self, compute: Callable[[], Mapping[str, Any]], *key: object
    ) -> dict[str, np.ndarray]: ...


@dataclass
class _Shelf:
    """What the selections of one store share."""

    images: Images
    disk: Disk | None
    kinds: dict[str, dict[int, np.ndarray]] = field(default_factory=dict)
    seconds: float = 0


class FeatureStore:
    """Images, and what any recipe's fixed steps make of them, computed once for each image.

    A store, or a selection from it, can stand in for images in a `Recognizer`'s methods. Models
    that are fitted to or tested on different selections then share the work.

    Parameters
    ----------
    images : ndarray or list of ndarray
        All grey or all colour, and of one type.
    disk : Cache, optional
        Where the features of networks are kept between runs. Others are as quick to compute again.
    """

    def __init__(self, images: Images, disk: Disk | None = None):
        if not are_uniform(images):
            raise ValueError(
                "a store takes images as arrays, all grey or all colour and of one type; read "
                "files with sparsight.datasets.load, and convert any that differ"
            )
        self._shelf = _Shelf(images, disk)
        self._positions = np.arange(len(images))

    def select(self, positions: np.ndarray | slice) -> Self:
        """The images at these positions, with the same features behind them."""
        selection = copy(self)
        selection._positions = self._positions[positions]
        return selection

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def images(self) -> Images:
        images = self._shelf.images
        is_whole = np.array_equal(self._positions, np.arange(len(images)))
        return (
            images if is_whole and isinstance(images, np.ndarray) else take(images, self._positions)
        )

    @property
    def seconds(self) -> float:
        """The time that all features so far took, when they were first computed."""
        return self._shelf.seconds

    def prepared(self, stages: Stages) -> Images:
        """What `Stages.prepare_images` gives."""
        if not stages.prepare:
            return self.images
        return self._features(stages.prepare, lambda some: some.images, stages.prepare_images)

    def described(self, stages: Stages) -> Images | None:
        """What `Stages.describe_views` gives for all views, or None if those are too many."""
        count = stages.count_views()
        if count > _MOST_VIEWS:
            return None

        def describe(prepared: Images) -> np.ndarray:
            rows = np.asarray(stages.describe_views(prepared, range(count)))
            return rows.reshape(len(prepared), count, *rows.shape[1:])

        stacks = np.asarray(
            self._features(stages.fixed_steps, lambda some: some.prepared(stages), describe)
        )
        return stacks.reshape(-1, *stacks.shape[2:])

    def _features(
        self, steps: Any, read: Callable[[Self], Images], function: Callable[[Images], Images]
    ) -> Images:
        shelf, networks = self._shelf, network_digests(steps)
        key = joblib.hash((clone(list(steps)), networks), "sha1")
        # Taken out and put back, so that the kind that was used longest ago comes first.
        known = shelf.kinds[key] = shelf.kinds.pop(key, {})
        if len(shelf.kinds) > _KINDS_KEPT:
            del shelf.kinds[next(iter(shelf.kinds))]

        def compute(some: Self) -> dict[str, Any]:
            inputs, start = read(some), perf_counter()
            return {"features": function(inputs), "seconds": perf_counter() - start}

        some = copy(self)
        missing = np.setdiff1d(self._positions, list(known))
        if networks and shelf.disk is not None:
            for block in np.unique(missing // BLOCK).tolist():
                some._positions = np.arange(len(shelf.images))[block * BLOCK :][:BLOCK]
                found = shelf.disk.get(partial(compute, some), key, digests(some.images))
                self._shelve(known, some._positions, found)
        else:
            for start in range(0, len(missing), BLOCK):
                some._positions = missing[start : start + BLOCK]
                self._shelve(known, some._positions, compute(some))
        features = stack_if_alike([known[position] for position in self._positions.tolist()])
        if isinstance(features, np.ndarray) and len(missing) == len(known):
            features.flags.writeable = False  # The shelf and the caller now share one copy.
            known.update(zip(self._positions.tolist(), features, strict=True))
        return features

    def _shelve(self, known: dict[int, np.ndarray], positions: np.ndarray, found: Any) -> None:
        known.update(zip(positions.tolist(), found["features"], strict=True))
        self._shelf.seconds += float(found["seconds"])


def are_uniform(images: Images) -> bool:
    """Otherwise each selection's own images would decide what the others are converted to."""
    forms = {(np.ndim(image), getattr(image, "dtype", None)) for image in images}
    return len(forms) == 1 and np.ndim(images[0]) > 1


def networks_in(steps: Any) -> list[DeepFeatures]:
    return [step for step in estimators_in(steps) if isinstance(step, DeepFeatures)]


def network_digests(steps: Any) -> list[str]:
    """What identifies the weights that these steps use."""
    return sorted({network.identify().digest for network in networks_in(steps)})

"""Suiting the ``blend`` recipe to the training images: the network, the views and the code.

Each is tried on a few hundred images. One is held out by hiding its atoms, which costs no new fit.
"""

import math
import os
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.base import clone

from sparsight._text import reason
from sparsight.features import BlockWeights, Crop, DeepFeatures, Frame, Views
from sparsight.features._images import take
from sparsight.features.blocks import SIDE
from sparsight.model.fitted import FittedRecipe
from sparsight.model.gallery import Gallery
from sparsight.model.holdout import is_clear_gain, sharing, take_turns, trial_subset
from sparsight.model.planning import Choice, Task, Wishes
from sparsight.model.store import FeatureStore, networks_in
from sparsight.recipes import Stages
from sparsight.recipes.named.blend import NETWORK_SIDE, blend_stages, network_of

_TRIAL_IMAGES = 256
# The built-in features suffice if held-out margins promise no more mistakes than this share.
_SUFFICIENT_ERROR = 0.01
_POOR_ACCURACY = 0.9
# A network that gets less weight than this is not worth its time.
_LEAST_NETWORK_WEIGHT = 0.15
#: Smaller images have no texture, and nothing that a network would know.
SMALLEST_SIDE = 16
# Views of all images together, without and with a network, and the most of each kind an image.
_VIEWS_BUDGET, _NETWORK_VIEWS_BUDGET = 1024, 420
_MOST_VIEWS = {"moved": 24, "turned": 4}
_TRIAL_VIEWS = 4
# Moves are kept if they lower the held-out squared error to this share. Turns are kept unless they
# raise it to this one: they cost the built-in features little to gain, but a network much more.
_KEPT_BELOW = {"moved": 0.97, "turned": 1.01}
_RIDGES = (0.004, 0.015, 0.06)
# More atoms than this are projected to so many dimensions, which bounds the model's size.
_MANY_ATOMS, _DIMENSIONS = 2048, 512
_CODES = {0: "a ridge code", 0.5: "a mixed ridge and sparse code", 1: "a sparse code"}


@dataclass(frozen=True, eq=False)
class Trial:
    """How a recipe does on its own images, each with its copies and its group hidden."""

    fitted: FittedRecipe

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The residual of each held-out image's class, and the least of the other classes'."""
        fitted, turns = self.fitted, take_turns(self.fitted.gallery)
        if len(turns) == 0 or len(fitted.classifier.classes_) == 1:
            return np.empty(0), np.empty(0)
        hidden = fitted.atoms_of(sharing(fitted.gallery.units, turns))
        residuals = fitted.classifier.class_residuals(fitted.samples[turns, 0], hidden)
        places = np.arange(len(turns)), fitted.gallery.classes[turns]
        own, residuals[places] = residuals[places], np.inf
        return own, residuals.min(axis=1)

    @property
    def right(self) -> np.ndarray:
        return np.less(*self._scored)

    @property
    def margins(self) -> np.ndarray:
        own, other = self._scored
        return other**2 - own**2

    @property
    def loss(self) -> float:
        """The mean square by which margins fall short of a unanimous vote's, which is 2/3."""
        return float(np.mean((1 - 1.5 * np.minimum(self.margins, 2 / 3)) ** 2))

    @property
    def suffices(self) -> bool:
        margins = self.margins
        if len(margins) < 4:
            return False
        expected = ndtr(-margins.mean() / (margins.std(ddof=1) + 1e-9))
        return bool(max(expected, np.mean(margins <= 0)) <= _SUFFICIENT_ERROR)


def may_use_network(deep: bool | None) -> bool:
    """It does not import torch."""
    if deep is not None:
        return deep
    return not os.environ.get("SPARSIGHT_NO_DEEP") and all(map(find_spec, ("torch", "timm")))


class Blending:
    """The search on one gallery, whose pictures the steps in `prepare` have made."""

    def __init__(
        self, gallery: Gallery, prepare: tuple[Any, ...], wishes: Wishes, store: FeatureStore | None
    ):
        self._gallery, self._prepare, self._wishes = gallery, prepare, wishes
        self._frame: Frame = prepare[-1]
        self._subset = trial_subset(gallery.classes, _TRIAL_IMAGES)
        self._some = replace(gallery.only(self._subset), unlabelled=[])
        # Failing the caller's store, one of the pictures keeps any from being described twice.
        self._store = store or FeatureStore(gallery.prepared)
        self._store_prepare = prepare if store else ()

    @classmethod
    def of(cls, task: Task, window: int | None = None) -> "Blending":
        """With a `window`, only that much of each image's middle is seen."""
        most = NETWORK_SIDE if may_use_network(task.wishes.deep) else SIDE
        side = min(most, 8 * math.ceil(math.sqrt(task.form.largest_area) / 8))
        crop = () if window is None else (Crop(window),)
        glance = Stages(prepare=crop).prepare_images(task.glance())
        frame = Frame(side, n_threads=task.wishes.n_threads).suited_to(glance)
        stages = Stages(prepare=(*crop, frame))
        return cls(
            Gallery.prepare(stages, task.examples, task.store),
            stages.prepare,
            task.wishes,
            task.store,
        )

    @cached_property
    def built_in(self) -> Trial:
        """Of the built-in features, with plain views."""
        return self._try(None, None)

    def choose(self, known: DeepFeatures | None = None) -> Choice:
        """`known` is a network that is loaded already."""
        network, plain, trouble = self._choose_network(known)
        # Each view costs a pass through the network, which is wasted where it makes no mistakes.
        is_settled = network is not None and plain.suffices
        kind, count = ("plain", 1) if is_settled else self._choose_views(network is not None)
        views = None if count == 1 else self._views(kind, count)
        trial = plain if views is None else self._try(network, views)
        trial = _choose_code(trial)
        stages = replace(self._stages(network, views), classify=clone(trial.fitted.classifier))
        has_unlabelled = len(self._gallery.unlabelled) > 0
        if len(self._subset) == len(self._gallery):
            fitted = trial.fitted
            if has_unlabelled:
                stages = self._wishes.applied(stages, True)
                fitted = FittedRecipe.learn(stages, self._gallery, fitted.described)
        else:
            rows = self._describe(stages, np.arange(len(self._gallery)))
            fitted = FittedRecipe.learn(
                self._wishes.applied(stages, has_unlabelled), self._gallery, rows
            )
        if trouble and (len(trial.right) == 0 or trial.right.mean() < _POOR_ACCURACY):
            warnings.warn(
                f"a pretrained network would probably do better, but {trouble}", stacklevel=2
            )
        code = _CODES[fitted.classifier.sparsity]
        words = f"{'plain' if views is None else kind} views, {code}"
        return Choice(
            fitted,
            f"centred objects, {words}" if self._frame.centre else words,
            trial.right,
            "blend",
        )

    def _choose_network(self, known: DeepFeatures | None) -> tuple[DeepFeatures | None, Trial, str]:
        """The network or None, the trial with it, and why there is none if that may be a loss."""
        deep, options = self._wishes.deep, self._wishes.options
        is_tiny = self._gallery.prepared.shape[1] < SMALLEST_SIDE  # type: ignore[union-attr]
        is_kept_out = deep is False or (deep is None and os.environ.get("SPARSIGHT_NO_DEEP"))
        is_alone = not self._gallery.classes.any()
        if not deep and (is_kept_out or is_tiny or is_alone or self.built_in.suffices):
            return None, self.built_in, ""
        if not may_use_network(deep):
            return None, self.built_in, 'torch is not installed; pip install "sparsight[deep]"'
        own = {name: options[name] for name in ("backbone", "weights") if name in options}
        try:
            network = known or pinned(network_of(**own))
        except (ImportError, OSError) as error:
            if deep or own:
                raise
            return None, self.built_in, reason(error)
        trial = self._try(network, None)
        weight = weighing_of(trial.fitted.stages).kind_weights().get("network", 0)  # type: ignore[union-attr]
        if deep or weight >= _LEAST_NETWORK_WEIGHT:
            return network, trial, ""
        return None, self.built_in, ""

    def _choose_views(self, has_network: bool) -> tuple[str, int]:
        """The built-in features tell, since they are quick to compute."""
        room = (_NETWORK_VIEWS_BUDGET if has_network else _VIEWS_BUDGET) // len(self._gallery)
        if room < 2:
            return "plain", 1
        if len(self.built_in.right) == 0 or self._frame.centre:
            return (
                ("moved", min(room, _MOST_VIEWS["moved"])) if self._frame.centre else ("plain", 1)
            )
        for kind in ("moved", "turned"):
            trial = self._try(None, self._views(kind, min(room, _TRIAL_VIEWS)))
            if trial.loss < _KEPT_BELOW[kind] * self.built_in.loss:
                return kind, min(room, _MOST_VIEWS[kind])
        return "plain", 1

    def _views(self, kind: str, count: int) -> Views:
        shift = self._gallery.prepared.shape[1] / 20  # type: ignore[union-attr]
        moves: dict[str, Any] = {"shift": shift, "rotation": 25, "scale": 0.12, "stretch": 0.2}
        return Views(
            count, dtype=np.float32, **moves if kind == "moved" else {"quarter_turns": True}
        )

    def _stages(self, network: DeepFeatures | None, views: Views | None) -> Stages:
        is_large = len(self._gallery) > _MANY_ATOMS
        dimensions = self._wishes.options.get("dimensions", _DIMENSIONS if is_large else None)
        stages = blend_stages(self._frame, network, dimensions)
        return self._wishes.applied(replace(stages, prepare=self._prepare, views=views), False)

    def _try(self, network: DeepFeatures | None, views: Views | None) -> Trial:
        stages = self._stages(network, views)
        return Trial(FittedRecipe.learn(stages, self._some, self._describe(stages, self._subset)))

    def _describe(self, stages: Stages, positions: np.ndarray) -> np.ndarray:
        """All views of these images. The plain ones come from the store."""
        shelved = replace(stages, prepare=self._store_prepare, views=None)
        plain = np.asarray(self._store.select(positions).described(shelved))
        if (count := stages.count_views()) == 1:
            return plain
        others = stages.describe_views(take(self._gallery.prepared, positions), range(1, count))
        return np.hstack([plain[:, None], np.reshape(others, (len(plain), -1))]).ravel()


def choose_blend_again(fitted: FittedRecipe, wishes: Wishes) -> Choice:
    """For a gallery that has changed."""
    blending = Blending(fitted.gallery, fitted.stages.prepare, wishes, None)
    return blending.choose(next(iter(networks_in(fitted.stages.describe)), None))


def pinned(network: DeepFeatures) -> DeepFeatures:
    """Loaded, and set so that its copies use the same weights whatever becomes of the hub."""
    identity = network.identify()
    return network.set_params(weights=identity.file, revision=identity.revision)


def weighing_of(stages: Stages) -> BlockWeights | None:
    return next((step for step in stages.project if isinstance(step, BlockWeights)), None)


def _choose_code(first: Trial) -> Trial:
    """The ridge goes by the margins. A sparse code must label clearly more images rightly."""

    def vary(trial: Trial, **options: float) -> Trial:
        classifier = clone(trial.fitted.classifier).set_params(**options)
        return Trial(trial.fitted.with_classifier(classifier))

    if len(first.right) == 0:
        # Among many views of one image, a few are enough to rebuild a query.
        return vary(first, sparsity=0.5) if first.fitted.n_views > 1 else first
    ridge = min((vary(first, ridge=ridge) for ridge in _RIDGES), key=lambda trial: trial.loss)
    sparse = max((vary(ridge, sparsity=share) for share in (0.5, 1)), key=lambda t: t.right.sum())
    return sparse if is_clear_gain(sparse.right, ridge.right) else ridge

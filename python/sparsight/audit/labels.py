"""Finding labels that are probably wrong, from what a model makes of each image without it."""

from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import binom, logistic
from sklearn.base import clone
from sklearn.utils import gen_batches

from sparsight.audit.findings import Suspect
from sparsight.datasets import Dataset
from sparsight.datasets.splits import fold
from sparsight.datasets.training import find_groups
from sparsight.features._images import take
from sparsight.features.weighing import first_of_each
from sparsight.model.blending import may_use_network, weighing_of
from sparsight.model.fitted import FittedRecipe
from sparsight.model.holdout import sharing
from sparsight.model.store import FeatureStore, are_uniform
from sparsight.recognizer import Recognizer

_FOLDS = 5
_BATCH = 256
_LARGE_BLEND = 100
# An image is judged only if its class has so many others, apart from its copies and its group.
_FEWEST_OTHERS = 2
_MOST_WRONG = 0.3
_ROUNDS = 50
# To look at an image costs less than to keep a wrong label, so a chance below a half is enough.
_NAMED_FROM = 0.3
# A model has a say only if guessing would do as well less often than this.
_BY_LUCK = 0.01
_NEIGHBOURS = 3


def find_suspects(model: Recognizer, data: Dataset, positions: np.ndarray) -> list[Suspect]:
    """Among the images at these positions, the surest first. `model` is fitted to them.

    A wrong label casts doubt on the images like it, and sways the choice of recipe. So if a first
    look finds any, the verdict is that of a model which has learnt none of them.
    """
    labels, classes = np.unique(data.labels[positions], return_inverse=True)
    groups = np.array(find_groups(data, None), object)[positions]
    images = data.images if len(positions) == len(data) else take(data.images, positions)
    # A store spares a network the second look, at the cost of memory.
    store = FeatureStore(images) if are_uniform(images) and may_use_network(model.deep) else None

    def select(some: np.ndarray) -> Any:
        return take(images, some) if store is None else store.select(some)

    kin = model.fit(select(np.arange(len(classes))), classes, groups=groups).model_.gallery.kin
    judged = np.flatnonzero(_class_sizes(classes, kin)[classes] > _FEWEST_OTHERS)
    if len(judged) == 0:
        return []
    residuals, kept = _held_out_residuals(model.model_.fitted), np.arange(len(classes))
    chances, likelier = _chances_of_being_wrong(residuals[judged], classes[judged])
    gone = judged[chances > _NAMED_FROM]
    if len(gone) == 0:
        return []
    spared = np.bincount(np.delete(classes, gone), minlength=len(labels)) < _FEWEST_OTHERS
    if len(gone := gone[~spared[classes[gone]]]):
        kept = np.delete(kept, gone)
        model = clone(model)  # The first one can go before the second is made.
        model.fit(select(kept), classes[kept], groups=groups[kept])
        residuals[kept] = _held_out_residuals(model.model_.fitted)
        residuals[gone] = model.class_residuals(select(gone))
        chances, likelier = _chances_of_being_wrong(residuals[judged], classes[judged])
    named = np.argsort(-chances, kind="stable")[: np.sum(chances > _NAMED_FROM)]
    features: Any = model.transform(select(judged[named])) if len(named) else []
    return [
        Suspect(
            positions.item(judged[at]),
            labels.item(likelier[at]),
            chances.item(at),
            positions[kept[_likest(model.model_.fitted, own, likelier[at])]].tolist(),
        )
        for at, own in zip(named, features, strict=True)
    ]


def _class_sizes(classes: np.ndarray, kin: np.ndarray) -> np.ndarray:
    return np.bincount(classes[first_of_each(classes, kin)])


def _held_out_residuals(fitted: FittedRecipe) -> np.ndarray:
    """Every image's class residuals, without itself, its copies or its group."""
    gallery = fitted.gallery
    classes, kin, everyone = gallery.classes, gallery.kin, np.arange(len(gallery))
    # Among many images, the blend's few weights owe little to any one label.
    is_large_blend = weighing_of(fitted.stages) is not None and len(gallery) >= _LARGE_BLEND
    if is_large_blend or not fitted.projection_memorises:
        parts = [
            fitted.classifier.class_residuals(
                fitted.samples[batch, 0], fitted.atoms_of(sharing(kin, everyone[batch]))
            )
            for batch in gen_batches(len(gallery), _BATCH)
        ]
        return np.concatenate(parts)
    folds = fold(classes, min(_FOLDS, _class_sizes(classes, kin).max()), 0, kin)
    fitted, residuals = fitted.with_all_described(), np.empty((len(gallery), classes.max() + 1))
    for number in np.unique(folds):
        tried, rest = everyone[folds == number], fitted.refitted(everyone[folds != number])
        features = rest.stages.transform_views(take(gallery.prepared, tried), 1)[:, 0]
        found = rest.classifier.class_residuals(features)
        residuals[tried] = found.max(axis=1, keepdims=True)
        residuals[np.ix_(tried, np.unique(classes[folds != number]))] = found
    return residuals


def _chances_of_being_wrong(residuals: np.ndarray, given: np.ndarray) -> tuple[Any, Any]:
    """The chance that each given class is wrong, and the likeliest other class.

    A class's margin is its lead over the best of the rest. Those of the given classes are taken for
    a mixture of right and wrong ones, where a wrong one's is like that of any class not given.
    Expectation-maximisation finds both distributions and the share that is wrong.
    """
    squares, is_given = residuals.astype(float) ** 2, np.eye(residuals.shape[1], dtype=bool)[given]
    best, second = np.sort(squares, axis=1)[:, :2].T[..., None]
    margins = np.where(squares == best, second, best) - squares
    own, others = margins[is_given], margins[~is_given]
    likelier = np.where(is_given, np.inf, squares).argmin(axis=1)
    guessing = binom(len(given), np.bincount(given).max() / len(given))
    if guessing.sf(np.sum(own > 0) - 1) > _BY_LUCK:
        return np.zeros(len(given)), likelier
    chances = 0.5 * (own < 0)
    for _ in range(_ROUNDS):
        share = np.clip(chances.mean(), 1e-4, _MOST_WRONG)
        right = _log_density(own, own, 1 - chances)
        wrong = _log_density(own, others, np.repeat(1 - chances, residuals.shape[1] - 1))
        chances = (own < 0) * expit(logit(share) + wrong - right)
    return chances, likelier


def _log_density(at: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of a logistic distribution fitted to the values. A normal one's tails would be too light."""
    mean = np.average(values, weights=weights)
    deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return logistic.logpdf(at, mean, deviation * np.sqrt(3) / np.pi + 1e-9)


def _likest(fitted: FittedRecipe, features: np.ndarray, number: int) -> np.ndarray:
    """The images of a class whose features are nearest to these."""
    members = np.flatnonzero(fitted.gallery.classes == number)
    distances = np.linalg.norm(fitted.samples[members, 0] - features, axis=1)
    return members[np.argsort(distances, kind="stable")[:_NEIGHBOURS]]

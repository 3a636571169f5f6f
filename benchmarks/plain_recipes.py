"""The recipes as a user would put them together from the plain steps and classifiers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import plain_features as plain
from plain_classifiers import joint, robust, src
from plain_features import Step, chain, flatten, in_batches, unit


@dataclass
class Model:
    """Fitted steps and a classifier."""

    steps: list[Step]
    classifier: Any
    sharpness: float = 15

    def residuals(self, images: np.ndarray) -> np.ndarray:
        return self.classifier.residuals(chain(self.steps, images))

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.classifier(chain(self.steps, images))


def fixed(steps: list[Step], classifier: Any, images: np.ndarray, labels: np.ndarray) -> Model:
    """A recipe whose steps learn nothing."""
    return Model(steps, classifier(chain(steps, images), labels))


_small = [partial(plain.resample, side=20), flatten]
_nearest = partial(plain.resize, side=96, method="INTER_NEAREST_EXACT")
src_paper = partial(
    fixed, [partial(plain.crop, side=80), *_small], partial(src, penalty=0.01, mode=1)
)
occluded = partial(fixed, [_nearest, flatten], robust)


def sar(images: np.ndarray, labels: np.ndarray) -> Model:
    head = [plain.ranks, partial(plain.resample, side=48), partial(plain.centre, smoothing=3)]
    chips, random = chain(head, images), np.random.default_rng(0)
    count = min(600, 56 * 2**20 // (4 * 128 * len(images)))
    turn, down, across = random.uniform(-1, 1, (3, count)) * (np.arange(count) > 0)
    turn *= np.radians(55) * np.sqrt(np.arange(count) / 600)
    cos, sin, side = np.cos(turn), np.sin(turn), (-1) ** np.arange(count)
    maps = np.array([[cos, -sin, 1.6 * down], [side * sin, side * cos, 1.6 * across]])
    views = [partial(plain.warp, maps=maps.transpose(2, 0, 1), size=(36, 36)), flatten]
    reduce = plain.pca(chain(views, random.permutation(chips)[: 4096 // count + 1]), 128)
    atoms = in_batches(partial(chain, [*views, reduce]), 2048 // count, chips)
    steps = [*head, partial(plain.crop, side=36), flatten, reduce]
    return Model(steps, src(atoms, labels.repeat(count), 0.1, pos=True))


def edges(images: np.ndarray, grid: int = 12) -> np.ndarray:
    maps = unit(flatten(np.sqrt(plain.gabor(plain.logarithm(images, 0.004), 4, np.pi, grid))))
    if images.ndim == 3:
        return maps
    return np.hstack([maps, plain.colours(np.uint8(images), min(grid, 4))])


def mirrored(images: np.ndarray) -> np.ndarray:
    """Each image, then its mirror image."""
    return np.stack([images, images[:, :, ::-1]], axis=1).reshape(-1, *images.shape[1:])


def projected(rows: np.ndarray, labels: np.ndarray) -> Model:
    """From the features of `faces` to labels."""
    some = np.random.default_rng(0).permutation(len(rows))[:4096]
    reduce = plain.discriminant(rows[some], labels[some])
    return Model([reduce], src(reduce(rows), labels, pos=True))


def faces(images: np.ndarray, labels: np.ndarray, calibrated: bool = False) -> Model:
    shrink = partial(plain.resample, side=64)
    rows, labels = edges(mirrored(shrink(images))), labels.repeat(2)
    model = projected(rows, labels)
    model.steps[:0] = [shrink, edges]
    if calibrated:
        model.sharpness = sharpness(*cross_validate(projected, rows, labels, 2))
    return model


def pixels(images: np.ndarray, labels: np.ndarray, calibrated: bool = False) -> Model:
    fit, rows = partial(fixed, [], partial(src, penalty=0.003)), chain(_small, images)
    model = Model(_small, fit(rows, labels).classifier)
    if calibrated:
        model.sharpness = sharpness(*cross_validate(fit, rows, labels, 1))
    return model


def cross_validate(
    fit: Callable[..., Model], rows: np.ndarray, labels: np.ndarray, n_views: int
) -> tuple[np.ndarray, np.ndarray]:
    """The class residuals of up to 1,000 images, a fifth left out at a time, and their classes."""
    names, owners = np.unique(labels), np.arange(len(rows)) // n_views
    held, size = np.random.default_rng(0).permutation(owners[-1] + 1)[:1000], owners[-1] // 5 + 1

    def residuals(fold: np.ndarray) -> np.ndarray:
        kept = ~np.isin(owners, fold)
        found = np.ones((len(fold), len(names)))
        model = fit(rows[kept], labels[kept])
        found[:, np.isin(names, labels[kept])] = model.residuals(rows[fold * n_views])
        return found

    return in_batches(residuals, size, held), np.searchsorted(names, labels[held * n_views])


def sharpness(residuals: np.ndarray, classes: np.ndarray) -> float:
    """The factor on the residuals whose softmax best predicts the classes."""
    factors = np.geomspace(1, 100, 30)
    return max(
        factors,
        key=lambda f: np.log(softmax(-f * residuals)[np.arange(len(classes)), classes]).sum(),
    )


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def mixed(images: np.ndarray, labels: np.ndarray, gabor: bool = True, deep: bool = True) -> Model:
    kinds = [plain.gabor] * gabor + ([plain.vgg(4)] if deep else [])
    steps = [partial(plain.resample, side=96), plain.logarithm, partial(plain.mix, kinds)]
    rows = chain(steps, images)
    reduce = plain.pca(rows, 150, whiten=True)
    return Model([*steps, reduce], joint(reduce(rows), labels, penalty=0.03, pos=True))

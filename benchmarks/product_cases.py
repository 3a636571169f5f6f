"""Each transformer, classifier and recipe, paired with its plain script."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.neighbors import NearestCentroid

import plain_classifiers as models
import plain_features as plain
import plain_recipes as recipes
import sparsight
from crops import spoilt
from plain_features import Step
from samples import Sides
from sparsight import Recognizer, features


@dataclass(frozen=True, eq=False)
class Case:
    """`script` fits to images and labels, and returns the function to apply."""

    ours: Any
    script: Callable[[np.ndarray, np.ndarray], Step]
    kind: str  # of crops
    prepare: Callable[[Sides], Sides] = lambda sides: sides
    tolerance: float = 1e-3  # for a transformer: a share of the result's norm
    # For a projection, whose axes are not unique: its coordinates are judged by their accuracy.
    judge: Any = None
    most: int = 10_000  # images, unless more are asked for by name


def both(step: Step) -> Callable[[Sides], Sides]:
    return lambda sides: sides._replace(images=step(sides.images), queries=step(sides.queries))


def vectors(side: int) -> Callable[[Sides], Sides]:
    shrink = features.Resample(side, dtype=np.float32).transform
    return both(lambda images: plain.flatten(shrink(images)))


def noisy(sides: Sides) -> Sides:
    return sides._replace(queries=spoilt(sides.queries))


def stateless(ours: Any, step: Callable, kind: str, *arguments: Any, **options: Any) -> Case:
    return Case(ours, lambda *_: lambda images: step(images, *arguments), kind, **options)


class AllViews(features.Views):
    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.expand(X, range(self.count))


_views = AllViews(8, 36, shift=2, rotation=20, scale=0.1)
_maps = both(features.Gabor().transform)
_nearest_mean = NearestCentroid()

TRANSFORMERS = {
    "Crop": stateless(features.Crop(64), lambda x: np.float64(plain.crop(x, 64)), "scenes"),
    "Resample": stateless(features.Resample(28), plain.resample, "scenes", 28, tolerance=0.01),
    "Resample-plain": stateless(
        features.Resample(28, antialias=False), plain.resize, "faces", 28, "INTER_LINEAR"
    ),
    "Subsample": stateless(
        features.Subsample(48), plain.resize, "faces", 48, "INTER_NEAREST_EXACT"
    ),
    "Flatten": stateless(features.Flatten(), lambda x: np.float64(x.reshape(len(x), -1)), "chips"),
    "Logarithm": stateless(features.Logarithm(), plain.logarithm, "faces"),
    "Ranks": stateless(features.Ranks(), plain.ranks, "chips"),
    "Centre": stateless(
        features.Centre(3), plain.centre, "chips", 3, prepare=both(np.float32), tolerance=0.02
    ),
    "Views": stateless(
        _views, plain.warp, "faces", _views.maps(range(8)), (36, 36), tolerance=0.01
    ),
    "Colours": stateless(features.Colours(), plain.colours, "scenes", tolerance=0.1),
    "Gabor": stateless(features.Gabor(), plain.gabor, "faces", tolerance=0.01),
    "ShapeFeatures": stateless(features.ShapeFeatures(16), plain.shapes, "chips"),
    "AdaptiveWeighting": stateless(
        features.AdaptiveWeighting(), plain.weigh, "faces", prepare=_maps
    ),
    "MixedFeatures": stateless(
        features.MixedFeatures(features.Gabor()),
        partial(plain.mix, [plain.gabor]),
        "faces",
        tolerance=0.01,
    ),
    "DeepFeatures": Case(features.DeepFeatures("vgg16"), lambda *_: plain.vgg(8), "scenes"),
    "PCA": Case(
        features.PCA(),
        lambda rows, _: plain.pca(rows, 100),
        "chips",
        vectors(45),
        judge=_nearest_mean,
    ),
    "Discriminant": Case(
        features.Discriminant(), plain.discriminant, "faces", vectors(45), judge=_nearest_mean
    ),
}

CLASSIFIERS = {
    "SRC": Case(sparsight.SRC(), models.src, "chips", vectors(18)),
    "ExtendedSRC": Case(sparsight.ExtendedSRC(), models.extended, "faces", vectors(18)),
    "JointSRC": Case(sparsight.JointSRC(), models.joint, "faces", vectors(18)),
    "RobustSRC": Case(
        sparsight.RobustSRC(), models.robust, "faces", lambda s: noisy(vectors(18)(s))
    ),
    "CRC": Case(sparsight.CRC(), models.crc, "faces", vectors(18)),
    "LR": Case(sparsight.LR(), models.lr, "faces", vectors(18)),
    # A rougher solution, with the faster growth of Lin, Chen and Ma and no incoherence.
    "LR-rough": Case(
        sparsight.LR(), partial(models.lr, incoherence=0, growth=1.5), "faces", vectors(18)
    ),
    "DLRR": Case(sparsight.DLRR(), models.dlrr, "faces", vectors(18)),
    "SDD": Case(sparsight.SDD(), models.sdd, "faces", vectors(18)),
}

RECIPES = {
    "pixels": Case(Recognizer("pixels"), recipes.pixels, "faces"),
    "src-paper": Case(Recognizer("src-paper"), recipes.src_paper, "chips"),
    "sar": Case(Recognizer("sar", options={"parts": False}), recipes.sar, "chips"),
    "faces": Case(Recognizer("faces"), recipes.faces, "faces"),
    "occluded": Case(Recognizer("occluded"), recipes.occluded, "faces", noisy, most=1000),
    "ajsr": Case(Recognizer("ajsr"), partial(recipes.mixed, deep=False), "faces"),
    "d-ajsr": Case(
        Recognizer("d-ajsr", backbone="vgg16"),
        partial(recipes.mixed, gabor=False),
        "faces",
        most=1000,
    ),
    "m-jsr": Case(Recognizer("m-jsr", backbone="vgg16"), recipes.mixed, "faces", most=1000),
    # The script is told the recipe that auto keeps to, and tests nothing.
    "auto-faces": Case(Recognizer(), recipes.faces, "faces"),
}

"""Why an image got its label."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsight.classifiers.base import NO_SAMPLE, SHARED
from sparsight.features import DeepFeatures, Flatten, Gabor, Ranks
from sparsight.features._images import Images
from sparsight.model.blending import weighing_of
from sparsight.model.fitted import FittedRecipe
from sparsight.model.gallery import make_thumbnails
from sparsight.recipes.parsing import estimators_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A dense code gives every image some weight, so only so many of them are listed.
_MOST_OF_DENSE = 20
_KINDS = {DeepFeatures: "network", Gabor: "edges", Ranks: "ranks"}


@dataclass(frozen=True, eq=False)
class Contribution:
    """A training image's part in a code."""

    index: int  # among the model's images
    path: str | None
    label: Any
    weight: float  # summed over its views
    picture: np.ndarray  # of its heaviest view
    id: int | None = None  # as in the model's `ids_`


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `Recognizer.explain`.

    Pictures are images as the recipe sees them: cropped, resampled and with their levels changed.
    For a model of feature vectors they are the vectors, of shape (d,).

    Attributes
    ----------
    label
        What `predict` answers.
    classes, probabilities, residuals : ndarray of shape (n_classes,)
    contributions : list of Contribution
        The training images in the code, heaviest first; of a dense code, the first 20.
    picture : ndarray of shape (h, w) or (h, w, bands)
    reconstructions : ndarray of shape (n_classes, *picture.shape)
        Each class's training pictures, blended with the code's weights. If the features are not
        the pixels themselves, the blend only illustrates the reconstruction that was scored.
    occlusion : ndarray of the picture's shape
        The code's sparse error, if it has one over the pixels; otherwise the picture less the sum
        of the reconstructions.
    familiarity : float
        What `score_samples` gives.
    is_aligned : bool
        Whether the recipe compares pictures place by place. If it does not, as with a network's
        embeddings, pictures are mere thumbnails, and their blends say nothing about the answer.
    has_occlusion : bool
        Whether `occlusion` is a sparse error.
    kinds : dict
        The share that each kind of feature has in the answer's lead over the runner-up, largest
        first. It is what the lead loses when that kind is replaced by the training images' mean.
    """

    label: Any
    classes: np.ndarray
    probabilities: np.ndarray
    residuals: np.ndarray
    contributions: list[Contribution]
    picture: np.ndarray
    reconstructions: np.ndarray
    occlusion: np.ndarray
    familiarity: float = math.nan
    is_aligned: bool = True
    has_occlusion: bool = False
    kinds: dict[str, float] = field(default_factory=dict)

    def figure(self) -> "Figure":
        """Draw the query, the best classes and the heaviest training images."""
        from sparsight.model.figure import draw

        return draw(self)


def take_apart(fitted: FittedRecipe, image: Images, features: np.ndarray) -> dict[str, Any]:
    """The fields of an `Explanation` that come from one image's code."""
    classifier, stages, gallery = fitted.classifier, fitted.stages, fitted.gallery
    if not hasattr(classifier, "coefficients"):
        raise ValueError(f"explain needs a sparse code, which {type(classifier).__name__} has not")
    code = classifier.coefficients(features)[0]
    weights = _view_weights(fitted, code)
    if weights.all():
        weights[np.argsort(-np.abs(weights.sum(axis=1)), kind="stable")[_MOST_OF_DENSE:]] = 0

    is_aligned = gallery.thumbnails is None and weighing_of(stages) is None
    if gallery.thumbnails is None:
        picture = stages.expand_views(stages.prepare_images(image), [0])[0]
    else:
        picture = make_thumbnails(image)[0]
    blends = np.zeros((len(classifier.classes_), *picture.shape))
    contributions = []
    for index in np.flatnonzero(weights.any(axis=1)).tolist():
        views = np.flatnonzero(weights[index])
        own, stored = weights[index, views], gallery.pictures[index : index + 1]
        pictures = np.asarray(stages.expand_views(stored, views) if is_aligned else stored)
        pictures = np.broadcast_to(pictures, (len(views), *pictures.shape[1:]))
        if pictures.shape[1:] == picture.shape:
            lengths = np.linalg.norm(pictures.reshape(len(views), -1), axis=1)
            scaled = own / np.where(lengths > 0, lengths, 1)
            blends[gallery.classes[index]] += np.tensordot(scaled, pictures, 1)
        path, label = gallery.paths[index], gallery.labels.item(index)
        heaviest = pictures[np.abs(own).argmax()].copy()
        contributions.append(
            Contribution(index, path, label, float(own.sum()), heaviest, gallery.ids.item(index))
        )

    error = code[len(classifier.atom_classes_) :]
    are_pixels = is_aligned and all(isinstance(step, Flatten) for step in stages.describe)
    has_occlusion = bool(error.any() and are_pixels and not stages.project)
    if has_occlusion:
        gain = np.linalg.norm(picture)
        occlusion = gain * classifier.dictionary_.identity * error.reshape(picture.shape)
    else:
        total = blends.sum(axis=0)
        gain = np.vdot(total, picture) / (np.vdot(total, total) or 1)
        occlusion = picture - gain * total
    return {
        "contributions": sorted(contributions, key=lambda part: -abs(part.weight)),
        "picture": picture,
        "reconstructions": gain * blends,
        "occlusion": occlusion,
        "is_aligned": is_aligned,
        "has_occlusion": has_occlusion,
        "kinds": _deciding_kinds(fitted, image),
    }


def _deciding_kinds(fitted: FittedRecipe, image: Images) -> dict[str, float]:
    stages = fitted.stages
    if (weighing := weighing_of(stages)) is None:
        steps = estimators_in([*stages.fixed_steps, *stages.project])
        kinds = sorted({_KINDS[type(step)] for step in steps if type(step) in _KINDS})
        return {" and ".join(kinds) or ("pixels" if image[0].ndim > 1 else "vectors"): 1.0}
    end = stages.project.index(weighing) + 1
    weighed = replace(stages, project=stages.project[:end]).transform(image)
    weights = weighing.kind_weights()
    rows = np.vstack([weighed, *(weighed * (weighing.kinds() != kind) for kind in weights)])
    features = replace(stages, project=stages.project[end:]).project_rows(rows)
    squares = fitted.classifier.class_residuals(features) ** 2
    ranked = np.argsort(squares[0], kind="stable")
    leads = squares[:, ranked[:2][-1]] - squares[:, ranked[0]]
    losses = np.maximum(leads[0] - leads[1:], 0)
    if not losses.any():  # There is one class, or the query is the mean itself.
        return weights
    shares = zip(weights, (losses / losses.sum()).tolist(), strict=True)
    return dict(sorted((pair for pair in shares if pair[1] > 0), key=lambda pair: -pair[1]))


def image_weights(fitted: FittedRecipe, features: np.ndarray) -> np.ndarray:
    """Each training image's weight in each query's code: shape (n_queries, n_images)."""
    codes = fitted.classifier.coefficients(features)
    return np.array([_view_weights(fitted, code).sum(axis=1) for code in codes])


def _view_weights(fitted: FittedRecipe, code: np.ndarray) -> np.ndarray:
    """Trace a code to the views that its atoms were made from: shape (n_images, n_views).

    The images of a class share the weight of an atom that stands for all of it.
    """
    samples, owners = fitted.classifier.atom_samples_, fitted.classifier.atom_classes_
    code, classes = code[: len(samples)], fitted.gallery.classes
    traced = samples != NO_SAMPLE
    weights = np.zeros(fitted.samples.shape[:2])
    np.add.at(weights.reshape(-1), samples[traced], code[traced])
    collective, sizes = ~traced & (owners != SHARED), np.bincount(classes)
    totals = np.bincount(owners[collective], code[collective], len(sizes))
    weights[:, 0] += (totals / sizes)[classes]
    return weights

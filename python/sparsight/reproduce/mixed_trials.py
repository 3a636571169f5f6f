"""The methods that the M-JSR paper compares, and one split's run of each."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.utils import gen_batches

from sparsight.classifiers import DLRR, LR, SDD, SRC, ExtendedSRC
from sparsight.datasets import Dataset
from sparsight.evaluation.cache import Cache, fingerprint
from sparsight.features import PCA, Flatten, Resample
from sparsight.features._images import check_images
from sparsight.features.intensity import to_grey
from sparsight.model.copies import digests
from sparsight.model.store import BLOCK, FeatureStore, are_uniform, network_digests
from sparsight.recipes import Stages
from sparsight.recipes.named.mixed import ajsr, d_ajsr

_PIXELS = (48, 42)
_TOLERANCE = 3e-4  # of the low-rank decompositions


@dataclass(frozen=True)
class Method:
    """Kinds of features, joined; perhaps a low-rank cleaning; then PCA and a classifier."""

    kinds: tuple[str, ...]
    pca: PCA
    classifier: Any
    cleaner: Any = None


def _on_pixels(classifier: Any, cleaner: Any = None) -> Method:
    """With M-JSR's own PCA, so that only the features and the dictionary differ."""
    return Method(("pixels",), ajsr().project[0], classifier, cleaner)


def _on_maps(*kinds: str) -> Method:
    return Method(kinds, ajsr().project[0], ajsr().classify)


METHODS = {
    "SRC": _on_pixels(SRC()),
    "ESRC": _on_pixels(ExtendedSRC()),
    "LR": _on_pixels(SRC(), LR(tol=_TOLERANCE)),
    "DLRR": _on_pixels(SRC(), DLRR()),
    # Centring makes each prototype minus the sum of the others, which signed codes would exploit.
    "SDD": _on_pixels(SRC(positive=True), SDD(tol=_TOLERANCE)),
    "AJSR": _on_maps("gabor"),
    "D-AJSR": _on_maps("deep"),
    "M-JSR": _on_maps("gabor", "deep"),
}


@dataclass(frozen=True)
class Extractor:
    """Stages whose fixed steps give features that all splits may share."""

    stages: Stages
    identity: str  # what, beside the code, decides the features


def extractors(
    backbone: str | None, block: int, weights: str | os.PathLike[str] | None
) -> dict[str, Extractor]:
    """Each kind of feature's extractor. The network, if there is to be one, is loaded now."""
    grey = FunctionTransformer(to_grey)
    pixels = Stages(describe=(Resample(_PIXELS, dtype=np.float32), grey, Flatten(), Normalizer()))
    found = {
        "pixels": Extractor(_warmed(pixels), "pixels"),
        "gabor": Extractor(_warmed(ajsr()), "gabor"),
    }
    if backbone is None:
        if weights is not None:
            raise ValueError("weights were given, but the deep methods are left out")
        return found
    without = "--no-deep (backbone=None) leaves out the two methods that use a network"
    try:
        deep = _warmed(d_ajsr(backbone=backbone, block=block, weights=weights))
    except ImportError as error:
        raise ImportError(f"{error}; or else {without}") from error
    except OSError as error:
        if weights is not None:
            raise
        like = "vgg16's first two blocks have the same shape; " * (backbone == "vgg19")
        raise OSError(f"{error}. {like}{without}") from error
    identity = (
        f"{backbone}, block {block}, layers with SHA-256 {network_digests(deep.fixed_steps)[0]}"
    )
    return found | {"deep": Extractor(deep, identity)}


def _warmed(stages: Stages) -> Stages:
    """Ready to transform, with no first-call cost left to be timed."""
    image = np.eye(*_PIXELS)[None]
    stages.fit_fixed_steps(image)
    stages.describe_views(stages.prepare_images(image), [0])
    return stages


@dataclass(frozen=True)
class Features:
    """One kind of feature of every image, with its mean time for an image, and its fingerprint."""

    vectors: np.ndarray
    seconds: float
    key: str


def extract(
    extractor: Extractor, data: Dataset, cache: Cache, advance: Callable[[int], object]
) -> Features:
    """A batch at a time, so that an interrupted run loses little."""
    images = data.images if are_uniform(data.images) else check_images(data.images)
    store, parts = FeatureStore(images, cache), []
    for batch in gen_batches(len(data), BLOCK):
        parts.append(np.asarray(store.select(batch).described(extractor.stages)))
        advance(batch.stop - batch.start)
    key = fingerprint(extractor.identity, digests(data.images))
    return Features(np.concatenate(parts), store.seconds / len(data), key)


def run_split(
    method: Method,
    features: Sequence[Features],
    labels: np.ndarray,
    split: tuple[np.ndarray, np.ndarray],
    dimensions: Sequence[int],
) -> dict[str, Any]:
    """For each dimension: "accuracy", cumulative "variance", the number of components "kept", and
    the seconds of "training" and "testing", to which all work that the dimensions share counts."""
    train, test = split
    atoms, queries = (np.hstack([kind.vectors[side] for kind in features]) for side in split)
    owners = labels[train]

    start = perf_counter()
    cleaner = method.cleaner and clone(method.cleaner).fit(atoms, owners)
    if cleaner:
        atoms, owners = cleaner.dictionary_.atoms, cleaner.classes_[cleaner.atom_classes_]
    # The leading coordinates are those that a smaller PCA would give.
    pca = clone(method.pca).set_params(n_components=max(dimensions))
    atoms = pca.fit_transform(atoms)
    fitted = perf_counter()
    queries = pca.transform(cleaner.clean(queries) if cleaner else queries)
    per_image = sum(kind.seconds for kind in features)
    shared_training = per_image * len(train) + fitted - start
    shared_testing = per_image * len(test) + perf_counter() - fitted

    kept = np.minimum(dimensions, pca.n_components_)
    accuracy, training, testing = np.empty((3, len(kept)))
    for i, count in enumerate(kept):
        start = perf_counter()
        model = clone(method.classifier).fit(atoms[:, :count], owners)
        fitted = perf_counter()
        accuracy[i] = np.mean(model.predict(queries[:, :count]) == labels[test])
        training[i] = shared_training + fitted - start
        testing[i] = shared_testing + perf_counter() - fitted
    return {
        "accuracy": accuracy,
        "variance": np.cumsum(pca.explained_variance_ratio_)[kept - 1],
        "kept": kept,
        "training": training,
        "testing": testing,
    }

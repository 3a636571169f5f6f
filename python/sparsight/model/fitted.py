"""A recipe that has been fitted to a gallery: its projection, its atoms and its classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from sparsight.classifiers.base import NO_SAMPLE, ResidualClassifier, SparseClassifier
from sparsight.features import PCA, PartsPCA
from sparsight.features._images import Images, concatenate, take
from sparsight.model.gallery import Examples, Gallery
from sparsight.model.nearest import NearestAtom
from sparsight.model.store import FeatureStore, networks_in
from sparsight.recipes import Stages

#: The image of an atom that was made from no one image.
NO_IMAGE = -1

# The projection learns from about this many views, of at least so many kinds.
_LEARNING_ROWS = 4096
_LEARNING_VIEWS = 16
# Described rows are kept for the next fit of the projection, up to this size or from a network.
_KEPT_BYTES = 256 << 20
# With so many rows a dimension, a projection that sees no labels owes little to any one image.
_AMPLE_ROWS = 10
# A query's nearest atom is sought among each image's first views, about this many in all.
_COMPARED_ATOMS = 8192


class Evidence(NamedTuple):
    """What a classifier makes of some queries. Each field has an entry for each."""

    residuals: np.ndarray  # of each class
    shares: np.ndarray  # how much of the query its best class rebuilds
    signals: np.ndarray  # the query less any sparse error
    distances: np.ndarray  # from that to the nearest atom, as in `NearestAtom`


@dataclass(frozen=True, eq=False)
class FittedRecipe:
    """Changes give a new one. Row ``i * n_views + j`` of its classifier is view j of image i."""

    stages: Stages
    gallery: Gallery
    samples: np.ndarray  # (n_images, n_views, n_features)
    n_learnt: int  # the projection was learnt from so many of the first images
    # The projection's input for all views of some of the first images. It only saves time.
    described: Images = field(default_factory=list, repr=False)
    described_unlabelled: Images | None = field(default=None, repr=False)

    @classmethod
    def fit(cls, stages: Stages, examples: Examples, store: FeatureStore | None = None) -> Self:
        """Fit new stages. A `store` holds the same images."""
        stages.fit_fixed_steps(examples.images)
        is_shelved = store is not None and _learns_at_once(stages, len(store))
        known = store.described(stages) if store is not None and is_shelved else None
        return cls.learn(stages, Gallery.prepare(stages, examples, store), known)

    @classmethod
    def learn(
        cls,
        stages: Stages,
        gallery: Gallery,
        known: Images | None = None,
        unlabelled: Images | None = None,
    ) -> Self:
        """Fit the projection and the classifier. The last two are described rows at hand."""
        n_images, count = len(gallery), stages.count_views()
        described = _describe(stages, gallery, [] if known is None else known)
        if unlabelled is None and len(gallery.unlabelled):
            unlabelled = stages.describe_views(gallery.unlabelled, [0])

        def fit_projection(rows: Images, sources: np.ndarray) -> tuple[Stages, np.ndarray]:
            labels = gallery.labels[sources]
            return stages.fit_projection(rows, labels, lambda: gallery.kin[sources], unlabelled)

        if len(described) == n_images * count:
            stages, rows = fit_projection(described, np.arange(n_images).repeat(count))
            samples = rows.reshape(n_images, count, *rows.shape[1:])
            samples = samples[:, : stages.count_views(n_images, rows[0].nbytes)]
        else:
            # With nothing to learn, one view tells how large an atom is.
            picks = list(_spread(n_images, count)) if stages.project else [(0, np.arange(1))]
            parts = [stages.describe_views(take(gallery.prepared, own), [v]) for v, own in picks]
            stages, rows = fit_projection(
                concatenate(parts), np.concatenate([own for _, own in picks])
            )
            n_views = stages.count_views(n_images, rows[0].nbytes)
            samples = stages.transform_views(gallery.prepared, n_views)
        is_small = len(described) and len(described) * described[0].nbytes <= _KEPT_BYTES
        kept = described if is_small or networks_in(stages.describe) else []
        fitted = cls(stages, gallery, samples, n_images, kept, unlabelled)
        return fitted.with_classifier(stages.classify)

    @property
    def classifier(self) -> Any:
        return self.stages.classify

    @property
    def residual_classifier(self) -> ResidualClassifier:
        if not isinstance(self.classifier, ResidualClassifier):
            raise ValueError(
                "scores, unknown images and model files need a pipeline that ends in one of "
                f"sparsight's classifiers, not {type(self.classifier).__name__}"
            )
        return self.classifier

    @property
    def n_views(self) -> int:
        return self.samples.shape[1]

    @cached_property
    def atom_images(self) -> np.ndarray:
        """The position of the image that each of the classifier's atoms came from, or NO_IMAGE."""
        rows = self.classifier.atom_samples_
        return np.where(rows == NO_SAMPLE, NO_IMAGE, rows // self.n_views)

    @property
    def projection_memorises(self) -> bool:
        """Whether the projection treats the images that it learnt from unlike new ones."""
        n_rows = min(self.n_learnt * self.stages.count_views(), max(_LEARNING_ROWS, self.n_learnt))
        is_ample = n_rows >= _AMPLE_ROWS * self.samples[0, 0].size
        return not all(
            is_ample
            and (
                type(step) in (StandardScaler, PartsPCA) or (type(step) is PCA and not step.whiten)
            )
            for step in self.stages.project
        )

    @cached_property
    def folds(self) -> dict[bytes, Any]:
        """What `hold_out` has found for each fold that it has tried, which cost a fit apiece."""
        return {}

    def evidence(self, features: np.ndarray, hidden: csr_array | None = None) -> Evidence:
        """Code queries. `hidden` (n_queries, n_images) marks images that a query may not use."""
        classifier = self.residual_classifier
        exclude = None if hidden is None else self.atoms_of(hidden)
        residuals, signals = classifier.residuals_and_signals(features, exclude)
        # Nothing is left of a zero query, although no class has rebuilt any of it.
        shares = classifier.rebuilt_share(residuals) * signals.any(axis=1)
        return Evidence(residuals, shares, signals, self.distances(signals, hidden))

    def atoms_of(self, images: csr_array) -> csr_array:
        """A mask (n, n_images) of images as a mask of their atoms."""
        return images @ self._atoms_by_image

    def distances(self, signals: np.ndarray, hidden: csr_array | None = None) -> np.ndarray:
        """From each signal to the nearest view of an image that is not hidden from it."""
        n_views = self._nearest.shape[0] // len(self.gallery)
        views = None if hidden is None else hidden[:, np.arange(len(self.gallery)).repeat(n_views)]
        return self._nearest.distances(signals, views, self.stages.n_threads)

    def with_classifier(self, classifier: Any) -> Self:
        """With a copy of this classifier, fitted to the samples."""
        rows = self.samples.reshape(-1, *self.samples.shape[2:])
        classifier = clone(classifier).fit(rows, self.gallery.labels.repeat(self.n_views))
        return replace(self, stages=replace(self.stages, classify=classifier))

    def with_all_described(self) -> Self:
        """An equivalent that `refitted` is quicker for, where it is to be called many times."""
        return replace(self, described=_describe(self.stages, self.gallery, self.described))

    def refitted(self, kept: np.ndarray | None = None) -> Self:
        """Learnt anew from its gallery, or from the images at these rising positions alone."""
        if kept is None:
            return self.learn(self.stages, self.gallery, self.described, self.described_unlabelled)
        count = self.stages.count_views()
        rows = (kept[kept < len(self.described) // count, None] * count + np.arange(count)).ravel()
        known = take(self.described, rows) if len(rows) else None
        return self.learn(self.stages, self.gallery.only(kept), known, self.described_unlabelled)

    def extended(self, gallery: Gallery) -> Self:
        """For a gallery that has grown. The projection stays, and only the new images pass it."""
        n_views = self.stages.count_views(len(gallery), self.samples[0, 0].nbytes)
        n_views = min(n_views, self.n_views)
        more = self.stages.transform_views(gallery.prepared[len(self.gallery) :], n_views)
        samples = np.concatenate([self.samples[:, :n_views], more], dtype=self.samples.dtype)
        return replace(self, gallery=gallery, samples=samples).with_classifier(self.classifier)

    def __getstate__(self) -> dict[str, Any]:
        parts = {name: vars(self)[name] for name in self.__dataclass_fields__}
        return parts | {"described": [], "described_unlabelled": None}

    @cached_property
    def _nearest(self) -> NearestAtom:
        views = self.samples[:, : max(1, _COMPARED_ATOMS // len(self.gallery))]
        return NearestAtom(views.reshape(-1, *views.shape[2:]))

    @cached_property
    def _atoms_by_image(self) -> csr_array:
        atoms = np.flatnonzero(self.atom_images != NO_IMAGE)
        is_sparse = isinstance(
            self.classifier, SparseClassifier
        )  # It may have atoms for errors too.
        shape = (
            len(self.gallery),
            self.classifier.dictionary_.n_atoms if is_sparse else len(self.atom_images),
        )
        return csr_array((np.ones(len(atoms), bool), (self.atom_images[atoms], atoms)), shape)


def _learns_at_once(stages: Stages, n_images: int) -> bool:
    """Whether there is a projection, and it learns from every view of every image."""
    are_few = stages.views is None or n_images * stages.count_views() <= _LEARNING_ROWS
    return bool(stages.project) and are_few


def _describe(stages: Stages, gallery: Gallery, known: Images) -> Images:
    """The rows that a projection learns from at once, which begin with `known`; or else none."""
    if not _learns_at_once(stages, len(gallery)):
        return []
    count = stages.count_views()
    rest = gallery.prepared[len(known) // count :]
    return concatenate([known, stages.describe_views(rest, range(count))]) if len(rest) else known


def _spread(n_images: int, count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Views, each with the images that supply it, so that all images take turns."""
    n_views = min(count, max(_LEARNING_VIEWS, _LEARNING_ROWS // n_images))
    each = min(n_images, _LEARNING_ROWS // n_views)
    order = np.random.default_rng(0).permutation(n_images)
    for view in range(n_views):
        yield view, order[(view * each + np.arange(each)) % n_images]

"""The training images that a model remembers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsight._paths import relative_names
from sparsight.features import Resample
from sparsight.features._images import Images, concatenate, take
from sparsight.features.weighing import first_of_each
from sparsight.model.copies import find_copies, merge
from sparsight.model.store import FeatureStore
from sparsight.model.structure import are_featureless
from sparsight.recipes import Stages

NO_GROUP = 0
_THUMBNAIL = 64
# A class may be given featureless queries if this share of its own images are even nearly so.
_FEATURELESS_SHARE = 0.25
_FEATURELESS_SLACK = 2


@dataclass(frozen=True, eq=False)
class Examples:
    """Checked images or vectors to learn from, and what is known of each."""

    images: Images
    labels: np.ndarray
    paths: Sequence[str | None]  # absolute
    groups: Sequence[Any] | None = None
    root: str | None = None  # of their data set
    unlabelled: Images = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Gallery:
    """Every field down to `thumbnails` has an entry for each image, in the order of their learning.

    Attributes
    ----------
    ids : ndarray
        Numbers that stay with the images whatever is added or removed, and are never used again.
    labels : ndarray
    names : list of str or None
        Paths from the data's root. They alone are saved.
    paths : list of str or None
        Where the files are, as far as that is known.
    groups : ndarray
        A hash of each image's group, or `NO_GROUP`.
    featureless : ndarray of bool
        Whether the image is blank or noise, or nearly.
    prepared : ndarray or list of ndarray
        The output of the recipe's first stage.
    thumbnails : ndarray or None
        Small pictures, where that stage has turned images into something else.
    next_id : int
    root : str or None
        The folder that the names start from.
    given_copies : ndarray or None
        In place of those that the pictures show.
    unlabelled : ndarray or list of ndarray
        Prepared images without labels, which only the projection learns from.
    """

    ids: np.ndarray
    labels: np.ndarray
    names: list[str | None]
    paths: list[str | None]
    groups: np.ndarray
    featureless: np.ndarray
    prepared: Images
    thumbnails: np.ndarray | None
    next_id: int
    root: str | None = None
    given_copies: np.ndarray | None = None
    unlabelled: Images = field(default_factory=list)

    @classmethod
    def prepare(cls, stages: Stages, examples: Examples, store: FeatureStore | None) -> Self:
        """A gallery of these examples, through the first stage. A `store` holds the same images."""
        prepared = (
            stages.prepare_images(examples.images) if store is None else store.prepared(stages)
        )
        gallery, others = cls.of(examples, prepared), examples.unlabelled
        return (
            replace(gallery, unlabelled=stages.prepare_images(others)) if len(others) else gallery
        )

    @classmethod
    def of(cls, examples: Examples, prepared: Images) -> Self:
        """A gallery of these examples, which a recipe has `prepared`."""
        pictured = examples.images[0].ndim == 1 or _are_pictures(prepared, examples.images)
        return cls._of(examples, prepared, not pictured, None)

    @classmethod
    def _of(cls, examples: Examples, prepared: Images, shrink: bool, root: str | None) -> Self:
        images, labels, count = examples.images, examples.labels, len(examples.labels)
        root = examples.root or root
        names, own_root = relative_names(examples.paths, set(map(str, labels.tolist())), root)
        groups = [None] * count if examples.groups is None else examples.groups
        return cls(
            ids=np.arange(count),
            labels=labels,
            names=names,
            paths=list(examples.paths),
            groups=np.array([_group_number(group) for group in groups], np.int64),
            featureless=are_featureless(images, _FEATURELESS_SLACK),
            # The caller may go on to change an array that no step has copied.
            prepared=take(prepared, np.arange(count)) if prepared is images else prepared,
            thumbnails=make_thumbnails(images) if shrink else None,
            next_id=count,
            root=root or own_root,
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def pictures(self) -> Images:
        return self.prepared if self.thumbnails is None else self.thumbnails

    @cached_property
    def classes(self) -> np.ndarray:
        """Each image's place among the sorted labels."""
        return np.unique(self.labels, return_inverse=True)[1]

    @cached_property
    def featureless_classes(self) -> np.ndarray:
        """Whether blanks or noise are usual in each class, and not just a stray empty frame."""
        sizes = np.bincount(self.classes)
        return np.bincount(self.classes, self.featureless) >= _FEATURELESS_SHARE * sizes

    @cached_property
    def copies(self) -> np.ndarray:
        """A number for each image, which its copies and mirrored copies share."""
        if self.given_copies is not None:
            return self.given_copies
        return find_copies(self.pictures, self.labels).near

    @cached_property
    def units(self) -> np.ndarray:
        """A number for each image, shared by those that must be held out together."""
        alone = -1 - np.arange(len(self))
        return merge(self.copies, np.where(self.groups == NO_GROUP, alone, self.groups))

    @cached_property
    def kin(self) -> np.ndarray:
        """`units`, or where they would leave most classes no second one, `copies`."""
        n_units = np.bincount(self.classes[first_of_each(self.classes, self.units)])
        return self.units if np.median(n_units) > 1 else self.copies

    def extended(self, examples: Examples, prepared: Images) -> Self:
        """With more images, at the end."""
        more = self._of(examples, prepared, self.thumbnails is not None, self.root)
        return replace(
            self,
            ids=np.r_[self.ids, self.next_id + more.ids],
            labels=np.concatenate([self.labels, more.labels]),
            names=self.names + more.names,
            paths=self.paths + more.paths,
            groups=np.r_[self.groups, more.groups],
            featureless=np.r_[self.featureless, more.featureless],
            prepared=concatenate([self.prepared, more.prepared]),
            thumbnails=None if more.thumbnails is None else np.r_[self.thumbnails, more.thumbnails],
            next_id=self.next_id + len(more),
            given_copies=None,
        )

    def only(self, kept: np.ndarray) -> Self:
        """The images at these positions."""
        return replace(
            self,
            ids=self.ids[kept],
            labels=self.labels[kept],
            names=[self.names[position] for position in kept],
            paths=[self.paths[position] for position in kept],
            groups=self.groups[kept],
            featureless=self.featureless[kept],
            prepared=take(self.prepared, kept),
            thumbnails=None if self.thumbnails is None else self.thumbnails[kept],
            given_copies=None,
        )


def make_thumbnails(images: Images) -> np.ndarray:
    return Resample(_THUMBNAIL, dtype=np.float32).transform(images)


def _are_pictures(prepared: Images, images: Images) -> bool:
    shapes = {(), (3,), images[0].shape[2:]}
    return isinstance(prepared, np.ndarray) and prepared.ndim > 2 and prepared.shape[3:] in shapes


def _group_number(group: Any) -> int:
    """A group's name may be a person's, and only its equality to others is needed."""
    if str(group) in ("", "None", "nan", "<NA>"):
        return NO_GROUP
    digest = hashlib.sha256(str(group).encode(errors="surrogatepass")).digest()
    return 1 + int.from_bytes(digest[:7])

"""A recipe's steps, by what they run on and whether they learn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import gen_batches
from sklearn.utils.validation import has_fit_parameter

from sparsight._memory import require_memory
from sparsight.features import Crop, Frame, Ranks, Resample, Subsample, Views
from sparsight.features._images import Images, check_size, concatenate, empty

# Images, or views, whose features are held at once.
_BATCH = 512
_VIEW_BATCH = 2048
# The pixels of views, which far outgrow their features, are held up to about this size.
_VIEW_BYTES = 32 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Stages:
    """The steps from images to labels. Every stage but the last may be empty.

    Attributes
    ----------
    prepare : tuple of transformers
        Run once an image, and learn nothing. A model keeps their output in place of the image.
    views : Views or None
        Makes several views of each prepared training image. A query gets the plain one.
    describe : tuple of transformers
        Run once a view, and learn nothing, so that their output serves any training set.
    project : tuple of transformers
        Run once a view, and learn from the training set.
    classify : classifier
    radar : bool
        Whether the images are taken to be radar chips, whatever they look like.
    names : tuple of str
        Of all steps, in `pipeline`. By default they come from the steps' types.
    """

    prepare: tuple[Any, ...] = ()
    views: Views | None = None
    describe: tuple[Any, ...] = ()
    project: tuple[Any, ...] = ()
    classify: Any = None
    radar: bool = False
    names: tuple[str, ...] = ()

    @property
    def fixed_steps(self) -> list[Any]:
        """Those that no training set has a bearing on."""
        return [*self.prepare, *([] if self.views is None else [self.views]), *self.describe]

    @property
    def pipeline(self) -> Pipeline:
        """The very same steps, as scikit-learn strings them together."""
        steps = [*self.fixed_steps, *self.project, self.classify]
        if not self.names:
            return make_pipeline(*steps)
        return Pipeline(list(zip(self.names, steps, strict=True)))

    @property
    def window(self) -> tuple[int, int] | None:
        """The middle part of an image that is looked at, if that is not all of it."""
        for step in self.prepare:
            match step:
                case Crop(size=size) | Ranks(size=size) | Resample(crop=size):
                    return None if size is None else check_size(size)
                case Subsample():
                    break
        return None

    @property
    def side(self) -> int | None:
        """The longer side to which whole images are resampled, if that is the first step."""
        match self.prepare[:1]:
            case [Resample(size=size, crop=None) | Subsample(size=size) | Frame(size=size)]:
                return max(check_size(size))
        return None

    @property
    def n_threads(self) -> int | None:
        """The classifier's, which holds for all coding."""
        return getattr(self.classify, "n_threads", None)

    def count_views(self, n_images: int = 1, atom_bytes: int = 1) -> int:
        """How many views each image gets, by default where memory is no concern."""
        return 1 if self.views is None else self.views.affordable(n_images, atom_bytes)

    def fit_fixed_steps(self, images: Images) -> None:
        """They learn nothing, but some must be fitted before they run. One image is enough."""
        sample = images[:1]
        with config_context(transform_output="default"):
            for step in self.fixed_steps:
                if step is self.fixed_steps[-1]:
                    step.fit(sample, None)
                else:
                    sample = step.fit(sample, None).transform(sample)

    def fit_projection(
        self,
        rows: Images,
        labels: np.ndarray,
        groups: Callable[[], np.ndarray] | None = None,
        unlabelled: Images | None = None,
    ) -> tuple[Self, np.ndarray]:
        """Stages with a new projection, learnt from described rows, and what it makes of them.

        Steps that take them get a number for each row that its kin share, and unlabelled rows.
        """
        project = tuple(clone(step) for step in self.project)
        with config_context(transform_output="default"):
            for place, step in enumerate(project):
                more: dict[str, Any] = {}
                if groups is not None and has_fit_parameter(step, "groups"):
                    more["groups"] = groups()
                if unlabelled is not None and has_fit_parameter(step, "unlabelled"):
                    more["unlabelled"] = _apply(project[:place], unlabelled)
                rows = step.fit_transform(rows, labels, **more)
        return replace(self, project=project), _as_array(rows)

    def prepare_images(self, images: Images) -> Images:
        if not self.prepare:
            return images
        first, *others = gen_batches(len(images), _BATCH)
        parts = [_apply(self.prepare, images[first])]
        if others:  # The parts, and then their join.
            n_bytes = 2 * len(images) * sum(item.nbytes for item in parts[0]) / _BATCH
            require_memory(n_bytes, f"preparing {len(images):,} images")
        return concatenate(parts + [_apply(self.prepare, images[batch]) for batch in others])

    def expand_views(self, prepared: Images, views: Any) -> Images:
        """The views with these numbers: all of the first image's, then the second's..."""
        return prepared if self.views is None else self.views.expand(prepared, views)

    def describe_views(self, prepared: Images, views: Any) -> Images:
        """The projection's input, with a row for each of `expand_views`."""
        n_bytes = len(views) * sum(item.size for item in prepared[:1]) * np.float32().itemsize
        step = max(_VIEW_BYTES // max(n_bytes, 1), 1)
        parts = (prepared[start : start + step] for start in range(0, len(prepared) or 1, step))
        return concatenate([_apply(self.describe, self.expand_views(own, views)) for own in parts])

    def project_rows(self, described: Images) -> np.ndarray:
        """The classifier's input."""
        return _as_array(_apply(self.project, described))

    def transform_views(self, prepared: Images, n_views: int) -> np.ndarray:
        """The classifier's input (n_images, n_views, ...), made a batch at a time."""
        step = _BATCH if n_views == 1 else max(1, _VIEW_BATCH // n_views)
        for batch in gen_batches(len(prepared), step):
            rows = self.project_rows(self.describe_views(prepared[batch], range(n_views)))
            if batch.start == 0:
                samples = empty((len(prepared), n_views, *rows.shape[1:]), rows.dtype)
            samples[batch] = rows.reshape(-1, *samples.shape[1:])
        return samples

    def transform(self, images: Images) -> np.ndarray:
        """The classifier's input for queries."""
        prepared = (self.prepare_images(images[b]) for b in gen_batches(len(images), _BATCH))
        return np.concatenate([self.transform_views(part, 1)[:, 0] for part in prepared])


def _apply(steps: Iterable[Any], data: Any) -> Any:
    with config_context(transform_output="default"):
        for step in steps:
            data = step.transform(data)
    return data


def _as_array(rows: Images) -> np.ndarray:
    if isinstance(rows, list) and len({np.shape(row) for row in rows}) > 1:
        raise ValueError("the images differ in size; start the pipeline with a Resample step")
    return np.asarray(rows)

"""All that a fit leaves, as one value that never changes."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from sparsight._lazy import Lazy
from sparsight.features._images import Images
from sparsight.model.background import Background, background_atoms, margins
from sparsight.model.calibration import LOWEST, Calibration, calibrate
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Examples, Gallery
from sparsight.model.nearest import NearestAtom
from sparsight.recipes import Stages

# What was learnt from all images is learnt again once they have grown by this factor, so that the
# work for each added image stays bounded; or once a class is mostly new, with this many images.
_STALE_GROWTH = 1.1
_STALE_CLASS = 3


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted recipe, with what it takes to check queries and to say how sure an answer is.

    `added`, `without` and `relabelled` give a new model, and leave this one as it is.
    """

    fitted: FittedRecipe
    form: Form
    background: Background
    calibration: Lazy[Calibration]  # plain predictions do without it
    n_calibrated: int  # how many images there were when it was due
    choice: str  # the recipe in words
    verdict: str = ""  # how that did on held-out images, if they chose it

    @classmethod
    def of(
        cls,
        fitted: FittedRecipe,
        form: Form,
        choice: str,
        verdict: str = "",
        background: Background | None = None,
    ) -> Self:
        """A model that will calibrate itself when first asked."""
        form = replace(form, radar=form.radar or fitted.stages.radar)
        background = background or Background.of(form, fitted.stages, fitted.samples[0, 0].size)
        calibration = Lazy(partial(calibrate, fitted, background, form.radar))
        return cls(fitted, form, background, calibration, len(fitted.gallery), choice, verdict)

    @property
    def stages(self) -> Stages:
        return self.fitted.stages

    @property
    def gallery(self) -> Gallery:
        return self.fitted.gallery

    @property
    def classes(self) -> np.ndarray:
        return self.fitted.classifier.classes_

    @cached_property
    def background_atoms(self) -> NearestAtom | None:
        return background_atoms(self.stages, self.background.describe(self.stages))

    def judge(self, features: np.ndarray, featureless: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class residuals and the familiarity of queries, of which some are blank or noise."""
        evidence = self.fitted.evidence(features)
        best = evidence.residuals.argmin(axis=1)
        own = margins(
            self.background_atoms, evidence.signals, evidence.distances, self.stages.n_threads
        )
        # A class may itself be of empty frames, or of one colour.
        is_expected = featureless & self.gallery.featureless_classes[best]
        own[is_expected] = np.inf
        scores = self.calibration.get().familiarity.score(
            evidence.shares + self._offsets[best], own
        )
        scores[featureless & ~is_expected] = LOWEST
        return evidence.residuals, scores

    def added(self, examples: Examples) -> Self:
        """With more training images."""
        fitted, form = self.fitted, self.form.with_images(examples.images)
        gallery = self.gallery.extended(examples, self.stages.prepare_images(examples.images))
        if _is_projection_stale(fitted, gallery):
            fitted = replace(fitted, gallery=gallery).refitted()
        else:
            fitted = fitted.extended(gallery)
        grown = replace(self, fitted=fitted, form=form)
        return grown._recalibrated() if len(gallery) >= _STALE_GROWTH * self.n_calibrated else grown

    def with_background(self, images: Images) -> Self:
        """With more examples of what is no class."""
        background = self.background.with_examples(self.stages.prepare_images(images))
        return replace(self, background=background)._recalibrated()

    def without(self, gone: np.ndarray) -> Self:
        """Without the images of this mask. All is learnt again, so that nothing of them is left."""
        self.background.simulated.get()  # Until then it holds on to the old projection.
        fitted = self.fitted.refitted(np.flatnonzero(~gone))
        return replace(self, fitted=fitted, verdict="")._recalibrated()

    def relabelled(self, labels: np.ndarray) -> Self:
        """With these labels for the same images."""
        fitted = replace(self.fitted, gallery=replace(self.gallery, labels=labels))
        return replace(self, fitted=fitted.refitted(), verdict="")._recalibrated()

    def _recalibrated(self) -> Self:
        return self.of(self.fitted, self.form, self.choice, self.verdict, self.background)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self.calibration.get().familiarity.offsets_of(self.classes)


def _is_projection_stale(fitted: FittedRecipe, gallery: Gallery) -> bool:
    """Whether it should be learnt again, now that the gallery has grown to this one.

    A projection that memorises has drawn together each class that it saw. One that it has not seen
    stays scattered, so that it draws the others' queries while its own look unfamiliar.
    """
    growth = len(gallery) / fitted.n_learnt
    if not fitted.projection_memorises:
        return bool(fitted.stages.project) and growth >= 2
    sizes = np.bincount(gallery.classes)
    unseen = np.bincount(gallery.classes[fitted.n_learnt :], minlength=len(sizes))
    return growth >= _STALE_GROWTH or bool(np.any((unseen >= _STALE_CLASS) & (2 * unseen >= sizes)))

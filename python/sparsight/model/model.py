"""All that a fit leaves, as one value that never changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from sparsight._lazy import Lazy
from sparsight._text import shares_in_words
from sparsight.features import Turn
from sparsight.features._images import Images
from sparsight.model.background import Background, background_samples, margins
from sparsight.model.blending import weighing_of
from sparsight.model.calibration import LOWEST, Calibration, calibrate
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Examples, Gallery
from sparsight.model.nearest import NearestAtom
from sparsight.model.planning import Choice
from sparsight.recipes import Stages

# What was learnt from all images is learnt again once they have grown by this factor, so that the
# work for each added image stays bounded; or once a class is mostly new, with this many images.
_STALE_GROWTH = 1.1
_STALE_CLASS = 3
# The network, views and code are chosen again once the images or the classes have grown so much.
_OUTGROWN_IMAGES, _OUTGROWN_CLASSES = 2, 1.5


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted recipe, with what it takes to check queries and to say how sure an answer is.

    `added`, `without` and `relabelled` give a new model, and leave this one as it is.
    """

    fitted: FittedRecipe
    form: Form
    background: Background
    background_samples: Lazy[np.ndarray | None]
    calibration: Lazy[Calibration]  # plain predictions do without these two
    n_calibrated: int  # how many images there were when it was due
    choice: str  # the recipe in words
    verdict: str = ""  # how that did on held-out images, if they chose it
    family: str = ""  # as in `Choice`
    n_chosen: tuple[int, int] = (1, 1)  # how many images and classes there were at the choice

    @classmethod
    def of_choice(cls, choice: Choice, form: Form, background: Background | None = None) -> Self:
        fitted = choice.fitted
        if fitted.stages.side is None:
            form = replace(form, side=None)
        if form.look is None and choice.family == "sar":
            turns = [step.degrees for step in fitted.stages.prepare if isinstance(step, Turn)]
            form = replace(form, look=-float(sum(turns)) % 360)
        model = cls.of(fitted, form, choice.words, choice.verdict, background)
        return replace(
            model, family=choice.family, n_chosen=(len(fitted.gallery), len(model.classes))
        )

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
        samples = lazy_samples(fitted, background)
        return cls(
            fitted, form, background, samples, calibration, len(fitted.gallery), choice, verdict
        )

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
        samples = self.background_samples.get()
        return None if samples is None else NearestAtom(samples)

    @property
    def words(self) -> str:
        """The recipe in words, with the present weights of the kinds of feature if it has any."""
        words = self.choice
        if (weighing := weighing_of(self.stages)) is not None and self.family:
            words = f"{shares_in_words(weighing.kind_weights())}; {words}"
        if count := len(self.gallery.unlabelled):
            words += f"; {count:,} unlabelled images"
        return f"{words} ({self.verdict})" if self.verdict else words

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

    def added(self, examples: Examples, choose: Callable[[str, FittedRecipe], Choice]) -> Self:
        """With more training images. `choose` finds a family's stages for a changed gallery."""
        fitted, form = self.fitted, self.form.with_images(examples.images)
        gallery = self.gallery.extended(examples, self.stages.prepare_images(examples.images))
        n_images, n_classes = self.n_chosen
        has_more_classes = gallery.classes.max() + 1 >= _OUTGROWN_CLASSES * n_classes
        if self.family and (len(gallery) >= _OUTGROWN_IMAGES * n_images or has_more_classes):
            choice = choose(self.family, replace(fitted, gallery=gallery))
            return self.of_choice(choice, form, self.background)
        if _is_projection_stale(fitted, gallery):
            fitted = replace(fitted, gallery=gallery).refitted()
            samples = lazy_samples(fitted, self.background)
        else:
            fitted, samples = fitted.extended(gallery), self.background_samples
        grown = replace(self, fitted=fitted, form=form, background_samples=samples)
        return grown._recalibrated() if len(gallery) >= _STALE_GROWTH * self.n_calibrated else grown

    def with_background(self, images: Images) -> Self:
        """With more examples of what is no class."""
        background = self.background.with_examples(self.stages.prepare_images(images))
        return replace(self, background=background)._recalibrated()

    def without(self, gone: np.ndarray, choose: Callable[[str, FittedRecipe], Choice]) -> Self:
        """Without the images of this mask. All is learnt again, so that nothing of them is left."""
        self.background.simulated.get()  # Until then it holds on to the old projection.
        kept, background = np.flatnonzero(~gone), self.background.without(self.gallery.ids[gone])
        if self.family:
            choice = choose(self.family, replace(self.fitted, gallery=self.gallery.only(kept)))
            return self.of_choice(choice, self.form, background)
        return self.of(self.fitted.refitted(kept), self.form, self.choice, "", background)

    def relabelled(self, labels: np.ndarray) -> Self:
        """With these labels for the same images."""
        fitted = replace(self.fitted, gallery=replace(self.gallery, labels=labels))
        return replace(self, fitted=fitted.refitted(), verdict="")._recalibrated()

    def _recalibrated(self) -> Self:
        model = self.of(self.fitted, self.form, self.choice, self.verdict, self.background)
        return replace(model, family=self.family, n_chosen=self.n_chosen)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self.calibration.get().familiarity.offsets_of(self.classes)


def lazy_samples(fitted: FittedRecipe, background: Background) -> Lazy[np.ndarray | None]:
    return Lazy(partial(background_samples, replace(fitted.stages, classify=None), background))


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

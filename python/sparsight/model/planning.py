"""What the searches for a recipe's stages work with, and what they give."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sparsight.features import SemiSupervisedWhitening
from sparsight.features._images import Images, take
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Examples
from sparsight.model.store import FeatureStore
from sparsight.recipes import Stages
from sparsight.recipes.parsing import estimators_in

# How many training images are looked at to suit the first stage to them.
_GLANCE = 48


class Choice(NamedTuple):
    fitted: FittedRecipe
    words: str
    right: np.ndarray | None = None  # for each held-out image, if any were tried
    family: str = ""  # "sar" or "blend", whose later stages are chosen again as the model grows

    @property
    def verdict(self) -> str:
        if self.right is None or len(self.fitted.classifier.classes_) == 1:
            return ""
        if len(self.right) == 0:
            return "no class has a second image to test it on"
        return f"{self.right.sum()} of {len(self.right)} held-out images right"


@dataclass(frozen=True)
class Wishes:
    """The parameters of a `Recognizer` that bear on the choice."""

    options: Mapping[str, Any] = field(default_factory=dict)  # the recipe's
    deep: bool | None = None
    n_threads: int | None = None

    def applied(self, stages: Stages, has_unlabelled: bool) -> Stages:
        """New stages with the thread count, and with a step that learns from unlabelled images."""
        if self.n_threads is not None:
            set_threads(stages, self.n_threads)
        steps = stages.project
        if not has_unlabelled or any(isinstance(s, SemiSupervisedWhitening) for s in steps):
            return stages
        names = stages.names and (*stages.names[:-1], "semi-supervised", stages.names[-1])
        return replace(stages, project=(*steps, SemiSupervisedWhitening()), names=names)


@dataclass(frozen=True, eq=False)
class Task:
    """Training images, with their form. A `store` holds the same images."""

    form: Form
    examples: Examples
    store: FeatureStore | None
    wishes: Wishes

    def fit(self, stages: Stages) -> FittedRecipe:
        stages = self.wishes.applied(stages, len(self.examples.unlabelled) > 0)
        return FittedRecipe.fit(stages, self.examples, self.store)

    def glance(self) -> Images:
        """A few of the images, evenly spread."""
        count = len(self.examples.labels)
        return take(self.examples.images, np.linspace(0, count - 1, min(count, _GLANCE), dtype=int))


def set_threads(stages: Stages, n_threads: int | None) -> None:
    """The one thing about fitted steps that may change, since it has no bearing on results."""
    for step in estimators_in(stages.pipeline):
        if hasattr(step, "n_threads"):
            step.n_threads = n_threads

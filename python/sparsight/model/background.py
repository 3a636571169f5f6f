"""Images of no class, whose atoms compete with the classes' for every query."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from sparsight._lazy import Lazy
from sparsight.features._images import Images, concatenate
from sparsight.model.form import Form
from sparsight.model.nearest import NearestAtom
from sparsight.model.screen import Screen
from sparsight.model.simulation import simulate
from sparsight.model.store import networks_in
from sparsight.recipes import Stages

# Larger simulations would only be shrunk again, by any recipe that takes several sizes.
_LONGEST_SIDE = 128
# The user's examples get views as training images do, about this many in all.
_MOST_VIEWS = 2048


@dataclass(frozen=True, eq=False)
class Background:
    """Prepared images: simulated ones, which plain predictions do without, and the user's own.

    Their atoms stay out of the classes' dictionary, so they change no class's residual or rank.
    """

    simulated: Lazy[Images]
    examples: Images = field(default_factory=list)
    screen: Screen | None = None  # for a model of scenes whose boxes vary in size
    # The last description, after the steps that made it. A network would be slow to give it again.
    _kept: list[Any] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, form: Form, stages: Stages, n_features: int) -> Self:
        """For fitted stages, whose classifier takes so many features."""
        return cls(Lazy(partial(_simulate, form, replace(stages, classify=None), n_features)))

    def with_examples(self, prepared: Images) -> Self:
        return replace(self, examples=concatenate([self.examples, prepared]))

    def without(self, ids: np.ndarray) -> Self:
        """With nothing left of these training images."""
        return self if self.screen is None else replace(self, screen=self.screen.without(ids))

    def describe(self, stages: Stages) -> Images:
        """The projection's input."""
        if self._kept and self._kept[0][0] is stages.describe:
            return self._kept[0][1]
        n_views = min(stages.count_views(), max(1, _MOST_VIEWS // max(len(self.examples), 1)))
        kinds = (self.simulated.get(), [0]), (self.examples, range(n_views))
        rows = concatenate([[], *(stages.describe_views(own, v) for own, v in kinds if len(own))])
        if networks_in(stages.describe):
            self._kept[:] = [(stages.describe, rows)]
        return rows


def background_samples(stages: Stages, background: Background) -> np.ndarray | None:
    """The classifier's input for the background, if there is any."""
    described = background.describe(stages)
    return stages.project_rows(described) if len(described) else None


def background_atoms(stages: Stages, described: Images) -> NearestAtom | None:
    return NearestAtom(stages.project_rows(described)) if len(described) else None


def margins(
    atoms: NearestAtom | None, signals: np.ndarray, distances: np.ndarray, n_threads: int | None
) -> np.ndarray:
    """How much farther signals are from the background's atoms than these distances to a class's.

    A zero signal is background itself.
    """
    to_background = 1 if atoms is None else atoms.distances(signals, None, n_threads)
    return to_background * signals.any(axis=1) - distances


def _simulate(form: Form, stages: Stages, n_features: int) -> Images:
    """There is no telling what background looks like among vectors, or to steps that refuse it."""
    if form.is_table:
        return []
    scale = min(1, _LONGEST_SIDE / max(form.typical_size))
    height, width = (max(round(scale * side), 1) for side in form.typical_size)
    for size in dict.fromkeys([stages.window or (height, width), form.typical_size]):
        images = simulate(form, size)
        with suppress(ValueError):
            if stages.transform(images[:1]).size == n_features:
                return stages.prepare_images(images)
    return []

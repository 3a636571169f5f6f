"""What ``auto`` chooses among."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.preprocessing import Normalizer, StandardScaler

from sparsight.classifiers import SRC
from sparsight.features import Discriminant, Flatten, Resample, Views
from sparsight.recipes.named.faces import faces, gabor_and_colour
from sparsight.recipes.named.sar import sar
from sparsight.recipes.stages import Stages

_PIXELS_SIDE = 24
# Fewer samples leave too few in a fold to fit a projection to.
_FEWEST_TO_PROJECT = 10


@dataclass(frozen=True)
class Plan:
    """A variation on the recipe ``faces``, or with ranks as features, on ``sar``."""

    features: str
    views: str
    projection: str
    penalty: float

    def build(self, side: int, most_views: int | None = None) -> Stages:
        """Stages for images whose shorter side is about this long."""
        stages = sar(penalty=self.penalty) if self.features == "ranks" else self._optical(side)
        if most_views is not None and stages.views is not None:
            stages.views.set_params(count=min(stages.views.count, most_views))
        return stages

    def _optical(self, side: int) -> Stages:
        stages, count = faces(penalty=self.penalty), 12
        if self.features == "pixels":
            side, count = min(side, _PIXELS_SIDE), 48
            # The projection takes off a mean, so pixels must first lose their units.
            describe = (Flatten(),) if self.projection == "no" else (Flatten(), Normalizer())
            stages = replace(stages, prepare=(Resample(side, dtype=np.float32),), describe=describe)
        else:
            side = stages.prepare[0].size
        if self.features == "textures":
            stages = replace(stages, describe=(gabor_and_colour(1),))
        moves: dict[str, Any] = {"shift": side / 16, "scale": 0.1}
        views = {
            "plain": Views(1),
            "mirrored": stages.views,
            "moved": Views(count, rotation=15, **moves),
            "turned": Views(count, rotation=180, mirror=True, **moves),
        }
        project = () if self.projection == "no" else stages.project
        return replace(stages, views=views[self.views], project=project)

    def __str__(self) -> str:
        name = f"{_NAMED[self]}: " if self in _NAMED else ""
        return (
            f"{name}{self.features} as features, {self.views} views, {self.projection} "
            f"projection, penalty {self.penalty}"
        )


RADAR = Plan("ranks", "radar", "principal", sar().classify.penalty)
EDGES = Plan("edges", "mirrored", "discriminant", faces().classify.penalty)
PIXELS = replace(EDGES, features="pixels", views="moved", projection="no")
_NAMED = {RADAR: "sar", EDGES: "faces"}


def vector_candidates(labels: np.ndarray, n_features: int) -> Iterator[tuple[str, Stages]]:
    """The stages to try on feature vectors, each with its description, the likeliest first."""

    def coding(penalty: float, positive: bool = True, **steps: Any) -> Stages:
        return Stages(**steps, classify=SRC(penalty=penalty, positive=positive, balanced=True))

    project = len(labels) >= _FEWEST_TO_PROJECT and len(np.unique(labels)) < len(labels)
    if project and n_features > 1:
        stages = coding(0.01, prepare=(Normalizer(),), project=(Discriminant(),))
        yield "unit vectors, discriminant projection", stages
    yield "vectors as given, non-negative codes", coding(0.05)
    # Images under changing light lie in subspaces, which signed codes span.
    yield "vectors as given, signed codes", coding(0.003, positive=False)
    # For features in unlike units.
    yield "standardised vectors", coding(0.05, project=(StandardScaler(),))
    if project:
        stages = coding(0.01, project=(StandardScaler(), Discriminant()))
        yield "standardised vectors, discriminant projection", stages

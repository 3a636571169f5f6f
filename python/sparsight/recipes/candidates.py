"""What ``auto`` chooses among."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import Normalizer, StandardScaler

from sparsight.classifiers import SRC
from sparsight.features import Discriminant, Flatten, Resample, Views
from sparsight.recipes.named.faces import faces
from sparsight.recipes.stages import Stages

_SMALL_SIDE = 32  # below it, Gabor filters have little to work on
_PIXELS_SIDE = 24
# Fewer samples leave too few in a fold to fit a projection to.
_FEWEST_TO_PROJECT = 10


def aligned_candidate(side: int) -> tuple[str, Stages]:
    """The specialist for aligned objects in images with this shorter side, and its description."""
    if side >= _SMALL_SIDE:
        return "aligned edges, on discriminant directions", faces()
    side = min(side, _PIXELS_SIDE)
    stages = replace(
        faces(),
        prepare=(Resample(side, dtype=np.float32),),
        views=Views(48, rotation=15, shift=side / 16, scale=0.1),
        describe=(Flatten(),),
        project=(),
    )
    return "aligned pixels, with moved views", stages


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

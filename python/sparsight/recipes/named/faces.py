"""For roughly aligned faces, or other objects, under changing light."""

import numpy as np
from sklearn.pipeline import FeatureUnion, make_pipeline

from sparsight.classifiers import SRC
from sparsight.features import (
    Colours,
    Discriminant,
    Gabor,
    Logarithm,
    MixedFeatures,
    Resample,
    Views,
)
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages


@recipe("faces", "Gabor maps of the logarithm, on discriminant directions")
def faces(dimensions: int = 150, penalty: float = 0.05) -> Stages:
    return Stages(
        prepare=(Resample(64, dtype=np.float32),),
        views=Views(2, mirror=True),
        describe=(_gabor_and_colour(),),
        project=(Discriminant(dimensions),),
        classify=SRC(penalty=penalty, positive=True, balanced=True),
    )


def _gabor_and_colour() -> FeatureUnion:
    """Gabor magnitudes of the logarithm, which light barely changes, and the tints beside them."""
    maps = MixedFeatures(Gabor(scales=4, grid=12, sigma=np.pi), weighting=False)
    edges = make_pipeline(Logarithm(0.004), maps)
    return FeatureUnion([("edges", edges), ("colours", Colours(4))])

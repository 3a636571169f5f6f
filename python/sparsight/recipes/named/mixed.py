"""The recipes of the mixed-feature paper: M-JSR, and its halves AJSR and D-AJSR."""

import os

import numpy as np

from sparsight.classifiers import JointSRC
from sparsight.features import PCA, DeepFeatures, Gabor, Logarithm, MixedFeatures, Resample
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages

Weights = str | os.PathLike[str] | None

_SIZE = 96
_POOL = 8
_DIMENSIONS = 150


@recipe("m-jsr", "Gabor and VGG19 maps over a joint dictionary")
def m_jsr(
    dimensions: float = _DIMENSIONS,
    backbone: str = "vgg19",
    block: int | None = None,
    weights: Weights = None,
) -> Stages:
    """See `PCA` and `DeepFeatures` for the options."""
    return _stages(dimensions, Gabor(pool=_POOL), _deep_maps(backbone, block, weights))


@recipe("ajsr", "m-jsr on Gabor maps alone")
def ajsr(dimensions: float = _DIMENSIONS) -> Stages:
    """It needs no torch."""
    return _stages(dimensions, Gabor(pool=_POOL), None)


@recipe("d-ajsr", "m-jsr on VGG19 maps alone")
def d_ajsr(
    dimensions: float = _DIMENSIONS,
    backbone: str = "vgg19",
    block: int | None = None,
    weights: Weights = None,
) -> Stages:
    return _stages(dimensions, None, _deep_maps(backbone, block, weights))


def _deep_maps(backbone: str, block: int | None, weights: Weights) -> DeepFeatures:
    # Each of VGG's blocks halves the maps, so these cells match the Gabor ones.
    pool = {1: _POOL, 2: _POOL // 2, 3: _POOL // 4}.get(2 if block is None else block, 1)
    return DeepFeatures(backbone, block, pool, weights=weights)


def _stages(dimensions: float, gabor: Gabor | None, deep: DeepFeatures | None) -> Stages:
    return Stages(
        prepare=(Resample(_SIZE, dtype=np.float32), Logarithm()),
        describe=(MixedFeatures(gabor, deep),),
        project=(PCA(dimensions, whiten=True, shrinkage=1.0),),
        # Centring makes two classes each other's negatives, which signed codes cannot tell apart.
        classify=JointSRC(penalty=0.03, positive=True),
    )

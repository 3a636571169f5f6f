"""For photographs and scenes, which need not be aligned."""

import os

from sklearn.preprocessing import Normalizer

from sparsight.classifiers import JointSRC
from sparsight.features import DeepFeatures, Discriminant, Flatten
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages


@recipe("deep", "DINOv2 embeddings over a joint dictionary")
def deep(
    dimensions: int = 400,
    backbone: str = "dinov2",
    weights: str | os.PathLike[str] | None = None,
) -> Stages:
    return Stages(
        prepare=(DeepFeatures(backbone, weights=weights),),
        describe=(Flatten(), Normalizer()),
        project=(Discriminant(dimensions, shrinkage=0.5),),
        classify=JointSRC(penalty=0.1, positive=True),
    )

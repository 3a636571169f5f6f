"""For any images: many kinds of feature, each weighed by what it tells of the classes."""

import os

from sparsight.classifiers import KernelCRC
from sparsight.features import PCA, BlockWeights, DeepFeatures, FeatureBlocks, Frame, PatchCodes
from sparsight.features.blocks import SIDE
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages

Weights = str | os.PathLike[str] | None

#: The side of the pictures that are kept for a network.
NETWORK_SIDE = 224


@recipe("blend", "edges, texture, patches, colour and pixels, each by its weight")
def blend(dimensions: float | None = None) -> Stages:
    """A `Recognizer` suits the frame, the views and the code to the training images."""
    return blend_stages(Frame(SIDE), None, dimensions)


@recipe("deep", "blend, with four depths of DINOv2")
def deep(
    dimensions: float | None = None, backbone: str = "dinov2", weights: Weights = None
) -> Stages:
    return blend_stages(Frame(NETWORK_SIDE), network_of(backbone, weights), dimensions)


def network_of(backbone: str = "dinov2", weights: Weights = None) -> DeepFeatures:
    return DeepFeatures(backbone, depths=4, weights=weights, white=255)


def blend_stages(frame: Frame, network: DeepFeatures | None, dimensions: float | None) -> Stages:
    # Until labels say otherwise, an object on a plain ground is known by its outline.
    weighing = BlockWeights({"edges": 50.0, "light": 0.05} if frame.centre else None)
    return Stages(
        prepare=(frame,),
        describe=(FeatureBlocks(network),),
        project=(PatchCodes(), weighing, *([] if dimensions is None else [PCA(dimensions)])),
        classify=KernelCRC(),
    )

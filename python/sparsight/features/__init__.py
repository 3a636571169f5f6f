"""scikit-learn transformers over images."""

from sparsight.features.blocks import FeatureBlocks
from sparsight.features.centring import Centre
from sparsight.features.colours import Colours
from sparsight.features.deep import DeepFeatures
from sparsight.features.discriminant import Discriminant
from sparsight.features.flatten import Flatten
from sparsight.features.frame import Frame
from sparsight.features.gabor import Gabor
from sparsight.features.geometry import Crop, Resample, Subsample, Turn
from sparsight.features.intensity import Logarithm
from sparsight.features.mixed import AdaptiveWeighting, MixedFeatures
from sparsight.features.parts import PartsPCA
from sparsight.features.patch_codes import PatchCodes
from sparsight.features.pca import PCA
from sparsight.features.ranks import Ranks
from sparsight.features.semi_supervised import SemiSupervisedWhitening
from sparsight.features.shape import ShapeFeatures
from sparsight.features.views import Views
from sparsight.features.weighing import BlockWeights

__all__ = [
    "PCA",
    "AdaptiveWeighting",
    "BlockWeights",
    "Centre",
    "Colours",
    "Crop",
    "DeepFeatures",
    "Discriminant",
    "FeatureBlocks",
    "Flatten",
    "Frame",
    "Gabor",
    "Logarithm",
    "MixedFeatures",
    "PartsPCA",
    "PatchCodes",
    "Ranks",
    "Resample",
    "SemiSupervisedWhitening",
    "ShapeFeatures",
    "Subsample",
    "Turn",
    "Views",
]

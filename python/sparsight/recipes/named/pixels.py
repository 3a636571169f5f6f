"""The recipes that code pixels as they are."""

import numpy as np

from sparsight.classifiers import SRC, RobustSRC
from sparsight.features import Flatten, Resample, Subsample
from sparsight.recipes.registry import recipe
from sparsight.recipes.stages import Stages


@recipe("pixels", "the whole image at 20x20, penalised l1")
def pixels(penalty: float = 0.003) -> Stages:
    """The plainest form of the method."""
    classifier = SRC(penalty=penalty, balanced=True)
    return Stages(prepare=(Resample(20),), describe=(Flatten(),), classify=classifier)


@recipe("occluded", "96x96 pixels with a sparse error")
def occluded() -> Stages:
    """For aligned images of which many pixels are hidden or corrupted."""
    pick = Subsample(96, dtype=np.float32)
    return Stages(prepare=(pick,), describe=(Flatten(),), classify=RobustSRC(balanced=True))


@recipe("src-paper", "the central 80x80 at 20x20, error-constrained l1")
def src_paper() -> Stages:
    """The SAR paper's pipeline."""
    shrink = Resample(20, crop=80)
    return Stages(prepare=(shrink,), describe=(Flatten(),), classify=SRC(max_error=0.1))

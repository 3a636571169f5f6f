"""Extended sparse representation classification."""

import numpy as np
from numpy.typing import NDArray

from sparsight.classifiers.base import Atoms, Rows
from sparsight.classifiers.variations import VariationClassifier
from sparsight.solvers.lowrank import class_means


class ExtendedSRC(VariationClassifier):
    """SRC that lends every class the variations seen in the others (Deng, Hu and Guo, 2012).

    The dictionary holds the samples, then each sample less its class's mean. Those differences
    stay in every class's reconstruction. Parameters and attributes are those of :class:`SRC`.
    """

    def _split(self, samples: Rows, classes: NDArray[np.intp]) -> tuple[Atoms, Rows]:
        variations = samples - class_means(samples, classes)[classes].astype(samples.dtype)
        return Atoms(samples, classes, np.arange(len(samples))), variations

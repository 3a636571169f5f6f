"""Classification over a joint dictionary."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparsight.classifiers.base import NO_SAMPLE, Atoms, Rows
from sparsight.classifiers.variations import VariationClassifier
from sparsight.solvers import joint_parts


@dataclass(repr=False, eq=False, kw_only=True)
class JointSRC(VariationClassifier):
    """SRC over the common and private parts of the joint sparsity model, as in M-JSR.

    The dictionary holds each class's common part, then each sample's private part. All private
    atoms stay in every class's reconstruction, so that only the common atoms compete. It suits
    classes that vary in like ways about one typical sample, as faces do under changing light.

    Parameters
    ----------
    basis : {"dct", "identity"}
        Where the parts are sparse; see :func:`sparsight.solvers.joint_parts`.

    The other parameters, and the attributes, are those of :class:`SRC`.
    """

    basis: str = "dct"

    def _split(self, samples: Rows, classes: NDArray[np.intp]) -> tuple[Atoms, Rows]:
        parts = joint_parts(samples, classes, basis=self.basis, n_threads=self.n_threads)
        sources = np.full(len(parts.common), NO_SAMPLE)
        return Atoms(parts.common, parts.classes, sources), parts.private

"""scikit-learn classifiers that pick the class whose atoms best rebuild a feature vector."""

from sparsight.classifiers.crc import CRC
from sparsight.classifiers.extended import ExtendedSRC
from sparsight.classifiers.joint import JointSRC
from sparsight.classifiers.kernel import KernelCRC
from sparsight.classifiers.lowrank import DLRR, LR, SDD
from sparsight.classifiers.parts import PartsSRC
from sparsight.classifiers.robust import RobustSRC
from sparsight.classifiers.src import SRC

__all__ = [
    "CRC",
    "DLRR",
    "LR",
    "SDD",
    "SRC",
    "ExtendedSRC",
    "JointSRC",
    "KernelCRC",
    "PartsSRC",
    "RobustSRC",
]

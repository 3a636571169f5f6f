"""Batched sparse coding: l1 minimisation, the group lasso and orthogonal matching pursuit."""

from sparsight.solvers.codes import Codes
from sparsight.solvers.dictionary import Dictionary
from sparsight.solvers.groups import group_lasso
from sparsight.solvers.joint import JointParts, joint_parts
from sparsight.solvers.l1 import lasso, lasso_path
from sparsight.solvers.pursuit import omp, simultaneous_omp

__all__ = [
    "Codes",
    "Dictionary",
    "JointParts",
    "group_lasso",
    "joint_parts",
    "lasso",
    "lasso_path",
    "omp",
    "simultaneous_omp",
]

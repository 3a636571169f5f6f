"""Telling targets from clutter by proposals that were checked against a user's boxes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve
from sklearn.metrics.pairwise import rbf_kernel

#: In place of a training image's id, for an atom of clutter.
CLUTTER = -1
SCREEN_ARRAYS = ("atoms", "overlaps", "moves", "ids")
#: The side of an atom's picture. Four more numbers follow it.
SIDE = 10

#: The most atoms of targets, and of clutter.
ATOMS_OF_A_KIND = 1000

_GAMMA = 0.7
_RIDGE, _BOX_RIDGE = 0.8, 1.0
# An atom votes 0 up to the first overlap with a true box, and 1 from the second.
_OVERLAPS = (0.25, 0.7)
# Only atoms with so much overlap say where the true box is.
_GUIDING_OVERLAP = 0.4


@dataclass(frozen=True, eq=False)
class Screen:
    """Atoms of targets and of clutter. A proposal's kernel ridge code over them gives their vote.

    Attributes
    ----------
    atoms : ndarray of shape (n, d)
    overlaps : ndarray of shape (n,)
        Of each atom's box with the nearest true one.
    moves : ndarray of shape (n, 4)
        From each side of the atom's box to the true one's, as shares of its width or height.
    ids : ndarray of shape (n,)
        The training image that the true box became, or `CLUTTER`.
    outshine : bool
        Whether the targets were among the brightest things in their scenes.
    """

    atoms: np.ndarray
    overlaps: np.ndarray
    moves: np.ndarray
    ids: np.ndarray
    outshine: bool

    @property
    def is_sound(self) -> bool:
        count = self.ids.size
        shapes = [getattr(self, name).shape for name in SCREEN_ARRAYS]
        is_shaped = shapes == [(count, SIDE * SIDE + 4), (count,), (count, 4), (count,)]
        return is_shaped and count <= 2 * ATOMS_OF_A_KIND and self.atoms.dtype == np.float32

    def vote(self, features: np.ndarray) -> np.ndarray:
        """For each proposal: about 1 for a target or 0 for clutter, and then its four moves."""
        return rbf_kernel(features, self.atoms, _GAMMA) @ self._weights

    def without(self, ids: np.ndarray) -> Self:
        """Without the atoms that show these training images."""
        kept = ~np.isin(self.ids, ids)
        return replace(self, **{name: getattr(self, name)[kept] for name in SCREEN_ARRAYS})

    @cached_property
    def _weights(self) -> np.ndarray:
        kernel = rbf_kernel(self.atoms, gamma=_GAMMA)
        weights = np.zeros((len(kernel), 5), np.float32)
        votes = np.interp(self.overlaps, _OVERLAPS, (0, 1))
        weights[:, 0] = _ridge(kernel, votes, _RIDGE)
        guides = np.flatnonzero(self.overlaps > _GUIDING_OVERLAP)
        weights[guides, 1:] = _ridge(kernel[np.ix_(guides, guides)], self.moves[guides], _BOX_RIDGE)
        return weights


def _ridge(kernel: np.ndarray, values: np.ndarray, ridge: float) -> np.ndarray:
    system = kernel + np.float32(ridge) * np.eye(len(kernel), dtype=np.float32)
    return solve(system, values.astype(np.float32), assume_a="pos")

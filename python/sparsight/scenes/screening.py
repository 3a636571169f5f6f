"""What a `Screen` sees of a proposal, and making one from scenes with true boxes."""

from typing import NamedTuple

import numpy as np

from sparsight.features import Resample
from sparsight.model.screen import ATOMS_OF_A_KIND, CLUTTER, SIDE, Screen
from sparsight.scenes.boxes import scaled, sizes_of
from sparsight.scenes.proposals import Proposals
from sparsight.scenes.tiles import Window

#: A proposal is seen with its surroundings, out to so many times its size.
CONTEXT = 1.5
# The weights of the picture, and of the logarithms of the contrast, the size, the elongation, and
# the size in cells.
_PICTURE_WEIGHT = 5
_WEIGHTS = (0.6, 0.15, 0.3, 0.3)
#: A proposal that overlaps no true box by more is clutter.
CLUTTER_OVERLAP = 0.2
_N_VIEWS = 8
_SWAPS = {1: [2, 1, 0, 3], 2: [0, 3, 2, 1], 4: [1, 0, 3, 2]}
_SIGNS = {1: [-1, 1, -1, 1], 2: [1, -1, 1, -1], 4: [1, 1, 1, 1]}


class Checked(NamedTuple):
    """Proposals that were compared with true boxes. The fields are as in `Screen`."""

    features: np.ndarray
    contrasts: np.ndarray
    overlaps: np.ndarray
    moves: np.ndarray
    ids: np.ndarray


def describe(
    plane: Window, proposals: Proposals, scale: np.ndarray, n_threads: int | None
) -> np.ndarray:
    """Features that no gain or offset of the scene changes."""
    chips = plane.cut(scaled(proposals.boxes, CONTEXT))
    pictures = Resample(SIDE, n_threads=n_threads).transform(chips).reshape(len(chips), -1)
    pictures -= np.median(pictures, axis=1, keepdims=True)
    tops = pictures.max(axis=1, keepdims=True)
    pictures = np.maximum(pictures / np.where(tops > 0, tops, np.inf), -1)
    sizes = sizes_of(proposals.boxes)
    width, height = np.log(sizes / scale).T
    in_cells = np.log(sizes).mean(axis=1) - np.log(proposals.cells)
    facts = np.log(proposals.contrasts), (width + height) / 2, np.abs(width - height), in_cells
    parts = _PICTURE_WEIGHT / SIDE * pictures, np.column_stack(facts) * _WEIGHTS
    return np.hstack(parts, dtype=np.float32)


def make_screen(checked: Checked, outshine: bool) -> Screen:
    """From seeded samples of mirrored and turned views. Clutter of high contrast is preferred."""
    random = np.random.default_rng(0)
    is_clutter = checked.overlaps <= CLUTTER_OVERLAP
    odds = np.where(is_clutter, checked.contrasts**2, 1)
    keys = random.random((len(odds), _N_VIEWS)) / odds[:, None]
    rows, views = np.divmod(np.argsort(keys, axis=None), _N_VIEWS)
    kinds = is_clutter[rows], ~is_clutter[rows]
    chosen = np.concatenate([np.flatnonzero(kind)[:ATOMS_OF_A_KIND] for kind in kinds])
    rows, views = rows[chosen], views[chosen]
    atoms, moves = checked.features[rows], checked.moves[rows]
    pictures = atoms[:, : SIDE * SIDE].reshape(-1, SIDE, SIDE).copy()
    turns = {1: np.s_[:, :, ::-1], 2: np.s_[:, ::-1]}
    for bit in (1, 2, 4):
        own = views & bit > 0
        pictures[own] = pictures[own][turns[bit]] if bit in turns else pictures[own].swapaxes(1, 2)
        moves[own] = moves[own][:, _SWAPS[bit]] * _SIGNS[bit]
    atoms[:, : SIDE * SIDE] = pictures.reshape(len(atoms), -1)
    ids = np.where(checked.overlaps[rows] > 0, checked.ids[rows], CLUTTER)
    return Screen(atoms, checked.overlaps[rows], moves, ids, outshine)

"""How plainly a proposal is a target. Evidence is the logit of a score: 0 is even."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from sparsight.model.background import margins
from sparsight.model.model import Model
from sparsight.model.nearest import NearestAtom
from sparsight.scenes.boxes import overlaps, sizes_of

# Below the first a proposal is clutter, and below the second if it has little contrast.
_CLUTTER, _FAINT_CLUTTER, _LITTLE_CONTRAST = -1.5, 3, 4
# A margin over the background is even at this share of the width that known images' margins have,
# and gains one for each such step. Widths count up to the last number.
_EVEN_MARGIN, _MARGIN_STEP, _WIDEST = 0.2, 0.24, 0.12
_EVEN_CONTRAST, _CONTRAST_WEIGHT = 12, 3
_EVEN_VOTE, _VOTE_STEP = 0.4, 0.13
# What is lost where all of the scene's clutter is brighter, and where all of a box is outside it.
# The first rises as a square root, so that a stranger that outshines everything is not dropped.
_DIMNESS, _OUTSIDE = 7, 4
_FEW_CLUTTER = 5


def of_votes(votes: np.ndarray) -> np.ndarray:
    """From a `Screen`."""
    return (votes - _EVEN_VOTE) / _VOTE_STEP


def of_margins(model: Model, features: np.ndarray, rivals: np.ndarray | None = None) -> np.ndarray:
    """From how much nearer the classes are than the background, or than `rivals` further atoms."""
    familiarity, distances = model.calibration.get().familiarity, model.fitted.distances(features)
    own = margins(model.background_atoms, features, distances, model.stages.n_threads)
    own = own if rivals is None else np.minimum(own, rivals - distances)
    shares = (own - familiarity.floor) / min(familiarity.width, _WIDEST)
    return (shares - _EVEN_MARGIN) / _MARGIN_STEP


def with_contrast(of_margins: np.ndarray, contrasts: np.ndarray, are_tight: bool) -> np.ndarray:
    """For bright targets. Tight chips show too little around them to tell clutter by.

    Otherwise contrast only saves what stands out plainly and is like neither class nor background.
    """
    own = _CONTRAST_WEIGHT * np.log(contrasts / _EVEN_CONTRAST)
    return own + of_margins.clip(-6, 3) / 3 if are_tight else of_margins + own.clip(0, 1.5)


def are_clutter(evidence: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Ground that is unlike the model's background has some evidence, but it has no contrast."""
    return evidence < np.where(contrasts < _LITTLE_CONTRAST, _FAINT_CLUTTER, _CLUTTER)


def doubts(
    are_bright: bool,
    boxes: np.ndarray,
    tops: np.ndarray,
    clutter: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """What the rest of the scene takes off. `clutter` has the tops of the clutter's peaks."""
    inside = sizes_of(boxes.clip(0, shape[::-1] * 2)).prod(axis=1) / sizes_of(boxes).prod(axis=1)
    return _DIMNESS * are_bright * np.sqrt(share_brighter(tops, clutter)) + _OUTSIDE * (1 - inside)


def share_brighter(tops: np.ndarray, clutter: np.ndarray) -> np.ndarray:
    """For each peak, the share of the clutter's that outshine it."""
    n_brighter = len(clutter) - np.searchsorted(np.sort(clutter), tops, "right")
    return n_brighter / (len(clutter) + _FEW_CLUTTER)


def rival_distances(
    clutter: np.ndarray, features: np.ndarray, n_threads: int | None
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From candidates' boxes and features to the nearest of the scene's own background atoms.

    An atom whose box overlaps a candidate's may show that very target, and is hidden from it.
    """
    atoms = NearestAtom(features)
    return lambda boxes, own: atoms.distances(
        own, csr_array(overlaps(boxes, clutter) > 0), n_threads
    )

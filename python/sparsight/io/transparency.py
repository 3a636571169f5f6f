"""What an alpha band means: no-data, the outline of a cut-out, or the picture itself."""

import numpy as np

from sparsight.io.missing import masked

# A true alpha band has at least this share of its pixels quite clear or quite opaque.
_DECIDED = 0.5
# A cut-out leaves so much of the border clear, and covers less of the picture than a disc would.
_CLEAR_BORDER, _MOST_COVERED = 0.8, 0.72
# Only a parallelogram's area is this close to 12 times the root of its covariance's determinant.
_SQUARENESS = 0.015
# A cut-out whose levels vary less than this share of the full range would vanish in its own mean.
_FAINT = 0.04


def is_alpha(band: np.ndarray) -> bool:
    """Writers call any fourth band alpha, so near infrared is told from it by its levels."""
    top = band.max()
    is_full = top == np.iinfo(band.dtype).max if band.dtype.kind == "u" else False
    return bool((is_full or top in (1, 255)) and np.mean((band == 0) | (band == top)) >= _DECIDED)


def without_alpha(image: np.ndarray) -> np.ndarray:
    """For (h, w, bands) whose last band is alpha. What lies under clear pixels has no effect.

    They are no-data, unless they give the picture its shape. Then they become a plain ground.
    """
    colours, alpha = image[..., :-1], np.asarray(image[..., -1])
    opaque, is_seen = alpha.max(), alpha > 0
    if alpha.min() == opaque or alpha.dtype.kind != "u" or colours.shape[2] > 3:
        return masked(colours, ~is_seen)
    white, seen = np.iinfo(alpha.dtype).max, np.asarray(colours)[is_seen]
    is_one_ink = (seen == seen[0]).all()
    if not is_one_ink and not _is_cut_out(is_seen):
        return masked(colours, ~is_seen)
    ground = seen.mean(axis=0)
    if seen.std(axis=0).max() < _FAINT * white:
        ground[:] = white if ground.mean() < white / 2 else 0
    shares = (alpha / np.float32(opaque))[..., None]
    return np.rint(ground + shares * (np.asarray(colours) - ground)).astype(alpha.dtype)


def _is_cut_out(is_seen: np.ndarray) -> bool:
    """Unlike a frame that was padded, turned or vignetted."""
    border = np.concatenate([is_seen[0], is_seen[-1], is_seen[:, 0], is_seen[:, -1]])
    if 1 - border.mean() < _CLEAR_BORDER or is_seen.mean() > _MOST_COVERED:
        return False
    places = np.array(np.nonzero(is_seen))
    spread = np.linalg.det(np.cov(places, bias=True) + np.eye(2) / 12)
    return bool(abs(places.shape[1] / (12 * np.sqrt(spread)) - 1) > _SQUARENESS)

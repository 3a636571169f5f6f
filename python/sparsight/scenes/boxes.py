"""The geometry of boxes, each a row of xmin, ymin, xmax and ymax."""

import numpy as np
from scipy.spatial import KDTree

# Two boxes are of one target if they overlap so much, or if so much of one lies in the other.
_SAME_OVERLAP, _SAME_INSIDE = 0.2, 0.7


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over the union of each pair of boxes: shape (len(first), len(second))."""
    shared = _intersections(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-12)


def sizes_of(boxes: np.ndarray) -> np.ndarray:
    """Widths and heights."""
    return boxes[:, 2:] - boxes[:, :2]


def centres_of(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def around(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def scaled(boxes: np.ndarray, factor: float) -> np.ndarray:
    """Each about its own centre."""
    return around(centres_of(boxes), factor * sizes_of(boxes))


def suppress(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The positions of the boxes that no better one of the same target hides, the best first."""
    if len(boxes) == 0:
        return np.empty(0, int)
    centres, sizes, areas = centres_of(boxes), sizes_of(boxes), _areas(boxes)
    tree, reaches = KDTree(centres), (sizes.max(axis=1) + sizes.max()) / 2
    hidden, kept = np.zeros(len(boxes), bool), []
    # Ties go by place, so that the order in which the boxes were found has no bearing.
    for best in np.lexsort([*boxes.T, -scores]):
        if hidden[best]:
            continue
        kept.append(best)
        near = np.array(tree.query_ball_point(centres[best], reaches[best], p=np.inf))
        shared = _intersections(boxes[best, None], boxes[near])[0]
        hidden[near] |= shared > _SAME_OVERLAP * (areas[best] + areas[near] - shared)
        hidden[near] |= shared > _SAME_INSIDE * np.minimum(areas[best], areas[near])
    return np.array(kept)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return sizes_of(boxes).prod(axis=1)


def _intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    starts = np.maximum(first[:, None, :2], second[:, :2])
    return np.maximum(np.minimum(first[:, None, 2:], second[:, 2:]) - starts, 0).prod(axis=2)

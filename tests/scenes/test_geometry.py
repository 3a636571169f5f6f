import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.metrics import average_precision_score

from sparsight._native import core
from sparsight.datasets import Scene
from sparsight.evaluation.matching import Matches
from sparsight.scenes import Detections, overlaps
from sparsight.scenes.boxes import suppress


def random_boxes(random, count):
    corners = random.integers(0, 40, (count, 2))
    return np.hstack([corners, corners + random.integers(1, 24, (count, 2))])


def mask_of(box):
    mask = np.zeros((64, 64), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return mask


def detections(boxes, labels, scores):
    return Detections(np.array(boxes), np.array(labels), np.array(scores), [])


@pytest.mark.parametrize("cell", [1, 3])
def test_peaks_and_contrasts_agree_with_scipy(cell):
    image = np.random.default_rng(cell).rayleigh(size=(60 * cell, 70 * cell)).astype(np.float32)
    cells = image.reshape(60, cell, 70, cell).mean(axis=(1, 3), dtype=float)
    smooth = ndimage.correlate(cells, np.outer([1, 2, 1], [1, 2, 1]) / 16)
    ring = np.pad(np.zeros((9, 9), bool), 2, constant_values=True)
    expected = []
    for i, j in np.argwhere(smooth == ndimage.maximum_filter(smooth, 5)):
        if 6 <= i < 54 and 6 <= j < 64:
            around = cells[i - 6 : i + 7, j - 6 : j + 7][ring]
            ground = np.sort(around)[len(around) // 2]
            height = smooth[i, j] - ground
            contrast = height / (np.abs(around - ground).mean() + height / 100)
            expected.append([(j + 0.5) * cell, (i + 0.5) * cell, contrast, smooth[i, j]])
    peaks = core.cfar_peaks(image, cell, 4, 1, [], 4, 0, 0, 2)
    inner = np.all((peaks[:, :2] > 6 * cell) & (peaks[:, :2] < (64 * cell, 54 * cell)), axis=1)
    strong = [row for row in expected if row[2] >= 1]
    assert len(strong) > 20
    assert_allclose(peaks[inner], strong, rtol=1e-4)


def test_overlaps_count_pixels():
    boxes = random_boxes(np.random.default_rng(0), 20)
    masks = [mask_of(box) for box in boxes]
    assert_allclose(
        overlaps(boxes, boxes), [[(a & b).sum() / (a | b).sum() for b in masks] for a in masks]
    )


@pytest.mark.parametrize("seed", range(3))
def test_suppression_is_greedy_in_any_order(seed):
    random = np.random.default_rng(seed)
    boxes, scores, kept = random_boxes(random, 60), random.random(60), []
    for position in np.argsort(-scores):
        own = mask_of(boxes[position])
        shares = (
            ((own & other).sum(), (own | other).sum(), min(own.sum(), other.sum()))
            for other in map(mask_of, boxes[kept])
        )
        if all(both <= 0.2 * either and both <= 0.7 * least for both, either, least in shares):
            kept.append(position)
    assert_array_equal(suppress(boxes, scores), kept)
    assert_array_equal(59 - suppress(boxes[::-1], scores[::-1]), kept)


def test_matching_counts_a_target_once_and_passes_over_ignored_boxes():
    a, b, c, d = ([left, 0, left + 10, 10] for left in (0, 20, 40, 60))
    scene = Scene("scene.png", [a, b, c], ["x", "y", "y"], ignored=[d])
    found = detections([a, d, a, b], ["x", "x", "x", "x"], [0.9, 0.8, 0.7, 0.6])
    matches = Matches.of([found], [scene])
    assert matches.average_precision() == pytest.approx((1 + 2 / 3) / 3)
    assert matches.average_precision(named=True) == pytest.approx(1 / 3)
    assert [matches.average_precision(label=label) for label in "xy"] == [1, 0]
    assert matches.at(0.65) == pytest.approx((1 / 2, 1 / 3))
    assert_allclose(matches.found_with(np.array([0.5, 1])), [1 / 3, 2 / 3])


def test_average_precision_is_scikit_learns_where_precision_only_falls():
    hits = np.array([1, 1, 1, 0, 1, 0, 0, 1, 0], bool)
    boxes, scores = [[20 * i, 0, 20 * i + 10, 10] for i in range(9)], np.linspace(1, 0, 9)
    scene = Scene("scene.png", np.array(boxes)[hits], ["x"] * 5)
    matches = Matches.of([detections(boxes, ["x"] * 9, scores)], [scene])
    assert matches.average_precision() == pytest.approx(average_precision_score(hits, scores))

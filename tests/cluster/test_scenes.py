import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reference.radar_scenes import write_geotiff
from sparsight import Recognizer
from sparsight.scenes.simulation import simulate_chips, simulate_scene

pytest.importorskip("distributed")

from sparsight.cluster import Cluster, detect_on


def test_scenes_and_tiles_on_a_cluster_give_the_local_result(client, tmp_path):
    paths, shares = [tmp_path / f"{name}.tif" for name in "abc"], []
    for seed, (path, width) in enumerate(zip(paths, (300, 700, 300), strict=True)):
        write_geotiff(path, simulate_scene((300, width), 3, seed).source)
    detector = Recognizer("sar").fit(*simulate_chips(5)).detector(tile=300)
    for path, found in zip(
        paths, detect_on(Cluster(client), detector, paths, shares.append), strict=True
    ):
        local = detector.detect(path)
        assert len(local) >= 3
        assert_array_equal(found.boxes, local.boxes)
        assert_array_equal(found.labels, local.labels)
        assert_allclose(found.scores, local.scores, atol=2e-4)
        assert found.transform == local.transform
    assert shares == [1, 1 / 3, 1 / 3, 1 / 3, 1]

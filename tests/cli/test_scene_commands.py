import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from reference.radar_scenes import EAST, NORTH, PIXEL, sea, write_boxes, write_geotiff
from sparsight import Recognizer
from sparsight.datasets import load_boxes
from sparsight.scenes import overlaps
from sparsight.scenes.simulation import simulate_chips, simulate_scene

SCENE = simulate_scene((300, 450), 6)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "vehicles.model"
    chips, labels = simulate_chips(8)
    Recognizer("sar").fit(chips, np.where(labels == "tank", "=tank", labels)).save(path)
    return path


def test_detections_are_a_table_of_boxes_and_a_picture(run, model):
    Image.fromarray(SCENE.source).save("a.png")
    assert run("detect", model, "a.png", "-o", "found.csv", "--picture", ".")[0] == 0
    assert "'=tank" in Path("found.csv").read_text()
    (found,) = load_boxes("found.csv")
    nearest = overlaps(SCENE.boxes, found.boxes).argmax(axis=1)
    assert [label.lstrip("=") for label in found.labels[nearest]] == SCENE.labels.tolist()
    picture = np.asarray(Image.open("a-targets.png"))
    left, _, right, bottom = found.boxes[0].astype(int)
    assert np.ptp(picture[bottom - 1, (left + right) // 2]) > 0
    assert run("detect", model, "a.png", "-o", "found.csv", "--picture", ".")[0] == 0
    assert "one of the inputs" in run("detect", model, "a.png", "-o", "a.png")[2]


def test_a_map_is_in_longitude_and_latitude(run, model):
    write_geotiff("a.tif", SCENE.source)
    assert run("detect", model, "a.tif", "-o", "found.geojson")[0] == 0
    features = json.loads(Path("found.geojson").read_text())["features"]
    assert len(features) == 6
    for feature in features:
        own, (x, y) = feature["properties"], np.transpose(feature["geometry"]["coordinates"][0])
        assert own["map_x"] == pytest.approx(EAST + PIXEL * (own["xmin"] + own["xmax"]) / 2)
        assert own["map_y"] == pytest.approx(NORTH - PIXEL * (own["ymin"] + own["ymax"]) / 2)
        # At 34.3413 degrees north, a degree of longitude is 92.0 km and one of latitude 110.9 km.
        assert x[:4].mean() == pytest.approx(-87 + (own["map_x"] - EAST) / 92_000, abs=1e-5)
        assert y[:4].mean() == pytest.approx(34.3413 + (own["map_y"] - NORTH) / 110_900, abs=1e-4)
        assert np.sum(np.diff(x) * (y[1:] + y[:-1])) < 0  # anticlockwise
    Image.fromarray(SCENE.source).save("a.png")
    assert "not georeferenced" in run("detect", model, "a.png", "-o", "found.geojson")[2]
    assert json.loads(Path("found.geojson").read_text())["features"] == features


def test_a_detection_is_explained(run, model):
    Image.fromarray(SCENE.source).save("a.png")
    x, y = SCENE.boxes[0, :2].astype(int) + 56
    assert f"Answer: {SCENE.labels[0]}" in run("explain", model, "a.png", "--at", x, y)[1]
    assert "nothing was found at" in run("explain", model, "a.png", "--at", 5000, 0)[2]


def test_scenes_with_boxes_are_fitted_to_and_evaluated(run):
    write_boxes("train", [sea(seed) for seed in range(6)])
    write_boxes("test", [sea(seed) for seed in range(10, 12)])
    assert run("fit", "train", "-o", "ships.model")[0] == 0
    assert len(list(csv.DictReader(io.StringIO(run("detect", "ships.model", "test")[1])))) == 6
    for arguments in (["ships.model", "test"], ["train", "--test", "test"]):
        assert run("evaluate", *arguments)[0] == 0
        results = json.loads(Path("results/results.json").read_text())
        assert (results["n_targets"], results["per_class"]) == (6, {"ship": 1})
    assert "has learnt from" in run("evaluate", "train", "--test", "train")[2]
    assert "--folds does not apply" in run("evaluate", "train", "--folds", 3)[2]
    assert "only fit and evaluate" in run("add", "ships.model", "test")[2]


def test_a_report_shows_misses_and_false_alarms(run, model):
    boxes = np.r_[SCENE.boxes[1:], [[0, 270, 30, 300]]]
    write_boxes("test", [type(SCENE)(SCENE.source, boxes, SCENE.labels)])
    assert run("evaluate", model, "test")[0] == 0
    page = Path("results/report.html").read_text()
    assert all(words in page for words in ("CFAR alone", "1 of 1.", "The 1 surest of 1."))


def test_the_demo_says_that_its_scene_is_simulated(run):
    status, output, _ = run("demo", "--scene", "scene.png")
    assert status == 0
    assert "simulated" in output
    assert "Average precision 100.0%, and 100.0%" in output
    assert Image.open("scene.png").mode == "RGB"

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

from reference.radar_scenes import sea, write_geotiff
from sparsight import Recognizer, load
from sparsight.datasets import Dataset, Scene, load_boxes, split_by_protocol
from sparsight.evaluation import evaluate_scenes, split_scenes
from sparsight.scenes import overlaps
from sparsight.scenes.simulation import simulate_chips, simulate_scene


def assert_finds(found, boxes, labels):
    shared = overlaps(np.asarray(boxes), found.boxes)
    assert len(found) == len(boxes)
    assert shared.max(axis=1).min() > 0.6
    assert_array_equal(found.labels[shared.argmax(axis=1)], labels)


def assert_same(found, expected):
    assert_array_equal(found.boxes, expected.boxes)
    assert_array_equal(found.labels, expected.labels)
    assert_allclose(found.scores, expected.scores, atol=2e-4)


@pytest.fixture(scope="module")
def ships():
    return Recognizer().fit_scenes([sea(seed) for seed in range(6)])


def test_targets_are_found_named_and_explained(model, scene):
    found = model.detect(scene.source)
    assert_finds(found, scene.boxes, scene.labels)
    assert np.all(np.diff(found.scores) <= 0)
    assert [model.explain(chip).label for chip in found.chips] == found.labels.tolist()


@pytest.mark.parametrize("tile", [64, 173])
def test_tiling_has_no_bearing(model, scene, ships, tile):
    holed = np.where(np.tri(450, 600, -380), np.nan, scene.source)
    for own, pixels in ((model, holed), (ships, sea(10).source)):
        whole = own.detect(pixels, threshold=0)
        assert len(whole) >= 3
        assert_same(own.detector(threshold=0, tile=tile).detect(pixels), whole)


def test_a_large_file_is_read_by_windows_to_the_same_result(model, scene, tmp_path):
    pixels = np.zeros((2100, 2100), np.uint8)
    pixels[1640:2090, 1490:2090] = np.maximum(scene.source, 1)
    write_geotiff(tmp_path / "large.tif", pixels, nodata=0, tiled=True)
    found = model.detect(tmp_path / "large.tif")
    assert_finds(found, scene.boxes + [1490, 1640] * 2, scene.labels)
    assert_same(model.detector(tile=4096).detect(np.ma.masked_equal(pixels, 0)), found)


def test_no_data_is_no_target_however_it_is_stored(model, scene, tmp_path):
    pixels = np.pad(scene.source.astype(np.float32), 100, constant_values=9999)
    pixels[40:60, 300:330] = 9999
    write_geotiff(tmp_path / "bordered.tif", pixels, nodata=9999)
    assert_finds(model.detect(tmp_path / "bordered.tif"), scene.boxes + 100, scene.labels)


def test_pixel_size_comes_from_the_option_or_the_header(model, scene, tmp_path):
    wide = model.detect(scene.source.repeat(3, 1), pixel_size=(0.2, 0.2 / 3))
    assert_finds(wide, scene.boxes * [3, 1, 3, 1], scene.labels)
    write_geotiff(tmp_path / "fine.tif", scene.source.repeat(2, 0).repeat(2, 1), pixel_size=0.1)
    assert_finds(model.detect(tmp_path / "fine.tif", threshold=0.9), 2 * scene.boxes, scene.labels)


def test_a_turned_scene_is_searched_with_its_look(model, scene):
    left, top, right, bottom = scene.boxes.T
    boxes = np.transpose([top, 600 - right, bottom, 600 - left])
    assert_finds(model.detect(np.rot90(scene.source), look="left"), boxes, scene.labels)


def test_only_the_models_bands_are_searched(scene):
    chips, labels = simulate_chips(10)
    noise = np.random.default_rng(0).integers(256, size=chips.shape, dtype=np.uint8)
    model = Recognizer("sar", bands=2).fit(np.stack([noise, chips], axis=3), labels)
    decoy = simulate_scene((450, 600), 9, seed=2).source
    assert_finds(model.detect(np.dstack([decoy, scene.source])), scene.boxes, scene.labels)


def test_a_stranger_is_reported_as_unknown(scene):
    chips, labels = simulate_chips(30)
    known = labels != "radar"
    model = Recognizer("sar", false_reject=0.02).fit(chips[known], labels[known])
    expected = np.where(scene.labels == "radar", "unknown", scene.labels)
    assert_finds(model.detect(scene.source), scene.boxes, expected)


@pytest.mark.parametrize(
    "pixels",
    [np.zeros((300, 300)), np.ones((3, 2)), np.full((200, 200), np.nan)],
    ids=["blank", "tiny", "no data"],
)
def test_an_empty_scene_has_no_targets(model, ships, pixels):
    for own in (model, ships):
        found = own.detect(pixels)
        assert (found.boxes.shape, found.labels.shape, found.scores.shape) == ((0, 4), (0,), (0,))


def test_dark_drawings_are_found_on_a_page():
    def drawing(kind, side):
        picture = Image.new("L", (48, 48), 255)
        getattr(ImageDraw.Draw(picture), kind)(
            [24 - side] * 2 + [24 + side] * 2, outline=0, width=3
        )
        return np.asarray(picture)

    kinds = ["ellipse", "rectangle"]
    images = [drawing(kind, side) for kind in kinds for side in (12, 14, 16)]
    model = Recognizer("blend").fit(images, np.repeat(kinds, 3))
    page = np.full((200, 300), 255, np.uint8)
    page[30:78, 41:89], page[120:168, 200:248] = (drawing(kind, 15) for kind in kinds)
    assert_finds(model.detect(page), [[41, 30, 89, 78], [200, 120, 248, 168]], kinds)


def test_boxes_teach_sizes_and_clutter_that_contrast_cannot_tell(ships):
    result = evaluate_scenes(ships, [sea(seed) for seed in range(10, 14)])
    assert result.matches.at(0.5) == (1, 1)
    assert result.cfar.average_precision() < 0.8


def test_a_model_of_scenes_is_saved_whole_and_forgets_what_is_removed(ships, tmp_path):
    ships.save(tmp_path / "ships.model")
    loaded, pixels = load(tmp_path / "ships.model"), sea(10).source
    assert_same(loaded.detect(pixels), ships.detect(pixels))
    assert 0 in loaded.model_.background.screen.ids
    assert 0 not in loaded.remove(ids=[0]).model_.background.screen.ids
    assert len(loaded.detect(pixels)) == 3


def test_bad_input_is_named(model, scene):
    with pytest.raises(ValueError, match="threshold must be a score"):
        model.detect(scene.source, threshold=50)
    with pytest.raises(ValueError, match="a scene must be numbers of shape"):
        model.detect(np.zeros(9))
    with pytest.raises(ValueError, match="feature vectors"):
        Recognizer().fit(np.eye(4), [0, 0, 1, 1]).detect(scene.source)
    with pytest.raises(ValueError, match="700, 10, 750, 60 lies outside"):
        Recognizer().fit_scenes([Scene(scene.source, [[700, 10, 750, 60]], ["tank"])])
    with pytest.raises(ValueError, match="each maximum above its minimum"):
        Scene(scene.source, [[40, 40, 20, 30]], ["tank"])


@pytest.mark.filterwarnings("ignore:left out 1 box")
def test_mstar_vehicles_are_found_from_ten_chips_a_class(data_dir):
    train = split_by_protocol(data_dir / "mstar", "mstar-paper").train[::27]
    chips = Dataset.read(train)
    resized = [np.asarray(Image.fromarray(chip).resize((128, 128))) for chip in chips.images]
    model = Recognizer("sar").fit(resized, chips.labels)
    matches = evaluate_scenes(model, load_boxes(data_dir / "scenes/mstar")[::4]).matches
    assert matches.average_precision() > 0.95
    assert matches.average_precision(named=True) > 0.7
    assert min(matches.at(0.5)) > 0.9


def test_real_ships_are_found_better_than_by_contrast(data_dir):
    train, test = split_scenes(load_boxes(data_dir / "scenes/ssdd")[::4], 20)
    result = evaluate_scenes(Recognizer().fit_scenes(train), test)
    assert result.matches.average_precision() > max(0.7, result.cfar.average_precision() + 0.1)

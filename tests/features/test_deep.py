import multiprocessing
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from reference.vgg import BLOCK_ENDS, checkpoint, seeded_vgg
from sparsight.features import DeepFeatures, Resample

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")


def pictures(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def plain(network, images):
    """The usual script: three channels, ImageNet's statistics, one forward pass."""
    colour = images if images.ndim == 4 else np.stack([images] * 3, axis=-1)
    pixels = (colour / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        return network(torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2).contiguous())


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(np.asarray(expected)).max())


@pytest.fixture(scope="module")
def layers():
    return seeded_vgg()


@pytest.fixture(scope="module")
def weights(vgg19_file):
    return vgg19_file


@pytest.fixture(params=["core", "torch"])
def engine(request, monkeypatch):
    if request.param == "torch":
        monkeypatch.setattr("sparsight.backbones.network._LARGEST_NATIVE_IMAGE", 0)


@pytest.mark.parametrize("shape", [(5, 21, 16), (3, 12, 19, 3)])
@pytest.mark.parametrize(("block", "n_maps"), [(1, 64), (2, 128), (None, 128)])
def test_vgg19_maps_equal_torchvisions(layers, weights, engine, shape, block, n_maps):
    images = pictures(*shape)
    found = DeepFeatures(block=block, pool=1, weights=weights, batch_size=2).fit_transform(images)
    assert found.shape[:2] == (len(images), n_maps)
    assert_close(found, plain(layers[: BLOCK_ENDS[block or 2]], images))


@given(height=st.integers(2, 30), width=st.integers(2, 30), block=st.integers(1, 2))
def test_any_size_on_any_number_of_threads(layers, weights, height, width, block):
    images = pictures(3, height, width)
    features = DeepFeatures(block=block, pool=1, weights=weights, n_threads=2)
    found = features.transform(images)
    assert_close(found, plain(layers[: BLOCK_ENDS[block]], images))
    assert_array_equal(features.set_params(n_threads=1).transform(images), found)


def test_maps_are_averaged_over_cells(layers, weights, engine):
    images = pictures(2, 24, 20)
    maps = plain(layers[: BLOCK_ENDS[2]], images)
    pooled = DeepFeatures(pool=4, weights=weights).transform(images)
    assert_close(pooled, torch.nn.functional.avg_pool2d(maps, 4, ceil_mode=True))
    gridded = DeepFeatures(grid=(3, 5), weights=weights).transform([pictures(31, 40), *images])
    assert_close(gridded[1:], torch.nn.functional.avg_pool2d(maps, (4, 2)))


def test_every_bit_depth_gives_the_same_maps(weights):
    images = pictures(2, 8, 8) // 2
    features = DeepFeatures(weights=weights)
    expected = features.transform(images)
    for same in (images / 255, images.astype(np.float32), images.astype(np.uint16) * 257):
        assert_close(features.transform(same), expected)
    assert features.transform(images.astype(np.float32)).dtype == np.float32
    assert_close(DeepFeatures(weights=weights, white=2550).transform(images * 10.0), expected)
    assert_close(pickle.loads(pickle.dumps(features)).transform(images), expected)


def test_a_whole_torchvision_checkpoint_loads_and_is_reread_when_it_changes(layers, tmp_path):
    images, path = pictures(1, 16, 16), tmp_path / "vgg19.pth"
    torch.save(checkpoint(layers) | {"classifier.6.bias": torch.zeros(1000)}, path)
    assert_close(
        DeepFeatures(block=3, pool=1, weights=path).transform(images), plain(layers[:18], images)
    )
    torch.save({name: 0 * tensor for name, tensor in checkpoint(layers[:18]).items()}, path)
    assert not DeepFeatures(block=3, pool=1, weights=path).transform(images).any()


def test_another_backbone_gives_its_embedding_or_a_stage(tmp_path):
    model = timm.create_model("resnet10t").eval()
    torch.save(model.state_dict(), path := tmp_path / "resnet.pth")
    images = pictures(2, 32, 32, 3)
    embeddings = DeepFeatures("resnet10t", weights=path, size=32).transform(images)
    assert_close(embeddings, plain(model.forward_features, images).mean((2, 3)))
    stem = torch.nn.Sequential(model.conv1, model.bn1, model.act1, model.maxpool, model.layer1)
    assert_close(
        DeepFeatures("resnet10t", 2, 1, weights=path).transform(images), plain(stem, images)
    )
    with pytest.raises(ValueError, match="does not hold resnet18's weights"):
        DeepFeatures("resnet18", weights=path).fit(images)


def test_a_long_image_is_squashed_whole_to_the_networks_size(layers, weights):
    images = pictures(2, 16, 32, 3)
    found = DeepFeatures(block=1, pool=1, weights=weights, size=16).transform(images)
    pixels = torch.tensor(images, dtype=torch.float64).permute(0, 3, 1, 2)
    squashed = torch.nn.functional.interpolate(pixels, (16, 16), mode="bilinear", antialias=True)
    assert_close(found, plain(layers[: BLOCK_ENDS[1]], squashed.permute(0, 2, 3, 1).numpy()))


def test_dinov2_from_the_hub_equals_timms():
    try:
        model = timm.create_model("vit_small_patch14_dinov2", pretrained=True, img_size=56).eval()
    except OSError:
        pytest.skip("the model hub cannot be reached")
    images = pictures(2, 40, 70, 3)
    found = DeepFeatures("dinov2", size=56).fit_transform(images)
    assert found.shape == (2, 384)
    assert_close(found, plain(model, Resample(56).transform(images)))


@pytest.mark.parametrize("backbone", ["vgg19", "resnet34"])
def test_a_refusal_by_the_hub_says_how_to_supply_weights(backbone, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("403 Forbidden")

    monkeypatch.setattr("sparsight.backbones.hub.hf_hub_download", refuse)
    with pytest.raises(OSError, match=f"weights of {backbone} .*timm/{backbone}.* weights=FILE"):
        DeepFeatures(backbone).fit(pictures(1, 8, 8))


def test_wrong_files_are_refused(layers, tmp_path):
    path = tmp_path / "weights.pth"
    with pytest.raises(FileNotFoundError, match="no weights file"):
        DeepFeatures(weights=path).fit(None)
    for state, message in (
        (checkpoint(layers[:4]), "Missing key"),
        (checkpoint(seeded_vgg("D")), "another backbone"),
    ):
        torch.save(state, path)
        with pytest.raises(ValueError, match=message):
            DeepFeatures(weights=path).fit(None)
    path.write_text("<html>Sign in</html>")
    with pytest.raises(ValueError, match="does not hold vgg19's weights"):
        DeepFeatures(weights=path).fit(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "vgg20"}, "unknown backbone"),
        ({"backbone": "vgg19.other"}, "unknown backbone"),
        ({"block": 6}, "blocks 1 to 5"),
        ({"block": 0}, "block"),
        ({"revision": 7}, "revision"),
        ({"white": -1}, "white"),
        ({"device": "abacus"}, "device"),
        ({"size": 1}, "cannot run on images of 1x1"),
        ({"grid": 5}, "does not fit"),
    ],
)
def test_impossible_options_are_named(weights, options, message):
    with pytest.raises(ValueError, match=message):
        DeepFeatures(weights=weights, **options).fit_transform(pictures(1, 8, 8))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_hang(weights, engine):
    features, images = DeepFeatures(weights=weights, device="cpu"), pictures(4, 64, 64)
    expected = features.transform(images)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_close(pool.apply_async(features.transform, [images]).get(timeout=30), expected)

"""Which weights files are accepted, and what identifies them."""

import hashlib
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sparsight.features import DeepFeatures

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")
safetensors = pytest.importorskip("safetensors.torch")

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 96, 96, 3), np.uint8)


def seeded(name, **options):
    torch.manual_seed(0)
    return timm.create_model(name, **options).eval()


def saved(state, path):
    (safetensors.save_file if path.suffix == ".safetensors" else torch.save)(state, path)
    return path


def digest_of(backbone, state, path):
    return DeepFeatures(backbone, weights=saved(state, path)).identify().digest


def without(state, *parts):
    return {key: value for key, value in state.items() if not any(part in key for part in parts)}


@pytest.mark.parametrize("backbone", ["inception_v3", "dla34", "convnextv2_atto.fcmae"])
def test_another_networks_file_is_refused_where_timm_is_not_strict(backbone, vgg19_file, caplog):
    with pytest.raises(ValueError, match=f"does not hold {backbone}'s weights.* lacks"):
        DeepFeatures(backbone, weights=vgg19_file).fit(None)
    assert not caplog.records


@pytest.mark.parametrize("lost", ["level5.root.conv.weight", "running_var"])
def test_an_incomplete_file_is_refused(lost, tmp_path):
    path = saved(without(seeded("dla46_c").state_dict(), lost), tmp_path / "part.pth")
    with pytest.raises(ValueError, match=f"lacks .*{lost}"):
        DeepFeatures("dla46_c", weights=path).fit(None)


def test_a_deeper_networks_file_is_refused(tmp_path):
    deeper = seeded("convnextv2_atto.fcmae", depths=(2, 2, 7, 2))
    path = saved(deeper.state_dict(), tmp_path / "deeper.pth")
    with pytest.raises(ValueError, match=r"stages\.2\.blocks\.6.* deeper"):
        DeepFeatures("convnextv2_atto.fcmae", weights=path).fit(None)


@pytest.mark.parametrize(
    ("backbone", "left_out", "extra"),
    [
        ("dla46_c", ["fc.", "num_batches_tracked"], "level3.project.0.weight"),
        ("inception_v3", [], "AuxLogits.fc.weight"),
        ("convnextv2_atto.fcmae", ["head."], "mask_token"),
    ],
)
def test_tensors_that_bear_on_no_feature_may_be_missing_or_extra(
    backbone, left_out, extra, tmp_path
):
    model = seeded(backbone)
    state = without(model.state_dict(), *left_out) | {extra: torch.ones(3)}
    found = DeepFeatures(backbone, weights=saved(state, tmp_path / "own.pth"), size=96)
    pixels = (IMAGES / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    with torch.no_grad():
        maps = model.forward_features(torch.tensor(pixels).float().permute(0, 3, 1, 2))
        expected = model.forward_head(maps, pre_logits=True).numpy()
    assert_allclose(found.transform(IMAGES), expected, atol=1e-4 * np.abs(expected).max())


def test_the_digest_is_that_of_the_stored_tensors(tmp_path):
    state = seeded("test_vit").state_dict()
    expected = hashlib.sha256()
    for key, tensor in sorted(without(state, "head.").items()):
        expected.update(f"{key} {tuple(tensor.shape)}\n".encode() + tensor.numpy().tobytes())
    path = saved(state, tmp_path / "own.safetensors")
    for options in ({}, {"size": 64}, {"block": 2}):
        found = DeepFeatures("test_vit", weights=path, **options).identify()
        assert (found.digest, found.revision, found.file) == (expected.hexdigest(), None, str(path))


def test_every_form_of_the_same_weights_has_one_digest(tmp_path):
    state = seeded("test_resnet").half().float().state_dict()
    forms = {
        "plain.pth": state,
        "plain.safetensors": state,
        "reversed.pth": dict(reversed(state.items())),
        "half.pth": {key: tensor.half() for key, tensor in state.items()},
        "training.pth": {"epoch": 3, "state_dict": {f"module.{k}": v for k, v in state.items()}},
        "uncounted.pth": without(state, "num_batches_tracked"),
    }
    (digest,) = {digest_of("test_resnet", form, tmp_path / name) for name, form in forms.items()}
    state["bn1.running_mean"][0] += 1e-6
    assert digest_of("test_resnet", state, tmp_path / "other.pth") != digest


def test_a_vgg_digest_covers_the_layers_that_run_and_no_batch_counters(tmp_path):
    vgg = pytest.importorskip("torchvision.models.vgg")
    layers = vgg.make_layers([64, "M", 128, "M", 256], batch_norm=True)
    layers(torch.ones(2, 3, 8, 8))  # The counters are then not zero.
    state = layers.state_dict(prefix="features.")
    forms = {
        "counted.pth": state,
        "uncounted.pth": without(state, "num_batches_tracked"),
        "two_blocks.safetensors": layers[:7].state_dict(prefix="features."),
    }
    assert len({digest_of("vgg11_bn", form, tmp_path / name) for name, form in forms.items()}) == 1


@pytest.mark.parametrize("weights", ["own.safetensors", "~/own.safetensors"])
def test_fit_pins_the_weights_file(weights, vgg19_file, tmp_path, monkeypatch):
    def move_to(folder):
        monkeypatch.chdir(folder)
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(folder))

    first, second = tmp_path / "first", tmp_path / "second"
    for folder in (first, second):
        folder.mkdir()
    shutil.copy(vgg19_file, first / "own.safetensors")
    zeros = {key: 0 * tensor for key, tensor in safetensors.load_file(vgg19_file).items()}
    saved(zeros, second / "own.safetensors")

    move_to(first)
    features = DeepFeatures(weights=weights).fit(None)
    expected = features.transform(IMAGES)
    move_to(second)
    for kept in (features, pickle.loads(pickle.dumps(features))):
        assert kept.identify().file == str(first / "own.safetensors")
        assert_array_equal(kept.transform(IMAGES), expected)
    assert expected.any()
    assert features.get_params() == DeepFeatures(weights=weights).get_params()
    assert not clone(features).transform(IMAGES).any()
    features.weights = second / "own.safetensors"
    assert not features.transform(IMAGES).any()

"""Weights are recognised on another kind of processor, for which ATEN_CPU_CAPABILITY stands."""

import hashlib
import json
import os
import platform
import subprocess
import sys

import pytest

from sparsight.features import DeepFeatures

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

# Its 10x10 positions are shrunk, enlarged, and changed along one side only.
BACKBONE = "test_vit"
SIZES = [(64, 64), (208, 208), (160, 48)]


def format_1_digest(weights, size):
    """As the documented format has it: the bytes of the model that timm loads."""
    overlay = {"file": str(weights)}
    model = timm.create_model(BACKBONE, True, pretrained_cfg_overlay=overlay, img_size=size)
    content = b"".join(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    return hashlib.sha256(content).hexdigest()


def report(weights, digests):
    networks = [DeepFeatures(BACKBONE, weights=weights, size=size) for size in SIZES]
    return {
        "digests": [network.identify().digest for network in networks],
        "format 1": [format_1_digest(weights, size) for size in SIZES],
        "matches": list(map(DeepFeatures.matches_format_1, networks, digests)),
    }


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "vit.pth"
    torch.save(timm.create_model(BACKBONE).state_dict(), path)
    return path


@pytest.fixture(scope="module")
def elsewhere(weights):
    """The report of a process without vector instructions, given this one's digests of format 1."""
    digests = [format_1_digest(weights, size) for size in SIZES]
    environment = os.environ | {"ATEN_CPU_CAPABILITY": "default"}
    command = [sys.executable, __file__, weights, *digests]
    return json.loads(subprocess.check_output(command, env=environment))


def test_the_digest_is_the_same_elsewhere(weights, elsewhere):
    assert set(elsewhere["digests"]) == {DeepFeatures(BACKBONE, weights=weights).identify().digest}


def test_a_digest_of_format_1_from_elsewhere_matches(weights, elsewhere):
    assert report(weights, elsewhere["format 1"])["matches"] == [True] * len(SIZES)


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="the rounding of torch's vector builds is known only for x86-64 Linux",
)
def test_a_digest_of_format_1_matches_elsewhere(elsewhere):
    assert elsewhere["matches"] == [True] * len(SIZES)


@pytest.mark.parametrize("key", ["pos_embed", "blocks.5.mlp.fc2.weight"])
def test_a_digest_of_format_1_matches_no_other_weights(key, weights, elsewhere, tmp_path):
    state = torch.load(weights)
    state[key].view(-1)[-1] += 1e-4
    torch.save(state, other := tmp_path / "other.pth")
    assert report(other, elsewhere["format 1"])["matches"] == [False] * len(SIZES)


def test_a_vgg_digest_of_format_1_is_that_of_the_layers_that_run(vgg19_file):
    state = timm.models.load_state_dict(str(vgg19_file))
    keys = [f"features.{layer}.{part}" for layer in (0, 2) for part in ("weight", "bias")]
    digest = hashlib.sha256(b"".join(state[key].numpy().tobytes() for key in keys)).hexdigest()
    assert DeepFeatures(block=1, weights=vgg19_file).matches_format_1(digest)
    assert not DeepFeatures(block=2, weights=vgg19_file).matches_format_1(digest)


if __name__ == "__main__":
    print(json.dumps(report(sys.argv[1], sys.argv[2:])))

"""Memory, threads and imports."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparsight.features import DeepFeatures

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

IMAGES = np.random.default_rng(0).integers(0, 256, (11, 32, 32), np.uint8)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "resnet.pth"
    torch.save(timm.create_model("test_resnet").state_dict(), path)
    return path


@pytest.fixture
def features(weights):
    return DeepFeatures("test_resnet", weights=weights, size=32, device="cpu")


@pytest.fixture
def before_forward(monkeypatch):
    """Has a function see each batch that reaches the network."""

    def install(function):
        forward = timm.models.ResNet.forward_features

        def watched(model, pixels):
            function(pixels)
            return forward(model, pixels)

        monkeypatch.setattr(timm.models.ResNet, "forward_features", watched)

    return install


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def exhaust_gpu():
    raise torch.OutOfMemoryError("Tried to allocate 2.00 GiB")


def exhaust_cpu():
    torch.empty(1 << 60, dtype=torch.uint8)  # More than any address space, so nothing is taken.


def threads_in_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


@pytest.mark.parametrize("exhaust", [exhaust_gpu, exhaust_cpu])
def test_batches_are_halved_until_they_fit(exhaust, features, before_forward):
    expected, sizes = features.transform(IMAGES), []

    def hold_three(pixels):
        sizes.append(len(pixels))
        if len(pixels) > 3:
            exhaust()

    before_forward(hold_three)
    assert_allclose(features.transform(IMAGES), expected, atol=1e-5 * expected.max())
    assert sizes == [11, 5, 2, 2, 2, 2, 2, 1]


@pytest.mark.parametrize("exhaust", [exhaust_gpu, exhaust_cpu])
def test_no_room_for_one_image_is_a_memory_error(exhaust, features, before_forward):
    before_forward(lambda pixels: exhaust())
    with pytest.raises(MemoryError, match="too little memory for test_resnet on 32x32"):
        features.transform(IMAGES)


def test_no_room_for_the_weights_is_not_blamed_on_the_file(features, monkeypatch):
    monkeypatch.setattr(timm, "create_model", lambda *arguments, **options: exhaust_cpu())
    with pytest.raises(MemoryError, match="too little memory for the weights"):
        features.set_params(size=33).fit(None)


def test_a_thread_limit_holds_for_its_own_thread_only(features, before_forward, three_threads):
    counts = []
    before_forward(lambda _: counts.append((torch.get_num_threads(), threads_in_a_new_thread())))
    features.set_params(n_threads=1).transform(IMAGES)
    assert counts == [(1, 3)]
    assert (torch.get_num_threads(), threads_in_a_new_thread()) == (3, 3)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_map_model_leaves_torchs_threads_as_they_were(
    scheduler, features, before_forward, three_threads
):
    pytest.importorskip("distributed")
    da = pytest.importorskip("dask.array")
    from sparsight.cluster import map_model

    before, counts = torch.__config__.parallel_info(), []
    lazy = map_model(features, da.from_array(IMAGES, (2, 32, 32)), "transform")
    before_forward(lambda _: counts.append(torch.get_num_threads()))
    lazy.compute(scheduler=scheduler)
    assert counts == [1] * 6
    assert threads_in_a_new_thread() == 3
    assert torch.__config__.parallel_info() == before


def test_naming_weights_does_not_import_torch():
    script = (
        "import sys, sparsight.backbones, sparsight.features;"
        "print(sorted({'torch', 'timm', 'huggingface_hub'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

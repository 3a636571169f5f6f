import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from reference.vgg import BLOCK_ENDS, checkpoint, seeded_vgg

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# So that `auto` gives the same with and without torch. The tests of its network unset it.
os.environ["SPARSIGHT_NO_DEEP"] = "1"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    if not os.environ.get("SPARSIGHT_DATA"):
        pytest.skip("SPARSIGHT_DATA is not set")
    return Path(os.environ["SPARSIGHT_DATA"]).resolve()


@pytest.fixture
def tree(tmp_path):
    """Writes files under one folder and returns it. Those given no content are 1x1 images."""

    def write(*names, content=b"P5 1 1 255 x"):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return write


@pytest.fixture(scope="session")
def vgg19_file(tmp_path_factory):
    """A checkpoint with the first two blocks of a seeded VGG19. Skips without torch."""
    path = tmp_path_factory.mktemp("weights") / "vgg19.safetensors"
    state = checkpoint(seeded_vgg()[: BLOCK_ENDS[2]])
    pytest.importorskip("safetensors.torch").save_file(state, path)
    return path


@pytest.fixture(scope="module")
def client():
    """Two worker processes on loopback, whose environment invites each task to use four threads."""
    distributed = pytest.importorskip("distributed")
    dask = pytest.importorskip("dask")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "4")
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ": {}}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            env=threads,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client

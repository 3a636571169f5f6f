"""On real worker processes. Functions that they run are local, so that they travel by value."""

import json
import os
import shutil
import signal
import socket
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

from reference.scenes import patterns
from sparsight import Recognizer
from sparsight._native import thread_count
from sparsight.cli import main
from sparsight.datasets import Dataset
from sparsight.evaluation import evaluate, plan_experiment
from sparsight.features import Gabor
from sparsight.recognizer.streaming import answer_files

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

from sparsight.cluster import Cluster, connection, map_model  # noqa: E402
from sparsight.cluster.threads import one_thread  # noqa: E402

DIGITS = load_digits()
IMAGES = (DIGITS.images * 15).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    return Recognizer(false_reject=0.1).fit(IMAGES[:200], DIGITS.target[:200])


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Relative paths, in a folder that the workers are not in. One file is broken."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(connection, "BATCH_FILES", 16)
    paths = [Path(f"data/{DIGITS.target[i]}/{i}.png") for i in range(200, 900)]
    for path, image in zip(paths, IMAGES[200:], strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    paths[5].write_bytes(b"no image")
    return paths


def status_of(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def installed(client):
    on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    scheduler = client.cluster.scheduler
    names = [*scheduler.plugins, *scheduler.worker_plugins, *(n for own in on_workers for n in own)]
    return [name for name in names if name.startswith("sparsight")]


def test_predict_writes_the_same_file(client, model, files):
    model.save("model")
    address = client.scheduler.address
    assert status_of("predict", "model", "data", "-o", "alone.csv") == 3
    assert status_of("predict", "model", "data", "-o", "many.csv", "--scheduler", address) == 3
    assert Path("many.csv").read_text() == Path("alone.csv").read_text()
    assert installed(client) == []


def test_evaluate_gives_the_same_results(client, files):
    def outputs(name, *options):
        common = "--shots", 5, "--repeats", 2, "--recipe", "pixels", "--skip-broken"
        assert status_of("evaluate", "data", *common, "--out", name, *options) == 0
        results = json.loads(Path(name, "results.json").read_text()) | {"seconds": None}
        return results, Path(name, "predictions.csv").read_text()

    assert outputs("many", "--scheduler", client.scheduler.address) == outputs("alone")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "score_samples"])
def test_a_model_maps_over_an_array(client, model, method):
    images = da.from_array(IMAGES[200:500], chunks=((100, 0, 150, 50), 4, 8))
    lazy, expected = map_model(model, images, method), getattr(model, method)(IMAGES[200:500])
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    same = assert_array_equal if method == "predict" else assert_allclose
    same(client.compute(lazy).result(), expected)
    same(lazy.compute(scheduler="threads"), expected)


def test_a_transformer_maps_too_and_leaves_the_thread_pools_alone():
    images, before = patterns(3, 10, seed=0, side=32)[0], threadpool_info()
    lazy = map_model(Gabor().fit(images), da.from_array(images, (3, 32, 32)), "transform")
    assert_allclose(lazy.compute(scheduler="threads"), Gabor().fit_transform(images))
    assert threadpool_info() == before


def test_blas_gets_its_threads_back_when_the_first_task_ends_first():
    before, tasks = threadpool_info(), [one_thread(), one_thread()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for thread, task in zip((first, second), tasks, strict=True):
            thread.submit(task.__enter__).result()
        for thread, task in zip((first, second), tasks, strict=True):
            thread.submit(task.__exit__, None, None, None).result()
    assert threadpool_info() == before


def test_the_function_is_unpacked_once_on_each_worker_and_runs_on_one_thread(client):
    class Witness:
        def __getstate__(self):
            return "state"

        def __setstate__(self, state):
            self.birth = os.getpid(), time.perf_counter_ns()

        def __call__(self, item):
            time.sleep(0.02)
            pools = [pool["num_threads"] for pool in threadpool_info()]
            return self.birth, max(thread_count(), thread_count(8), *pools)

    assert max(client.run(lambda: max(p["num_threads"] for p in threadpool_info())).values()) > 1
    births, threads = zip(*Cluster(client).map(Witness(), range(40)), strict=True)
    assert sorted(pid for pid, _ in set(births)) == sorted(client.run(os.getpid).values())
    assert set(threads) == {1}


def test_items_are_taken_only_a_little_ahead(client):
    items = iter(range(10_000))
    results = Cluster(client).map(abs, items)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4]
    results.close()
    assert next(items) < 30
    assert installed(client) == []


def test_warnings_and_errors_reach_the_caller(client):
    def grumble(item):
        warnings.warn("no luck", ConvergenceWarning, stacklevel=1)
        return 1 / item

    results = Cluster(client).map(grumble, [2, 0])
    with pytest.warns(ConvergenceWarning, match="no luck"):
        assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert installed(client) == []


def test_losing_every_worker_is_said(monkeypatch):
    monkeypatch.setattr(connection, "_PATIENCE_SECONDS", 0.05)
    options = {"processes": False, "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=1, **options) as local,
        distributed.Client(local, set_as_default=False) as own,
        warnings.catch_warnings(),
    ):

        def items():
            yield 0
            local.scale(0)
            local.sync(local._correct_state)
            yield 1

        warnings.filterwarnings("error", "the cluster has no workers left")
        with pytest.raises(UserWarning, match="no workers left"):
            list(Cluster(own).map(abs, items()))


def test_a_model_does_not_outlive_its_client(client):
    with Cluster(client.scheduler.address) as cluster:
        results = cluster.map(abs, range(100))
        next(results)
        assert installed(client)
    deadline = time.monotonic() + 30
    while installed(client):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_other_weights_on_the_workers_are_refused(client, vgg19_file, tmp_path, monkeypatch):
    from safetensors.numpy import load_file, save_file

    monkeypatch.chdir(tmp_path)
    shutil.copy(vgg19_file, "own.safetensors")
    images, labels = patterns(3, 4, seed=0, side=16)
    model = Recognizer("d-ajsr", weights="own.safetensors", dimensions=5).fit(images, labels)
    first, second = (map_model(model, da.from_array(images)) for _ in range(2))
    address = next(iter(client.nthreads()))
    assert_array_equal(client.compute(first, workers=address).result(), labels)
    save_file({name: 2 * own for name, own in load_file(vgg19_file).items()}, "own.safetensors")
    with pytest.raises(ValueError, match="finds other weights"):
        client.compute(second, workers=address).result()


def test_an_absent_scheduler_is_one_line(model, files, capsys, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    model.save("model")
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert status_of("predict", "model", "data", "--scheduler", address) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: no Dask scheduler at {address}")


def test_rejections_are_those_of_one_process(client):
    data = Dataset.from_arrays(*patterns(5, 12, 0, noise=1))
    experiment = plan_experiment(data, shots=8, unknown_classes=2, negatives=data.images[:9, ::-1])
    alone, shared = (
        evaluate(Recognizer("pixels"), experiment, baselines=False, mapper=mapper).open_set
        for mapper in (map, Cluster(client).map)
    )
    assert shared == alone


def test_answers_are_the_same_when_every_worker_is_killed_midway(client, model, files):
    victims = list(client.run(os.getpid).values())
    answers = []
    for number, batch in enumerate(Cluster(client).answers(model, files)):
        answers += batch
        if number in (3, 20):
            os.kill(victims.pop(), signal.SIGKILL)
    assert not victims
    for found, expected in zip(answers, answer_files(model, files), strict=True):
        assert found == pytest.approx(expected, abs=1e-4)

"""Kills, full disks, many threads and many calls."""

import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from reference.scenes import patterns
from sparsight import Recognizer, load
from sparsight.model.files import container

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

IMAGES, LABELS = patterns(3, 4, 0)
QUERIES = patterns(3, 8, 1, noise=1)[0]


def exit_code(function):
    child = get_context("fork").Process(target=function)
    child.start()
    child.join()
    return child.exitcode


@pytest.fixture
def old_and_new(tmp_path):
    """The path of a saved model, and another model to take its place."""
    Recognizer("pixels").fit(IMAGES[:6], LABELS[:6]).save(tmp_path / "model")
    return tmp_path / "model", Recognizer("pixels").fit(IMAGES, LABELS)


@pytest.mark.parametrize("room", [0, 100, 50_000])
@pytest.mark.parametrize("fatal", [True, False], ids=["killed", "disk full"])
def test_a_save_that_stops_part_way_leaves_the_old_model(old_and_new, room, fatal):
    path, new = old_and_new
    before = path.read_bytes()

    def save():
        # At this size the system fails the write, or kills the process within it.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(OSError, match=r"model.*File too large"):
            new.save(path)
        assert list(path.parent.iterdir()) == [path]

    assert exit_code(save) == (-signal.SIGXFSZ if fatal else 0)
    assert path.read_bytes() == before
    new.save(path)
    assert len(load(path).labels_) == len(LABELS)


def test_a_kill_before_the_new_model_is_flushed_leaves_the_old(old_and_new, monkeypatch):
    path, new = old_and_new
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", lambda _: os.kill(os.getpid(), signal.SIGKILL))
    assert exit_code(lambda: new.save(path)) == -signal.SIGKILL
    assert path.read_bytes() == before


def test_a_model_past_the_size_limit_is_neither_written_nor_read(old_and_new, monkeypatch):
    path, new = old_and_new
    before = path.read_bytes()
    monkeypatch.setattr(container, "MAX_BYTES", 1000)
    for use in (new.save, load):
        with pytest.raises(ValueError, match="over the limit of 1,000"):
            use(path)
    assert path.read_bytes() == before


@pytest.fixture
def serial_blas():
    """Its threads spin while they wait, which is slow on a busy machine."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.mark.usefixtures("serial_blas")
def test_eight_threads_agree_with_one(unfitted):
    """The threads go first, so that they race to make the calibration and the solver's caches."""
    model = unfitted.fit(IMAGES[:6], LABELS[:6])
    shares, start = np.split(QUERIES[:16], 8), threading.Barrier(8)

    def ask(images):
        start.wait()
        return [model.predict_proba(images) for _ in range(2)]

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, shares))
    model.fit(IMAGES[:6], LABELS[:6])
    for images, answers in zip(shares, together, strict=True):
        assert_array_equal(answers, [model.predict_proba(images)] * 2)


GROWTH = """
import numpy, psutil, sparsight
images, queries = numpy.random.default_rng(0).random((2, 12, 40, 40)).cumsum(axis=2)
model = sparsight.Recognizer("pixels").fit(images, numpy.arange(12) % 3)
calls = model.predict, model.predict_proba, model.score_samples

def resident_after(count):
    for number in range(count):
        calls[number % len(calls)](queries[None, number % len(queries)])
    return psutil.Process().memory_info().rss

settled = resident_after(500)
print(resident_after(10_000) - settled)
"""


def test_ten_thousand_calls_do_not_grow_memory():
    """In a process of its own, whose memory no other test has a bearing on."""
    assert int(subprocess.check_output([sys.executable, "-c", GROWTH])) < 500_000

import pickle
import tracemalloc
from itertools import repeat

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

from reference.scenes import patterns
from sparsight import SRC, Recognizer
from sparsight._native import thread_count
from sparsight.features import Crop, Flatten
from sparsight.recognizer import streaming
from sparsight.recognizer.streaming import answer_files, answer_images, answer_stream

IMAGES, LABELS = patterns(3, 3, 0, side=16)


@pytest.mark.parametrize("recipe", ["pixels", "faces"])
def test_an_answer_does_not_depend_on_its_batch(recipe):
    model = Recognizer(recipe).fit(IMAGES, LABELS)
    forms = [
        (20 * IMAGES[0]).astype(np.uint8),
        (5000 * IMAGES[1]).astype(np.uint16),
        IMAGES[2].astype(np.float32) / 10,
        np.dstack([IMAGES[3], IMAGES[3] / 2, IMAGES[3]]),
        (20 * IMAGES[4].repeat(2, 0)).astype(np.uint8),
    ]
    batch = list(enumerate(forms))
    together = answer_images(model, batch)
    assert [answer.label for answer in together] == LABELS[:5].tolist()
    for pair, answer in zip(batch, together, strict=True):
        assert answer_images(model, [pair]) == [pytest.approx(answer, abs=1e-5)]


def test_an_image_that_a_step_refuses_spoils_no_other():
    model = Recognizer(make_pipeline(Crop(12), Flatten(), SRC())).fit(IMAGES, LABELS)
    batch = list(enumerate([*IMAGES[:3], IMAGES[3, :5], IMAGES[4]]))
    answers = answer_images(model, batch)
    assert [answer.label for answer in answers] == ["c0", "c1", "c2", None, "c1"]
    assert "60 features" in answers[3].error
    with pytest.raises(ValueError, match="false_reject"):
        answer_images(model.set_params(false_reject=2), batch)


def test_a_batch_can_be_sent_to_a_worker(tmp_path):
    np.save(tmp_path / "a.npy", IMAGES[1])
    job = answer_files, Recognizer("pixels").fit(IMAGES, LABELS), [tmp_path / "a.npy", "gone.png"]
    function, *arguments = pickle.loads(pickle.dumps(job))
    found, gone = pickle.loads(pickle.dumps(function(*arguments)))
    assert (found.label, found.error) == ("c1", None)
    assert gone == ("gone.png", None, None, None, "gone.png: No such file or directory", None)


def test_a_stream_leaves_the_thread_counts_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_FILES", 2)
    np.save(tmp_path / "a.npy", IMAGES[2])
    model = Recognizer("pixels").fit(IMAGES, LABELS)
    with threadpool_limits(2):
        before = threadpool_info(), thread_count()
        for _ in answer_stream(model, repeat(tmp_path / "a.npy", 9)):
            assert (threadpool_info(), thread_count()) == before


def test_memory_does_not_grow_with_the_files(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_BATCH_BYTES", 4 << 20)
    np.save(tmp_path / "a.npy", np.kron(IMAGES[2], np.ones((8, 8))))
    model = Recognizer("pixels").fit(IMAGES, LABELS)
    tracemalloc.start()
    try:
        batches = answer_stream(model, repeat(tmp_path / "a.npy", 1000))
        count = sum(answer.label == "c2" for batch in batches for answer in batch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 1000
    assert peak < 300 * (tmp_path / "a.npy").stat().st_size

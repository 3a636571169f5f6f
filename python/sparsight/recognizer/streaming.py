"""Answers for any number of files, a batch at a time, with broken files marked."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from sparsight._context import setting
from sparsight._native import thread_cap, thread_count
from sparsight._text import reason
from sparsight.datasets.queries import Query
from sparsight.io.batches import Outcome, stream_images
from sparsight.io.headers import UNSAID, Ground
from sparsight.recognizer.answers import unlike_classes
from sparsight.recognizer.queries import on_model_ground
from sparsight.recognizer.recognizer import Recognizer

Part = list[tuple[object, Outcome]]

# A batch ends at this many files, or sooner if their images are large.
BATCH_FILES = 512
_BATCH_BYTES = 32 << 20


class Answer(NamedTuple):
    """What a model says of one image. With an `error`, it says nothing else.

    An unknown image has no confidence, and its runner-up is the likeliest class. What is plainly
    of no class is unknown even if the model has no false-reject rate.
    """

    path: str
    label: Any = None
    confidence: float | None = None
    runner_up: Any = None
    error: str | None = None
    familiarity: float | None = None


def answer_stream(
    model: Recognizer, files: Iterable[Query], ground: Ground = UNSAID
) -> Generator[list[Answer], None, None]:
    """Yield the answers in batches, in order. Memory does not grow with the number of files.

    `files` are paths of images, or whatever else `find_queries` yields. What `ground`
    gives takes the place of their headers.
    """
    parts = _read(files, model)
    batches = _batches(parts)

    def read_batch() -> Part:
        return next(batches, [])

    # Idle threads spin, and would take the reader's core. So BLAS always leaves it one, and the
    # solvers do while reading is the slower.
    blas = ThreadpoolController().select(user_api="blas")
    n_threads = thread_count(model.n_threads)
    spare, reader_is_slower = max(n_threads - 1, 1), False
    blas_threads = min([spare, *(pool["num_threads"] for pool in blas.info())])

    # The next batch is read while this one is classified, which stays here to hear Ctrl-C.
    with closing(parts), ThreadPoolExecutor(1) as reader:
        batch = read_batch()
        while batch:
            coming = reader.submit(read_batch)
            cap = spare if reader_is_slower else n_threads
            with blas.limit(limits=blas_threads), setting(thread_cap, cap):
                answers = answer_images(model, batch, ground)
            yield answers
            reader_is_slower = not coming.done()
            batch = coming.result()


def answer_files(
    model: Recognizer, files: Sequence[Query], ground: Ground = UNSAID
) -> list[Answer]:
    """All the answers at once, with no thread to read ahead."""
    batches = _batches(_read(files, model))
    return [answer for batch in batches for answer in answer_images(model, batch, ground)]


def answer_images(
    model: Recognizer, batch: Sequence[tuple[object, Outcome]], ground: Ground = UNSAID
) -> list[Answer]:
    """The answers for pairs of a name and its image, or the error that reading it drew."""
    on_model_ground(
        model.model_, [], *ground, None
    )  # Options that cannot apply are no image's fault.
    batch = [(name, _placed(model, name, image, ground)) for name, image in batch]
    images = [image for _, image in batch if not isinstance(image, Exception)]
    judged = iter(_judge(model, images) if images else ())
    return [
        Answer(str(name), error=reason(image))
        if isinstance(image, Exception)
        else Answer(str(name), *next(judged))
        for name, image in batch
    ]


def no_class(model: Recognizer) -> Any:
    """The answer for an image of no class. It differs from a class that is called "unknown"."""
    return unlike_classes(model.unknown, model.classes_)


def _placed(model: Recognizer, name: object, image: Outcome, ground: Ground) -> Outcome:
    """The image at the model's pixel size and look."""
    if isinstance(image, Exception):
        return image
    try:
        return on_model_ground(model.model_, [image], *ground, 1, [name])[0]
    except (ValueError, OSError) as error:
        return error


def _judge(model: Recognizer, images: list[np.ndarray]) -> list[tuple[Any, ...]]:
    """Each image's fields after the path. Halving the batch finds those that a step refuses."""
    try:
        found = model.assess(images)
    except ValueError as error:
        if half := len(images) // 2:
            return _judge(model, images[:half]) + _judge(model, images[half:])
        try:
            model.class_residuals(images)
        except ValueError:
            return [(None, None, None, f"the model cannot take this image: {error}")]
        raise  # The image is sound, so the fault is in the model's settings.
    classes, unknown = [*model.classes_.tolist(), None], no_class(model)
    ranked = np.c_[found.residuals.argsort(axis=1, kind="stable")[:, :2], np.full(len(images), -1)]
    columns = ranked[:, 0], ranked[:, 1], found.probabilities.max(axis=1), found.familiarity
    return [
        (unknown, None, classes[best], None, familiarity)
        if rejected
        else (classes[best], confidence, classes[second], None, familiarity)
        for rejected, best, second, confidence, familiarity in zip(
            *(column.tolist() for column in (found.rejected, *columns)), strict=True
        )
    ]


def _read(
    queries: Iterable[Any], model: Recognizer
) -> Generator[tuple[object, Outcome], None, None]:
    for is_read, run in groupby(queries, lambda query: isinstance(query, tuple)):
        if is_read:
            yield from run
        else:
            reads = stream_images(run, "all", model.model_.form.side, model.n_threads)
            yield from (read[:2] for read in reads)


def _batches(pairs: Iterator[tuple[object, Outcome]]) -> Iterator[Part]:
    batch: Part = []
    size = 0
    for path, image in pairs:
        batch.append((path, image))
        size += getattr(image, "nbytes", 0)
        if len(batch) == BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

"""Scoring a model that is fitted already."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from sparsight._warnings import each_warning_once
from sparsight.datasets import Dataset
from sparsight.datasets.names import spelt_as
from sparsight.datasets.training import find_groups
from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.open_set import OpenSet
from sparsight.evaluation.results import Evaluation
from sparsight.evaluation.rounds import FittedRound, heaviest_sources, rank_classes, worst_mistakes
from sparsight.features._images import Images, take
from sparsight.model.labels import labels_like
from sparsight.recognizer import Recognizer, inputs
from sparsight.recognizer.queries import Look, PixelSize, on_model_ground

_BATCH = 512


def evaluate_fitted(
    model: Recognizer,
    data: Dataset,
    settings: dict[str, Any],
    *,
    pixel_size: PixelSize = None,
    look: Look = None,
    progress: Callable[[int], object] = lambda _: None,
) -> Evaluation:
    """Test on the images that are neither the model's own nor their copies.

    `settings` are for the report. Of them, "data", "group" and "keep_duplicates" take effect.
    """
    start, n_own = time.perf_counter(), len(model.labels_)
    images = on_model_ground(model.model_, data.images, pixel_size, look, None, data.paths)
    experiment = _plan(model, data, images, settings)
    for caution in experiment.cautions:
        warnings.warn(caution, stacklevel=2)
    tested, known = experiment.tested, np.searchsorted(experiment.labels, model.classes_)
    parts = []
    with each_warning_once():
        for batch in gen_batches(len(tested), _BATCH):
            found = FittedRound(model)(take(images, tested[batch] - n_own))
            parts.append(
                found | rank_classes(found["residuals"], known, experiment.classes[tested[batch]])
            )
            progress(batch.stop - batch.start)
    findings = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    worst = worst_mistakes(findings, experiment.classes[tested])
    queries = take(images, tested[worst] - n_own) if len(worst) else None
    sources, weights = heaviest_sources(
        model, queries, experiment.labels[findings["answers"][worst]]
    )
    findings |= {"worst": worst, "sources": sources, "weights": weights}
    findings["choice"] = np.array(model.choice_)
    seconds, rate = {"predict": time.perf_counter() - start}, model.false_reject
    open_set = None if rate is None else OpenSet.of(rate, [findings])
    cautions = experiment.cautions
    return Evaluation(model, experiment, [findings], None, {}, cautions, seconds, 0, open_set)


def _plan(model: Recognizer, data: Dataset, images: Images, settings: dict[str, Any]) -> Experiment:
    """One round, which trains on the model's own pictures."""
    form, stages, own = model.model_.form, model.model_.stages, model.model_.gallery
    labels = labels_like(model.classes_, spelt_as(model.classes_.tolist(), data.labels.tolist()))
    if not (is_known := np.isin(labels, model.classes_)).any():
        raise ValueError(
            f"no test class is one of the model's: {labels.item(0)!r} and "
            f"{model.classes_.item(0)!r}, for example, are named differently"
        )
    read, groups = form.read_more(images, stages.window, None), find_groups(data, settings["group"])
    examples = inputs.gather(read, read, labels, data.paths, groups, None)
    both = own.extended(examples, stages.prepare_images(read))
    copies = np.arange(len(both)) if settings["keep_duplicates"] else both.copies
    is_seen = np.isin(copies[len(own) :], copies[: len(own)])
    if is_seen.all():
        raise ValueError("the model has learnt all these images; test it on others")
    is_related = np.isin(both.groups[len(own) :], own.groups[own.groups != 0])
    kinds = {
        "are the model's training images or their copies, and are left out": is_seen,
        "share a group with its training images": is_related & ~is_seen,
        "are of classes that the model lacks, and count as mistakes": ~is_known & ~is_seen,
    }
    names: list[Any] = [*own.paths, *data.paths]
    return Experiment(
        Dataset([*own.pictures, *data.images], both.labels, names, [{} for _ in names]),
        [Round(np.arange(len(own)), len(own) + np.flatnonzero(~is_seen))],
        both.units,
        "a saved model, on other images",
        settings,
        [f"{mask.sum():,} test image(s) {kind}" for kind, mask in kinds.items() if mask.any()],
    )

"""Scoring a recogniser over the rounds of an experiment."""

import os
import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparsight._warnings import each_warning_once
from sparsight.datasets.splits import draw
from sparsight.evaluation.controls import background_control
from sparsight.evaluation.experiment import Experiment
from sparsight.evaluation.open_set import DEFAULT_RATE, OpenSet
from sparsight.evaluation.results import Evaluation
from sparsight.evaluation.resuming import CachedRounds
from sparsight.evaluation.rounds import Mapper
from sparsight.evaluation.scores import Score, score
from sparsight.features._images import Images
from sparsight.model.copies import digests
from sparsight.recognizer import Recognizer

_CURVE_SHOTS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


def evaluate(
    model: Recognizer,
    experiment: Experiment,
    *,
    baselines: bool = True,
    learning_curve: bool = False,
    background: Images | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: Callable[[int], object] | None = None,
    mapper: Mapper = map,
) -> Evaluation:
    """Fit a copy of `model` in each round of `experiment`, and test it.

    If the model has a `false_reject` rate, or the experiment has classes held out or negatives,
    rejections are measured too, by default at a rate of 5%.

    Parameters
    ----------
    baselines : bool
        Also run nearest neighbour, a linear SVM and CRC on the recipe's features, and the control
        that sees only the images' borders.
    learning_curve : bool
        Also run every round with 1, 2, 5, 10... training images of each class.
    background : ndarray or list of ndarray, optional
        Examples of no class for every round to learn, as in `Recognizer.fit`.
    cache : path, optional
        A folder for finished rounds and deep features, from which an interrupted run resumes.
        Only named recipes use it, since a pipeline's own code could change unseen.
    progress : callable, optional
        Told each further count of images, up to ``experiment.n_steps``.
    mapper : callable
        Stands in for `map` in labelling batches of test images, such as a cluster's.
    """
    negatives, rate = experiment.negatives, model.false_reject
    if rate is None and experiment.is_open:
        rate = DEFAULT_RATE
    if background is not None and negatives is not None:
        _refuse_learnt_negatives(negatives, background)
    reused = learning_curve or len(experiment.rounds) > 1
    rounds = CachedRounds(model, experiment, background, cache, reused, mapper)
    with each_warning_once():
        findings = [rounds.run(each, baselines, rate, progress) for each in experiment.rounds]
        resumed, start = rounds.resumed, time.perf_counter()
        curve = _learning_curve(experiment, rounds) if learning_curve else {}
    middle = time.perf_counter()
    control = background_control(experiment) if baselines else None
    fit, predict, others = np.sum([found["seconds"] for found in findings], axis=0).tolist()
    seconds = {
        "read": experiment.seconds,
        "fit": fit,
        "predict": predict,
        "baselines": others + time.perf_counter() - middle,
        "learning_curve": middle - start if learning_curve else 0,
    }
    cautions = []
    if control and control.gives_away:
        cautions.append(str(control))
        warnings.warn(cautions[-1], stacklevel=2)
    return Evaluation(
        model,
        experiment,
        findings,
        control,
        curve,
        experiment.cautions + cautions,
        seconds,
        resumed,
        None if rate is None else OpenSet.of(rate, findings),
    )


def _refuse_learnt_negatives(negatives: Images, background: Images) -> None:
    if count := np.isin(digests(negatives), digests(background)).sum():
        raise ValueError(
            f"{count:,} of the negatives are background images too, which the model learns; keep "
            "the two sets apart"
        )


def _learning_curve(experiment: Experiment, rounds: CachedRounds) -> dict[int, Score]:
    """For as many shots as the smallest training class allows."""
    classes = experiment.classes
    most = min(np.unique(classes[r.train], return_counts=True)[1].min() for r in experiment.rounds)
    curve = {}
    for shots in sorted({*(count for count in _CURVE_SHOTS if count < most), int(most)}):
        answers = []
        for seed, each in enumerate(experiment.rounds):
            fewer = each.train[draw(classes[each.train], shots, seed)]
            answers.append(rounds.run(replace(each, train=fewer))["answers"])
        curve[shots] = score(experiment, np.concatenate(answers))
    return curve

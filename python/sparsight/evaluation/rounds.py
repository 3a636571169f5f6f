"""Fitting and testing in one round. What a round finds is plain arrays, which a cache can keep."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import gen_batches

from sparsight.classifiers.base import ResidualClassifier
from sparsight.evaluation.baselines import Baselines
from sparsight.evaluation.experiment import Experiment, Round
from sparsight.features._images import Images, take
from sparsight.model.explanation import image_weights
from sparsight.recognizer import FeatureStore, Recognizer

Findings = dict[str, np.ndarray]
# Like the built-in map, which it is unless a cluster does the work.
Mapper = Callable[[Callable[[Any], Findings], Iterable[Any]], Iterator[Findings]]
Samples = Images | FeatureStore

MISTAKES_SHOWN = 12
_SOURCES_SHOWN = 3
# Large enough to keep the solvers' threads busy, small enough for a progress bar.
_BATCH = 512


@dataclass(frozen=True, eq=False)
class FittedRound:
    """Everything that a round fitted. It is never shown a test image's label."""

    model: Recognizer
    baselines: Baselines | None = None

    def __call__(self, queries: Samples) -> Findings:
        start, classifier = time.perf_counter(), self.model.pipeline_[-1]
        if self.model.false_reject is not None:
            assessed = vars(self.model.assess(queries))
            found = {name: assessed[name] for name in ("residuals", "familiarity", "rejected")}
            features = assessed["features"]
        else:
            features = np.asarray(self.model.transform(queries))
            found = {"residuals": _residuals(classifier, features)}
        middle = time.perf_counter()
        others = np.empty((len(features), 0), int)
        if self.baselines is not None:
            others = self.baselines.predict(features)
        seconds = np.array([middle - start, time.perf_counter() - middle])
        return found | {"baselines": others, "seconds": seconds}


@dataclass(frozen=True, eq=False)
class Runner:
    """Runs an experiment's rounds. Models learn class numbers in place of labels."""

    model: Recognizer
    experiment: Experiment
    images: Samples  # the experiment's, or a store of them
    negatives: Samples | None = None
    background: Images | None = None
    mapper: Mapper = map

    def run(
        self, each: Round, baselines: bool, rate: float | None, progress: Callable[[int], object]
    ) -> Findings:
        """With a false-reject `rate`, also see which images are rejected."""
        start = time.perf_counter()
        classes, groups = self.experiment.classes, self.experiment.groups
        model = clone(self.model).set_params(false_reject=rate, unknown=-1)
        model.fit(
            _select(self.images, each.train),
            classes[each.train],
            groups=None if groups is None else groups[each.train],
            background=self.background,
        )
        progress(len(each.train))
        middle = time.perf_counter()
        fitted = FittedRound(model, Baselines(model.model_.fitted) if baselines else None)
        seconds = np.array([middle - start, 0, time.perf_counter() - middle])

        def test(fitted: FittedRound, images: Samples, positions: np.ndarray) -> Findings:
            batches = [positions[batch] for batch in gen_batches(len(positions), _BATCH)]
            results = self.mapper(fitted, (_select(images, batch) for batch in batches))
            parts = []
            for batch, found in zip(batches, results, strict=True):
                seconds[1:] += found.pop("seconds")
                residuals = found.pop("residuals")
                if positions is each.test:
                    found |= rank_classes(residuals, model.classes_, classes[batch])
                parts.append(found)
                progress(len(batch))
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        findings = test(fitted, self.images, each.test)
        unwanted = {"strangers": (self.images, each.strangers)}
        if self.negatives is not None:
            unwanted["negatives"] = self.negatives, np.arange(len(self.negatives))
        for kind, (images, positions) in unwanted.items():
            if rate is not None and len(positions):
                found = test(replace(fitted, baselines=None), images, positions)
                findings |= {f"{kind}_{name}": found[name] for name in ("familiarity", "rejected")}
        worst = worst_mistakes(findings, classes[each.test])
        queries = _select(self.images, each.test[worst]) if len(worst) else None
        sources, weights = heaviest_sources(model, queries, findings["answers"][worst])
        return findings | {
            "worst": worst,
            "sources": each.train[sources],
            "weights": weights,
            "choice": np.array(model.choice_),
            "seconds": seconds,
        }


def _residuals(classifier: Any, features: np.ndarray) -> np.ndarray:
    """For a classifier that only gives labels, 0 for its answer and 1 for the other classes."""
    if isinstance(classifier, ResidualClassifier):
        return classifier.class_residuals(features)
    return 1.0 * (classifier.predict(features)[:, None] != classifier.classes_)


def _select(images: Samples, positions: np.ndarray) -> Samples:
    return images.select(positions) if isinstance(images, FeatureStore) else take(images, positions)


def worst_mistakes(findings: Findings, truths: np.ndarray) -> np.ndarray:
    """Where the wrong answers with the widest margins are."""
    wrong = np.flatnonzero(findings["answers"] != truths)
    return wrong[np.argsort(-findings["margins"][wrong], kind="stable")[:MISTAKES_SHOWN]]


def rank_classes(residuals: np.ndarray, known: np.ndarray, truths: np.ndarray) -> Findings:
    """The rank of a class that had no training images is 0."""
    order = residuals.argsort(axis=1, kind="stable")
    best, second = np.take_along_axis(residuals, order[:, :2], axis=1).T.astype(float)
    hits = known[order] == truths[:, None]
    return {
        "answers": known[order[:, 0]],
        "runners_up": known[order[:, 1]],
        "margins": 1 - np.divide(best, second, out=np.ones_like(best), where=second > 0),
        "ranks": (hits.argmax(axis=1) + 1) * hits.any(axis=1),
    }


def heaviest_sources(
    model: Recognizer, queries: Samples | None, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The training images of each answer's class that weigh most in its code, and their weights."""
    weights = np.zeros((len(answers), len(model.labels_)))
    if queries is not None and hasattr(model.pipeline_[-1], "coefficients"):
        weights = image_weights(model.model_.fitted, np.asarray(model.transform(queries)))
        weights *= model.labels_ == answers[:, None]
    heaviest = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, :_SOURCES_SHOWN]
    return heaviest, np.take_along_axis(weights, heaviest, axis=1)

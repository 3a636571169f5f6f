"""Rounds that share their features, and that a cache spares a second run."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.base import clone

from sparsight._warnings import each_warning_once
from sparsight.backbones import weights_path
from sparsight.evaluation.cache import Cache, fingerprint
from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.rounds import Findings, Mapper, Runner, Samples
from sparsight.features._images import Images
from sparsight.model.blending import may_use_network
from sparsight.model.copies import digests
from sparsight.model.store import are_uniform, network_digests
from sparsight.recognizer import FeatureStore, Recognizer
from sparsight.recognizer.fitting import build_stages


class CachedRounds:
    """A round that is found in the cache gives its warnings again."""

    def __init__(
        self,
        model: Recognizer,
        experiment: Experiment,
        background: Images | None,
        folder: str | os.PathLike[str] | None,
        reused: bool,
        mapper: Mapper,
    ):
        named = isinstance(model.recipe, str)
        self.resumed = 0
        self._cache = Cache(folder if named else None)
        stages = build_stages(model.get_params(deep=False)) if named else None
        networks = network_digests(stages and stages.fixed_steps)
        may_be_deep = named and stages is None and may_use_network(model.deep)
        # A cluster's workers compute their own features.
        shared = named and mapper is map and (reused or may_be_deep or bool(networks))

        def stored(images: Images) -> Samples:
            return FeatureStore(images, self._cache) if shared and are_uniform(images) else images

        images, negatives = experiment.data.images, experiment.negatives
        self._runner = Runner(
            model,
            experiment,
            stored(images),
            None if negatives is None else stored(negatives),
            background,
            mapper,
        )
        self._key = self._cache.folder and fingerprint(
            clone(model).set_params(n_threads=None),
            networks or (may_be_deep and _file_version(model.weights)),
            [None if own is None else digests(own) for own in (images, negatives, background)],
            experiment.classes,
            experiment.groups,
        )

    def run(
        self,
        each: Round,
        baselines: bool = False,
        rate: float | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Findings:
        report = progress or (lambda count: None)
        computed = False

        def compute() -> Findings:
            nonlocal computed
            computed = True
            with warnings.catch_warnings(record=True) as caught, each_warning_once():
                found = self._runner.run(each, baselines, rate, report)
            return found | {"warnings": np.array([str(own.message) for own in caught], str)}

        sides = each.train, each.test, each.strangers
        found = self._cache.get(compute, self._key, *sides, baselines, rate)
        if not computed:
            self.resumed += 1
            report(self._runner.experiment.steps_of(each))
        for message in found["warnings"].tolist():
            warnings.warn(message, stacklevel=2)
        return found


def _file_version(weights: str | os.PathLike[str] | None) -> object:
    """Tells one file of weights from another without torch, which `auto` may never need."""
    return weights is None or Path(weights_path(weights)).stat()[6:9:2]

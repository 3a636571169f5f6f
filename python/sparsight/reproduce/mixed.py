"""The tables of the M-JSR paper."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sparsight._paths import last_name
from sparsight.datasets import Dataset
from sparsight.evaluation.cache import Cache
from sparsight.evaluation.statistics import mean_interval
from sparsight.reproduce.mixed_splits import Study, choose_study
from sparsight.reproduce.mixed_trials import METHODS, Extractor, extract, extractors, run_split
from sparsight.reproduce.progress import Progress, silent
from sparsight.reproduce.results import Comparison, Reproduction, percent

_SPLITS = 10
_QUICK_STEP = 3
_REDUCTION = (
    "This is a reduced run (--quick), not a reproduction: one split, and a third of its test "
    "images."
)

#: For each measure and method, an array of shape (n_splits, n_dimensions).
Measures = Mapping[str, Mapping[str, np.ndarray]]


def m_jsr(
    data: str | os.PathLike[str],
    *,
    backbone: str | None = "vgg19",
    block: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    shots: int | None = None,
    quick: bool = False,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Run the M-JSR paper's experiments on Yale B, AR or any class folders under `data`.

    Parameters
    ----------
    backbone, block, weights
        As in `DeepFeatures`. The block is by default the paper's: 2 for its faces, and otherwise 1.
        With ``backbone=None``, M-JSR and D-AJSR are left out, and torch is not needed.
    shots : int, optional
        Run the aircraft experiment, with this many training images a class. For data other than
        the paper's faces it is by default 10, or half of the smallest class if that is less.
    seed : int
        That of the first split; the others follow it.

    The others are as in `src_paper`.
    """
    study = choose_study(data, shots, range(seed, seed + (1 if quick else _SPLITS)))
    study = study.thinned(_QUICK_STEP if quick else 1)
    kinds = extractors(backbone, study.published.block if block is None else block, weights)
    measures = _measure(study, kinds, Cache(cache), progress)
    network = backbone and backbone + " from a file" * (weights is not None)
    main = "M-JSR" if network else "AJSR"
    tables = _tables(study, measures, main, network or "")

    accuracy = float(measures["accuracy"][main][:, -1].mean())
    published, (train, test) = study.published, study.splits[0]
    beside = f" (paper: {published.accuracy['M-JSR'][-1]}%)" * bool(study.same_data and network)
    splits = f"Means of {len(study.splits)} splits" if len(study.splits) > 1 else "One split"
    lead = f"{study.description}: {len(train):,} and {len(test):,} images. {splits}. "
    if network:
        lead += f"Deep maps are those of {network}; the paper used VGG19."
    else:
        lead += "M-JSR and D-AJSR were left out, since they need a network."
    if not study.same_data:
        lead += (
            f" These are not the paper's data: its figures are for its own set, {published.data}."
        )
    return Reproduction(
        "Image Target Recognition via Mixed Feature-Based Joint Sparse Representation",
        headline=f"{main} with {network or 'no network'}, {measures['kept'][main].max()} "
        f"dimensions: {accuracy:.2%}{' in a reduced run' * quick}{beside}",
        lead=lead,
        accuracy=accuracy,
        reduction=_REDUCTION * quick,
        settings={
            "data": last_name(data),
            "protocol": study.description,
            "paper_data": published.data,
            "same_data": study.same_data,
            "n_train": len(train),
            "n_test": len(test),
            "n_splits": len(study.splits),
            "weights": kinds["deep"].identity if network else None,
            "quick": quick,
            "seed": seed,
        },
        comparisons=tables[:-2],
        timings=tables[-2:],
    )


def _measure(
    study: Study, kinds: Mapping[str, Extractor], cache: Cache, progress: Progress
) -> Measures:
    with progress("Reading", len(study.entries)) as advance:
        data = Dataset.read(study.entries, progress=advance)
    if data.images[0].ndim == 1:
        raise ValueError(
            f"these experiments need images, but the data are vectors of {len(data.images[0]):,} "
            "values; save them as an array of shape (n, height, width)"
        )
    with progress("Features", len(kinds) * len(data)) as advance:
        features = {name: extract(kind, data, cache, advance) for name, kind in kinds.items()}
    methods = {name: method for name, method in METHODS.items() if {*method.kinds} <= {*kinds}}
    runs: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in methods}
    with progress("Methods", len(methods) * len(study.splits)) as advance:
        for split in study.splits:
            for name, method in methods.items():
                used = [features[kind] for kind in method.kinds]
                inputs = (data.labels, split, study.published.dimensions)
                compute = partial(run_split, method, used, *inputs)
                runs[name].append(cache.get(compute, name, [kind.key for kind in used], *inputs))
                advance(1)
    return {
        measure: {name: np.array([run[measure] for run in own]) for name, own in runs.items()}
        for measure in runs["SRC"][0]
    }


def _tables(study: Study, measures: Measures, main: str, network: str) -> list[Comparison]:
    """Accuracy, its intervals if there are several splits, variance, and the two of times."""
    published, accuracy = study.published, measures["accuracy"]
    first, training, testing = published.tables

    def table(number: object, title: str, *rows_and_note: Any, **more: Any) -> Comparison:
        return Comparison(
            f"table-{number}",
            f"Table {str(number).partition('-')[0]}: {title}, by dimension",
            "Method",
            published.dimensions,
            *rows_and_note,
            weights={name: network for name, method in METHODS.items() if "deep" in method.kinds},
            paper_data="" if study.same_data else published.data,
            **more,
        )

    def means(measure: str) -> dict[str, Any]:
        return {name: runs.mean(axis=0).tolist() for name, runs in measures[measure].items()}

    short = [
        f"{name} {kept.max()}"
        for name, kept in measures["kept"].items()
        if kept.max() < max(published.dimensions)
    ]
    note = f"Dimensions used where the atoms span no more: {', '.join(short)}." if short else ""
    ours = {name: percent(row) for name, row in means("accuracy").items()}
    tables = [
        table(first, "% right", ours, published.accuracy, note, axes=("Dimensions", "% right"))
    ]
    if len(study.splits) > 1:
        halves = {
            name: percent([mean_interval(column)[1] for column in runs.T])
            for name, runs in accuracy.items()
        }
        title = "half-widths of the means' 95% intervals, in points"
        tables.append(table(f"{first}-intervals", title, halves, {}, "The paper gives none."))
    variance = {main: percent(means("variance")[main])}
    timing = (
        "Each time includes the features of its images, and the whole of any decomposition and "
        "PCA, but not reading files. Work found in the cache keeps the time that it first took. "
        "The paper's times are of MATLAB on a Core i5-3210M."
    )
    return [
        *tables,
        table(4, "cumulative % of variance", variance, {"M-JSR": published.variance}),
        table(training, "seconds of training", means("training"), published.training, timing),
        table(testing, "seconds of testing", means("testing"), published.testing, timing),
    ]

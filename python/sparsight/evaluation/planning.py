"""Dividing images for an evaluation, so that nothing that trains is also tested."""

import numbers
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparsight.datasets import Dataset, Entry
from sparsight.datasets.splits import draw, fold
from sparsight.datasets.training import find_groups
from sparsight.datasets.unlabelled import load_unlabelled
from sparsight.evaluation import sources
from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.naming import file_names, source_root
from sparsight.evaluation.sources import Pool, Source
from sparsight.evaluation.strangers import hold_out_classes
from sparsight.features._images import Images
from sparsight.model.copies import find_copies, merge
from sparsight.recognizer import Recognizer
from sparsight.recognizer.reading import reading_options

_MOST_REPEATS = 1000


def plan_experiment(
    data: Source,
    *,
    protocol: str | None = None,
    test: Source | None = None,
    shots: int | None = None,
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    group: str | None = None,
    keep_duplicates: bool = False,
    unknown_classes: int | Sequence[Any] | None = None,
    negatives: Source | Images | None = None,
    model: Recognizer | None = None,
    skip_broken: bool = False,
    progress: Callable[[int], object] | None = None,
    **layout: Any,
) -> Experiment:
    """Read labelled images, and choose which train and which test.

    Parameters
    ----------
    data, test : path or Dataset
    protocol : str, optional
        The test set is that of the protocol, `test`, or the one that `data` marks as such.
    shots : int, optional
        Train on so many images of each class. Without a test set, the rest test.
    folds : int, optional
        Cross-validate. If there is a test set, it is left alone and the training set is divided.
        With no test set, shots or folds, half of each class trains.
    repeats, seed : int
        Repeat number r draws with ``seed + r``.
    group : str, optional
        Keep together the images that share this key of their metadata, or with "folder", their
        folder. By default the key "group" is used where there is one.
    keep_duplicates : bool
        Treat copies as unrelated images. By default they stay on one side of a random split, and
        a test set loses the copies of training images, unless it is a protocol's.
    unknown_classes : int or sequence of labels, optional
        Leave these classes out of training, or so many drawn anew in each repeat. Their test
        images ought to be rejected.
    negatives : path, Dataset or images, optional
        Images of no class, which ought to be rejected too.
    model : Recognizer, optional
        The one to be evaluated. Photographs are then reduced as they are read, to what it needs.
    skip_broken, progress, **layout
        As in `sparsight.datasets.load`.
    """
    start = time.perf_counter()
    _check_counts(shots=(shots, 1), folds=(folds, 2), repeats=(repeats, 1), seed=(seed, 0))
    if repeats > _MOST_REPEATS:
        raise ValueError(f"repeats must be at most {_MOST_REPEATS:,}, got {repeats:,}")
    if test is not None and (protocol is not None or folds is not None):
        raise ValueError(f"give {'a protocol' if protocol else 'folds'} or a test set, not both")
    seeds = range(seed, seed + repeats)
    options: dict[str, Any] = {}

    def read(entries: list[Entry]) -> Dataset:
        if model is not None and not options:  # A test set is read as the training set was.
            options.update(reading_options(model.get_params(deep=False), entries))
        return Dataset.read(entries, **options, skip_broken=skip_broken, progress=progress)

    if protocol is not None:
        pool = sources.from_protocol(data, protocol, seeds, read, layout)
    elif test is not None:
        pool = sources.from_pair(data, test, seeds, read, layout)
    else:
        pool = sources.from_one(data, seeds, read, layout, shots is None and folds is None)

    labels, cautions = pool.data.labels, []
    groups = _numbered(find_groups(pool.data, group))
    copies = np.arange(len(labels))
    if not keep_duplicates:
        found = find_copies(pool.data.images, labels)
        copies = found.near
        if found.alike:
            cautions.append(
                f"most images of {len(found.alike)} class(es), such as '{found.alike[0]}', are "
                "nearly identical, so the accuracy says little about images that differ more"
            )
    units = merge(copies, groups)
    if pool.sides and folds is None:
        roots = [source_root(data), source_root(test)]
        cautions += _crossings(pool, copies, groups, roots, published=protocol is not None)
        if protocol is None:
            pool = _without_copied_tests(pool, copies)

    divided = _rounds(pool, units, shots, folds, seeds, _has_ties(groups))
    if unknown_classes is not None:
        divided = hold_out_classes(divided, labels, unknown_classes, seed)
    rounds = _distinct(divided)
    n_repeats = len({each.repeat for each in rounds})
    if n_repeats < repeats:
        cautions.append(f"the {repeats} repeats divide the images in only {n_repeats} way(s)")
    cautions += _check_rounds(labels, rounds, tied=_has_ties(units))
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    settings = {
        "data": data, "protocol": protocol, "test": test, "shots": shots, "folds": folds,
        "repeats": repeats, "seed": seed, "group": group, "keep_duplicates": keep_duplicates,
        "unknown_classes": unknown_classes, "skip_broken": skip_broken, **layout,
    }  # fmt: skip
    if isinstance(negatives, str | os.PathLike):
        settings["negatives"] = negatives
        negatives = load_unlabelled(negatives, pool.data, skip_broken=skip_broken)
    unwanted = negatives.images if isinstance(negatives, Dataset) else negatives
    if unwanted is not None and len(unwanted) == 0:
        raise ValueError("there are no negatives: the sequence is empty")
    words = _describe(pool, units, shots, folds, n_repeats)
    if n_unknown := len(np.unique(labels[rounds[0].strangers])):
        words += f", {n_unknown} class{'es' * (n_unknown > 1)} held out"
    seconds = time.perf_counter() - start
    tied = groups if _has_ties(groups) else None
    return Experiment(pool.data, rounds, units, words, settings, cautions, seconds, tied, unwanted)


def _check_counts(**options: tuple[int | None, int]) -> None:
    for name, (value, least) in options.items():
        if value is not None and not (isinstance(value, numbers.Integral) and value >= least):
            raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")


def _numbered(groups: list[Any]) -> np.ndarray:
    """An image that has no group is a group of its own."""
    names = [f"{i}" if group in (None, "") else f"={group}" for i, group in enumerate(groups)]
    return np.unique(names, return_inverse=True)[1]


def _has_ties(numbers: np.ndarray) -> bool:
    return len(np.unique(numbers)) < len(numbers)


def _crossings(
    pool: Pool, copies: np.ndarray, groups: np.ndarray, roots: list[str | None], published: bool
) -> list[str]:
    def name_of(position: int) -> str:
        return file_names(pool.data.paths, roots)[position]

    train, test = (pool.sides or [])[0]
    cautions = []
    if len(copied := test[np.isin(copies[test], copies[train])]):
        original = train[copies[train] == copies[copied[0]]][0]
        cautions.append(
            f"{len(copied):,} test image(s) are copies of training images, such as "
            f"{name_of(copied[0])} of {name_of(original)}; they are "
            + ("tested, as the protocol says" if published else "left out")
        )
    if len(related := test[np.isin(groups[test], groups[train])]):
        cautions.append(
            f"{len(related):,} test image(s) share a group with training images, such as "
            f"{name_of(related[0])}"
        )
    return cautions


def _without_copied_tests(pool: Pool, copies: np.ndarray) -> Pool:
    sides = [(a, b[~np.isin(copies[b], copies[a])]) for a, b in pool.sides or ()]
    return replace(pool, sides=sides)


def _rounds(
    pool: Pool, units: np.ndarray, shots: int | None, folds: int | None, seeds: range, grouped: bool
) -> Iterator[Round]:
    labels = pool.data.labels
    for repeat, seed in enumerate(seeds):
        train, test = pool.sides[repeat] if pool.sides else (np.arange(len(labels)), None)
        sides: list[tuple[np.ndarray, np.ndarray | None]] = [(train, test)]
        # Groups rarely add up to exactly half of each class, so they are halved as two folds are.
        if folds is not None or (grouped and test is None and shots is None):
            numbers = fold(labels[train], folds or 2, seed, units[train])
            sides = [(train[numbers != k], train[numbers == k]) for k in range(folds or 1)]
        for number, (train, test) in enumerate(sides):
            if shots is not None or test is None:
                train = train[draw(labels[train], shots, seed, units[train])]
            if test is None:
                test = np.flatnonzero(~np.isin(units, units[train]))
            yield Round(train, test, repeat, number)


def _distinct(rounds: Iterator[Round]) -> list[Round]:
    """Without the repeats that only do an earlier one again."""
    repeats: dict[int, list[Round]] = {}
    for each in rounds:
        repeats.setdefault(each.repeat, []).append(each)
    distinct: dict[frozenset[bytes], list[Round]] = {}
    for own in repeats.values():
        distinct.setdefault(frozenset(each.train.tobytes() for each in own), own)
    return [each for own in distinct.values() for each in own]


def _check_rounds(labels: np.ndarray, rounds: list[Round], tied: bool) -> list[str]:
    why = (
        ", once copies and groups are kept together (keep_duplicates, or --keep-duplicates, "
        "treats copies as unrelated)"
    ) * tied
    untrained = set()
    for each in rounds:
        known, asked = set(labels[each.train].tolist()), set(labels[each.test].tolist())
        if not asked:
            raise ValueError(f"no images are left to test on{why}")
        if len(known) < 2:
            raise ValueError(f"training needs two classes, but there is only {sorted(known)}{why}")
        if not known & asked:
            raise ValueError(
                f"no test class is a training class{why}: {min(asked)!r} and {min(known)!r}, for "
                "example, are named differently"
            )
        untrained |= asked - known
    if not untrained:
        return []
    return [
        f"{len(untrained)} test class(es), such as {min(untrained)!r}, have no training images"
        f"{' in some round' * (len(rounds) > 1)}; their images count as mistakes"
    ]


def _describe(
    pool: Pool, units: np.ndarray, shots: int | None, folds: int | None, repeats: int
) -> str:
    parts = [pool.origin]
    if folds:
        parts.append(f"{folds} folds{' of the training set' * bool(pool.sides)}")
    if shots or not (folds or pool.sides):
        parts.append(f"{shots or 'half the'} image{'s' * (shots != 1)} of each class to train")
    if repeats > 1:
        parts.append(f"{repeats} repeats")
    if tied := np.sum(np.bincount(units)[units] > 1) * bool(folds or not pool.sides):
        parts.append(f"{tied:,} copies or members of groups kept together")
    return ", ".join(filter(None, parts))

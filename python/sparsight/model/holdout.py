"""Judging training images as if they were new."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from sparsight.features._images import take
from sparsight.features.weighing import first_of_each
from sparsight.model.fitted import Evidence, FittedRecipe
from sparsight.model.gallery import Gallery
from sparsight.recipes import Stages

MOST_HELD_OUT = 1000
_FOLDS = 5
# Queries at a time. Each has a list of the atoms hidden from it, which a large group makes long.
_BATCH = 256


@dataclass(frozen=True, eq=False)
class Fold:
    """Images that were judged without themselves, their copies or their groups."""

    positions: np.ndarray
    evidence: Evidence
    stages: Stages  # with the projection that they were judged by
    hidden_shares: np.ndarray  # how much of its own class each had to do without


def hold_out(fitted: FittedRecipe, limit: int = MOST_HELD_OUT) -> list[Fold]:
    """Try at least `limit` training images, if there are so many with a classmate to go by.

    Where hiding an image's atoms is enough, that is done for each on its own. Where the image has
    shaped the other atoms too, a fifth of the images at a time are left out and the steps that
    learn are fitted again.
    """
    turns = take_turns(fitted.gallery)[:MOST_HELD_OUT]
    if len(turns) == 0:
        return []
    if fitted.residual_classifier.atoms_are_independent and not fitted.projection_memorises:
        turns = turns[:limit]
        return [_hiding(fitted, turns[batch]) for batch in gen_batches(len(turns), _BATCH)]

    # The folds do not depend on `limit`, so a short trial's are the first of a calibration's.
    folds: list[Fold] = []
    refittable = None
    for tried in _deal(fitted.gallery, turns):
        if sum(len(fold.positions) for fold in folds) >= limit:
            break
        if (key := tried.tobytes()) not in fitted.folds:
            refittable = refittable or fitted.with_all_described()
            fitted.folds[key] = _refitting(refittable, tried)
        folds.append(fitted.folds[key])
    return folds


def are_right(fitted: FittedRecipe, limit: int) -> np.ndarray:
    """Whether each of up to `limit` held-out images gets its label, in the order of their turns."""
    right = np.full(len(fitted.gallery), -1)
    for fold in hold_out(fitted, limit):
        truths = fitted.gallery.classes[fold.positions]
        right[fold.positions] = fold.evidence.residuals.argmin(axis=1) == truths
    in_turn = right[take_turns(fitted.gallery)]
    return in_turn[in_turn >= 0][:limit] == 1


def take_turns(gallery: Gallery) -> np.ndarray:
    """The images that can be held out, in `stratified_order`, and of any copies only one.

    An image's class must have another that is neither its copy nor in its group.
    """
    classes = gallery.classes
    originals = first_of_each(classes, gallery.copies)
    n_units = np.bincount(classes[first_of_each(classes, gallery.units)])
    # A unit may hold several classes, and must not be the last of any.
    needed = np.isin(gallery.units, gallery.units[n_units[classes] == 1])
    order = originals[stratified_order(classes[originals])]
    return order[~needed[order]]


def stratified_order(classes: np.ndarray) -> np.ndarray:
    """A seeded order of all positions, whose every stretch draws evenly on the classes."""
    sizes = np.bincount(classes)
    random = np.random.default_rng(0)
    order = random.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    own = classes[order]
    place = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[own] + random.random(len(sizes))[own]
    return order[np.argsort(place / sizes[own], kind="stable")]


def sharing(numbers: np.ndarray, positions: np.ndarray) -> csr_array:
    """A mask (len(positions), len(numbers)) of the items that have the same number as each."""
    members = csr_array((np.ones(len(numbers), bool), (numbers, np.arange(len(numbers)))))
    return members[numbers[positions]]


def _hiding(fitted: FittedRecipe, tried: np.ndarray) -> Fold:
    gallery = fitted.gallery
    hidden = sharing(gallery.units, tried)
    queries, images = hidden.nonzero()
    are_mates = gallery.classes[images] == gallery.classes[tried][queries]
    shares = np.bincount(queries, are_mates) / np.bincount(gallery.classes)[gallery.classes[tried]]
    return Fold(tried, fitted.evidence(fitted.samples[tried, 0], hidden), fitted.stages, shares)


def _refitting(fitted: FittedRecipe, tried: np.ndarray) -> Fold:
    gallery, stages = fitted.gallery, fitted.stages
    gone = np.isin(gallery.units, gallery.units[tried])
    rest = fitted.refitted(np.flatnonzero(~gone))
    if len(fitted.described):
        described = take(fitted.described, tried * stages.count_views())
    else:
        described = stages.describe_views(take(gallery.prepared, tried), [0])
    evidence = rest.evidence(rest.stages.project_rows(described))
    shares = np.bincount(gallery.classes, gone) / np.bincount(gallery.classes)
    stages = replace(rest.stages, classify=None)
    return Fold(tried, evidence, stages, shares[gallery.classes[tried]])


def _deal(gallery: Gallery, turns: np.ndarray) -> Iterator[np.ndarray]:
    """Folds of whole units. A unit that would empty a class waits for the next, once."""
    members: dict[int, list[int]] = {}
    for position, unit in enumerate(gallery.units.tolist()):
        members.setdefault(unit, []).append(position)
    waiting = list(dict.fromkeys(gallery.units[turns].tolist()))
    for _ in range(_FOLDS + 1):
        left, chosen, passed = np.bincount(gallery.classes).tolist(), [], []
        room = len(gallery) / _FOLDS
        for unit in waiting:
            own = gallery.classes[members[unit]].tolist()
            if room <= 0 or any(own.count(k) == left[k] for k in set(own)):
                passed.append(unit)
                continue
            chosen.append(unit)
            room -= len(own)
            for k in own:
                left[k] -= 1
        if chosen:
            yield turns[np.isin(gallery.units[turns], chosen)]
        waiting = passed


def trial_subset(classes: np.ndarray, limit: int) -> np.ndarray:
    """A fair share of each class, or of fewer classes if that would leave under five in each."""
    if len(classes) <= limit:
        return np.arange(len(classes))
    largest = np.argsort(-np.bincount(classes), kind="stable")[: limit // 5]
    order = stratified_order(classes)
    return np.sort(order[np.isin(classes[order], largest)][:limit])


def is_clear_gain(rival: np.ndarray, holder: np.ndarray, deviations: float = 1.5) -> bool:
    """Whether a rival is right on more of the same images, by a sign test."""
    return bool(rival.sum() - holder.sum() > deviations * np.sqrt(np.sum(rival != holder)))

"""The ``auto`` recipe: choosing stages from the training images alone.

It starts from the plan that suits the kind of image, and changes features, views, projection and
penalty in turn. A change is kept only if it clearly labels more held-out images rightly.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.holdout import are_right, stratified_order
from sparsight.recipes import Stages
from sparsight.recipes.candidates import EDGES, PIXELS, RADAR, Plan, vector_candidates

#: Fits stages to the training images at some positions, or to all.
Fit = Callable[[Stages, np.ndarray | None], FittedRecipe]

_SMALL_SIDE = 32  # below it, Gabor filters have little to work on
# The search is made on so many images, with so many views of them in all.
_SEARCH_IMAGES = 300
_SEARCH_ATOMS = 1500
_FIRST_TRIAL = 80
# With no more mistakes than this, no rival could show a clear gain.
_FEW_ERRORS = 3
# In standard deviations of the sign test.
_CLEAR_GAIN = 1.5


class Choice(NamedTuple):
    fitted: FittedRecipe
    words: str
    right: np.ndarray  # for each held-out image

    @property
    def verdict(self) -> str:
        if len(self.right) == 0:
            return "no class has a second image to test it on"
        return f"{self.right.sum()} of {len(self.right)} held-out images right"


def choose(form: Form, labels: np.ndarray, fit: Fit) -> Choice:
    if form.is_table:
        return _choose_for_vectors(labels, form.shape[0], fit)
    side = min(form.typical_size)
    first = RADAR if form.radar else PIXELS if side < _SMALL_SIDE else EDGES
    whole = fit(first.build(side), None)
    right = are_right(whole, _FIRST_TRIAL)
    if np.sum(~right) <= _FEW_ERRORS:
        return Choice(whole, str(first), right)
    subset = _search_subset(whole.gallery.classes)

    @lru_cache(maxsize=2)
    def fitted(plan: Plan) -> FittedRecipe:
        # A projection is fitted once a fold, which many views would slow.
        most = _SEARCH_ATOMS // len(subset) // (3 if plan.projection == "discriminant" else 1)
        own = fit(plan.build(side, max(most, 2)), subset)
        # Every plan must hold out the same images, whatever its own pictures of them show.
        return replace(own, gallery=replace(own.gallery, given_copies=whole.gallery.copies[subset]))

    @cache
    def judge(plan: Plan) -> np.ndarray:
        # The penalty has no bearing on the atoms.
        atoms = fitted(replace(plan, penalty=first.penalty))
        classifier = clone(atoms.classifier).set_params(penalty=plan.penalty)
        return are_right(atoms.with_classifier(classifier), len(subset))

    plan = _search(first, side, judge)
    if plan == first:
        return Choice(whole, str(first), right)
    return Choice(fit(plan.build(side), None), str(plan), judge(plan))


def _choose_for_vectors(labels: np.ndarray, n_features: int, fit: Fit) -> Choice:
    """With so few candidates, and all of them sound, the best count wins."""
    best: Choice | None = None
    for name, stages in vector_candidates(labels, n_features):
        fitted = fit(stages, None)
        right = are_right(fitted, _SEARCH_IMAGES)
        if best is None or right.mean() > best.right.mean():
            best = Choice(fitted, name, right)
        if right.all():
            break
    assert best is not None
    return best


def _search(first: Plan, side: int, judge: Callable[[Plan], np.ndarray]) -> Plan:
    def best(holder: Plan, *rivals: Plan) -> Plan:
        right = judge(holder)
        if np.sum(~right) <= _FEW_ERRORS:
            return holder
        rival = max(rivals, key=lambda rival: judge(rival).sum())
        gain, disputed = judge(rival).sum() - right.sum(), np.sum(judge(rival) != right)
        return rival if gain > _CLEAR_GAIN * np.sqrt(disputed) else holder

    def vary(plan: Plan, name: str, *values: Any) -> Plan:
        return best(plan, *(replace(plan, **{name: value}) for value in values))

    # Whole radar chips give classes away by their size and clutter, which held-out images share.
    if first == RADAR:
        return vary(first, "penalty", 0.03, 0.2)
    # Without a projection, one fit serves to leave out every image in turn.
    plan = replace(first, projection="no")
    if side >= _SMALL_SIDE // 2:
        plan = vary(plan, "features", "pixels", "edges", "textures")
    plan = vary(plan, "views", "plain", "mirrored", "moved", "turned")
    plan = vary(plan, "penalty", 0.01, 0.2)
    return best(first, vary(plan, "projection", "discriminant"))


def _search_subset(classes: np.ndarray) -> np.ndarray:
    """A fair share of each class, or of fewer classes if that would leave under five in each."""
    if len(classes) <= _SEARCH_IMAGES:
        return np.arange(len(classes))
    largest = np.argsort(-np.bincount(classes), kind="stable")[: _SEARCH_IMAGES // 5]
    order = stratified_order(classes)
    return np.sort(order[np.isin(classes[order], largest)][:_SEARCH_IMAGES])

"""Suiting the ``sar`` recipe to the training chips."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsight.features._chips import survey_targets
from sparsight.model.fitted import FittedRecipe
from sparsight.model.planning import Choice, Task, Wishes
from sparsight.recipes import RECIPES
from sparsight.recipes.named.sar import sar

# Half a target is told only by a chip from nearly the same side, which takes so many a class.
_CHIPS_FOR_PARTS = 50


def choose_sar(task: Task) -> Choice:
    """Options that were given stay as they are."""
    targets = survey_targets(task.glance())
    look = targets.look if task.form.look is None else task.form.look
    suited: dict[str, Any] = {"window": targets.window, "turn": -(look or 0) % 360}
    suited["parts"] = _are_plentiful(task.examples.labels)
    return Choice(task.fit(sar(**suited | dict(task.wishes.options))), "sar", family="sar")


def choose_sar_again(fitted: FittedRecipe, wishes: Wishes) -> Choice:
    """For a gallery that has changed. Its chips are prepared already."""
    gallery = fitted.gallery
    given = {name: own for name, own in wishes.options.items() if name in RECIPES["sar"].options}
    options: dict[str, Any] = {"parts": _are_plentiful(gallery.labels), **given}
    stages = replace(sar(**options), prepare=fitted.stages.prepare)
    stages = wishes.applied(stages, len(gallery.unlabelled) > 0)
    return Choice(FittedRecipe.learn(stages, gallery), "sar", family="sar")


def _are_plentiful(labels: np.ndarray) -> bool:
    return bool(np.median(np.unique(labels, return_counts=True)[1]) >= _CHIPS_FOR_PARTS)

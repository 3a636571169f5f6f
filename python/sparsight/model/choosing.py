"""The ``auto`` recipe: choosing stages from the training images alone.

A specialist is tried first, since it is quick and on its own kind of image the best. For anything
else, many kinds of feature are weighed.
"""

from dataclasses import replace

import numpy as np

from sparsight.model.blending import SMALLEST_SIDE, Blending
from sparsight.model.fitted import FittedRecipe
from sparsight.model.holdout import are_right, is_clear_gain
from sparsight.model.planning import Choice, Task
from sparsight.model.radar import choose_sar
from sparsight.recipes.candidates import aligned_candidate, vector_candidates

_FIRST_TRIAL, _LONG_TRIAL = 80, 300
# A specialist stands if it gets at most this share wrong, which takes enough images to show.
_FEW_ERRORS, _FEWEST_TRIED = 1 / 60, 60
# With no more mistakes than this in the first trial, the long one settles it.
_BORDERLINE = 4
# With nothing to hold out, `sar` needs most of a window's brightest pixels to be in its middle. A
# few textures or scattered aircraft can pass for chips, and a model never leaves `sar` as it grows.
_PLAIN_TARGET = 1.15


def choose(task: Task) -> Choice:
    if task.form.is_table:
        return _choose_for_vectors(task)
    if task.wishes.deep:
        return Blending.of(task).choose()
    # A network's options are for the blend alone.
    bare = replace(task, wishes=replace(task.wishes, options={}))
    if task.form.radar:
        return _choose_for_radar(task, choose_sar(bare))
    if task.form.n_bands not in (1, 3) and min(task.form.typical_size) >= SMALLEST_SIDE:
        return Blending.of(task).choose()  # It alone weighs one band against another.
    words, stages = aligned_candidate(min(task.form.typical_size))
    fitted = bare.fit(stages)
    aligned = Choice(fitted, words, _trial(fitted))
    if _is_near_faultless(aligned) or min(task.form.typical_size) < SMALLEST_SIDE:
        return aligned
    blend = Blending.of(task).choose()
    return aligned if _is_clearly_better(aligned, blend) else blend


def _choose_for_radar(task: Task, sar: Choice) -> Choice:
    sar = sar._replace(right=_trial(sar.fitted))
    assert sar.right is not None
    if len(sar.right) == 0:
        return sar if _prominence(sar.fitted) >= _PLAIN_TARGET else Blending.of(task).choose()
    if _is_near_faultless(sar):
        return sar
    # Whole chips give classes away by their size and clutter, which held-out images share. So the
    # rival sees only the window too, unless the target fills the chip.
    window = sar.fitted.stages.window[0]  # type: ignore[index]
    is_tight = min(task.form.typical_size) < 1.25 * window
    blending = Blending.of(task, None if is_tight else window)
    if sar.right.mean() >= blending.built_in.right.mean() and not is_tight:
        return sar
    blend = blending.choose()
    return sar if _is_clearly_better(sar, blend) else blend


def _prominence(sar: FittedRecipe) -> float:
    """The usual level of the middle ninth of the windows, as `Ranks` gives it."""
    windows = np.asarray(sar.gallery.prepared)
    third = windows.shape[1] // 3
    return float(np.median(windows[:, third:-third, third:-third].mean(axis=(1, 2))))


def _trial(fitted: FittedRecipe) -> np.ndarray:
    right = are_right(fitted, _FIRST_TRIAL)
    is_open = _FEW_ERRORS * len(right) < np.sum(~right) <= _BORDERLINE
    return are_right(fitted, _LONG_TRIAL) if is_open and len(right) == _FIRST_TRIAL else right


def _is_near_faultless(choice: Choice) -> bool:
    right = choice.right
    return right is not None and len(right) >= _FEWEST_TRIED and np.mean(~right) <= _FEW_ERRORS


def _is_clearly_better(rival: Choice, holder: Choice) -> bool:
    """They may have been tried on different images, so only their shares of mistakes count."""
    assert rival.right is not None
    assert holder.right is not None
    count = min(len(rival.right), len(holder.right))
    if count == 0:
        return False
    shares = (np.arange(count) + 0.5) / count
    return is_clear_gain(shares < rival.right.mean(), shares < holder.right.mean(), deviations=2)


def _choose_for_vectors(task: Task) -> Choice:
    """With so few candidates, and all of them sound, the best count wins."""
    choices, counts = [], []
    for name, stages in vector_candidates(task.examples.labels, task.form.shape[0]):
        fitted = task.fit(stages)
        right = are_right(fitted, _LONG_TRIAL)
        choices.append(Choice(fitted, name, right))
        counts.append(right.sum())
        if right.all():
            break
    return choices[np.argmax(counts)]

"""Leaving whole classes out of training, so that their images are strangers."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparsight.datasets.names import some_of
from sparsight.evaluation.experiment import Round


def hold_out_classes(
    rounds: Iterable[Round], labels: np.ndarray, unknown: int | Sequence[Any], seed: int
) -> Iterator[Round]:
    """`unknown` lists the classes, or says how many each repeat draws."""
    classes = np.unique(labels)
    if isinstance(unknown, numbers.Integral):
        count, named = int(unknown), None
    else:
        given = {str(label) for label in np.atleast_1d(unknown).tolist()}
        if missing := given - set(map(str, classes.tolist())):
            known = some_of(classes.tolist())
            raise ValueError(f"there is no class {min(missing)!r} to hold out; there are {known}")
        named = classes[[str(label) in given for label in classes.tolist()]]
        count = len(named)
    if not 1 <= count <= len(classes) - 2:
        raise ValueError(
            f"cannot hold out {count} of {len(classes)} classes: it takes at least one, and "
            "training needs two"
        )
    for each in rounds:
        drawn = np.random.default_rng(seed + each.repeat).choice(classes, count, replace=False)
        is_strange = np.isin(labels, drawn if named is None else named)
        train, test = (side[~is_strange[side]] for side in (each.train, each.test))
        yield replace(each, train=train, test=test, strangers=each.test[is_strange[each.test]])

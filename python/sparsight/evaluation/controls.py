"""Whether something other than the object gives the class away."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from sparsight.evaluation.experiment import Experiment
from sparsight.evaluation.scores import Score, score
from sparsight.features._thumbnails import grey_thumbnails
from sparsight.io.bands import count_bands

Guess = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_SIDE = 24
_BORDER = 3
# A smaller image has no background to speak of.
_SMALLEST_SIDE = 10
# The share of the way from chance to faultless at which a control is worth a warning.
_TELLING = 0.1
# More training images would make the nearest-neighbour search quadratic.
_MOST_NEIGHBOURS = 10_000


@dataclass(frozen=True)
class Control:
    """How well `clue` alone labels the test images. Chance is always giving the commonest label."""

    clue: str
    moral: str
    score: Score
    chance: float

    @property
    def gives_away(self) -> bool:
        return self.score.interval[0] > self.chance + _TELLING * (1 - self.chance)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.score) | {"chance": self.chance, "gives_away": self.gives_away}

    def __str__(self) -> str:
        return (
            f"{self.clue} alone labels {self.score.accuracy:.1%} of the test images rightly, where "
            f"chance is {self.chance:.1%}; {self.moral}"
        )


def background_control(experiment: Experiment) -> Control | None:
    """Nearest neighbour on the outer eighth of each side. None for vectors and tiny images."""
    images = experiment.data.images
    if images[0].ndim == 1 or np.median([min(own.shape[:2]) for own in images]) < _SMALLEST_SIDE:
        return None
    outer = np.ones((_SIDE, _SIDE), bool)
    outer[_BORDER:-_BORDER, _BORDER:-_BORDER] = False
    borders = grey_thumbnails(images, _SIDE)[:, outer]
    moral = "unless the objects fill the frame, a score may owe something to their surroundings"
    return Control(
        "the background", moral, *_judge(_nearest, np.ascontiguousarray(borders), experiment)
    )


def size_control(experiment: Experiment) -> Control | None:
    """Guess by height, width, channels and bit depth. None if those never vary."""
    data = experiment.data
    forms = np.log(
        [
            (*size, count_bands(own), own.itemsize)
            for size, own in zip(data.sizes, data.images, strict=True)
        ]
    )
    if not np.ptp(forms, axis=0).any():
        return None
    moral = "resizing leaves traces of that, so crop all images alike"
    return Control("size or bit depth", moral, *_judge(_commonest, forms, experiment))


def _judge(guess: Guess, rows: np.ndarray, experiment: Experiment) -> tuple[Score, float]:
    classes = experiment.classes
    answers = []
    for each in experiment.rounds:
        # Shuffled, so that ties do not all go to the first class.
        train = np.random.default_rng(0).permutation(each.train)[:_MOST_NEIGHBOURS]
        answers.append(guess(rows[train], classes[train], rows[each.test]))
    return score(experiment, np.concatenate(answers)), experiment.chance


def _nearest(rows: np.ndarray, classes: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return classes[pairwise_distances_argmin(queries, rows)]


def _commonest(rows: np.ndarray, classes: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Where many rows are equally near, the class that most of them have."""
    pairs, counts = np.unique(np.c_[rows, classes], axis=0, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    distinct, firsts = np.unique(pairs[:, :-1], axis=0, return_index=True)
    return _nearest(distinct, pairs[firsts, -1].astype(int), queries)

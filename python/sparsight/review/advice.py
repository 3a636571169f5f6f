"""What to show next, as one guesser sees one window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from sparsight.model.suggesting import pick
from sparsight.review.guesses import Guess, Guesser
from sparsight.review.pool import Item
from sparsight.review.student import Answers
from sparsight.review.window import Window

#: So many images are chosen ahead.
QUEUE = 24


class Score(NamedTuple):
    label: str | None
    margin: float
    guesser: int  # its number


@dataclass(frozen=True, eq=False)
class Advice:
    """The guesses take account of `answers`. The queue and some scores may be a little older."""

    answers: Answers | None = None
    queue: Sequence[Item] = ()
    guesses: Mapping[Item, list[Guess]] = field(default_factory=dict)
    scores: Mapping[Item, Score] = field(default_factory=dict)
    accuracy: float | None = None
    number: int = field(default_factory=count().__next__)


@dataclass(frozen=True, eq=False)
class Outlook:
    """The window's `items` that want an answer, of which one may be `shown` now."""

    guesser: Guesser
    window: Window
    items: list[Item]
    shown: list[Item]

    def advice(self, queue: list[Item], scores: Mapping[Item, Score]) -> Advice:
        front, model = self.shown + queue, self.window.student.model
        guesses = dict(zip(front, self.guesser.guesses(self._features(front)), strict=True))
        accuracy = None if model is None else model.expected_accuracy_
        return Advice(self.guesser.answers, queue, guesses, scores, accuracy)

    def stale(self, scores: Mapping[Item, Score]) -> list[Item]:
        """The items that this guesser has not scored, the longest neglected first."""
        last = {item: scores[item].guesser if item in scores else -1 for item in self.items}
        return sorted(
            (i for i in self.items if last[i] != self.guesser.number), key=last.__getitem__
        )

    def rescored(self, scores: Mapping[Item, Score], due: list[Item]) -> dict[Item, Score]:
        fresh = (
            Score(*own, self.guesser.number) for own in self.guesser.score(self._features(due))
        )
        kept = {item: scores[item] for item in self.items if item in scores}
        return kept | dict(zip(due, fresh, strict=True))

    def queue(self, scores: Mapping[Item, Score]) -> list[Item]:
        """The image that is shown counts as labelled, since it is about to be."""
        if not (rest := [item for item in scores if item not in self.shown]):
            return []
        margins = np.array([scores[item].margin for item in rest])
        known = np.concatenate([self.guesser.known, self._features(self.shown)])
        picks = pick(self.guesser.classifier, self._features(rest), margins, known, QUEUE)
        return [rest[position] for position in picks]

    def _features(self, items: Sequence[Item]) -> np.ndarray:
        return np.array([self.window.features[item] for item in items] or self.guesser.known[:0])

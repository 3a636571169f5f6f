"""What the page can ask and do. It knows images only by their numbers."""

import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._paths import common_root, relative
from sparsight._text import printable
from sparsight.model.labels import label_text, labels_like
from sparsight.review.advisor import Advisor
from sparsight.review.guesses import Example
from sparsight.review.manifest import BACKGROUND, LABELLED, SKIPPED, STATUSES, Answer, Manifest
from sparsight.review.pool import Item

_LONGEST_LABEL = 200
_MOST_IN_GRID = 200


class Session:
    """A review of the advisor's pool, whose answers go to a manifest. Any thread may call it."""

    def __init__(self, advisor: Advisor, manifest: Manifest):
        self._advisor, self._manifest = advisor, manifest
        self._first = student = advisor.student
        self._items = list(dict.fromkeys([*student.pool.items, *manifest.answers]))
        self._numbers = {item: number for number, item in enumerate(self._items)}
        self._root = common_root(item.path for item in student.pool.items)
        # An answer that the saved model has learnt would outlive its row in a killed review.
        self._steps = [
            [item]
            for item, answer in manifest.answers.items()
            if item not in student.inherited and answer.status != BACKGROUND
            if self._numbers[item] < len(student.pool.items)
        ]
        self._lock = threading.Lock()

    @property
    def version(self) -> str:
        """It changes when `state` does."""
        advisor = self._advisor
        return f"{advisor.advice.number}-{len(self._manifest.answers)}-{hash(advisor.trouble)}"

    def state(self) -> dict[str, Any]:
        version, advisor = self.version, self._advisor
        advice, answers, pool = advisor.advice, self._manifest.answers, self._first.pool
        labels = [*self._first.standing(answers)]
        labels += [answers[item].label for item in self._first.unlearnt(answers)]
        statuses = Counter(answer.status for answer in answers.values())
        return {
            "version": version,
            "manifest": printable(self._manifest.path.name),
            "classes": list(Counter(filter(None, labels)).items()),
            "answers": {status: statuses[status] for status in STATUSES},
            "left": sum(map(advisor.is_open, pool.items)),
            "unread": advisor.n_unread,
            "broken": len(pool.broken),
            "firstBroken": printable(next(iter(pool.broken.values()), "")),
            "accuracy": advice.accuracy,
            "isCurrent": advice.answers is answers,
            "canUndo": bool(self._steps),
            "trouble": printable(advisor.trouble),
            "queue": [self._shown(item) for item in advice.queue if advisor.is_open(item)],
            "guesses": {
                self._numbers[item]: [
                    vars(guess) | {"examples": list(map(self._shown, guess.examples))}
                    for guess in guesses
                ]
                for item, guesses in advice.guesses.items()
            },
        }

    def grid(self, label: str) -> list[dict[str, Any]]:
        """The open images that are taken for this class, the surest first."""
        scores = self._advisor.advice.scores
        items = [i for i, own in scores.items() if own.label == label and self._advisor.is_open(i)]
        items.sort(key=lambda item: -scores[item].margin)
        return [self._shown(item) for item in items[:_MOST_IN_GRID]]

    def answer(self, numbers: Sequence[int], status: str, label: str, showing: int | None) -> None:
        """One answer for these images, which one `undo` takes back."""
        if status not in (LABELLED, BACKGROUND, SKIPPED):
            raise ValueError(f"the status must be one of {', '.join(STATUSES)}")
        answer = Answer(status, self._checked(label) if status == LABELLED else "")
        items = list(dict.fromkeys(map(self._item, numbers)))
        next_item = None if showing is None else self._item(showing)
        with self._lock:
            if not items or not all(map(self._advisor.is_open, items)):
                raise ValueError("an image has an answer already; is the page open twice?")
            self._manifest.add(dict.fromkeys(items, answer))
            self._steps.append(items)
            self._advisor.tell(self._manifest.answers, next_item)

    def undo(self) -> list[dict[str, Any]]:
        """Take back the last answer, and return its images."""
        with self._lock:
            if not self._steps:
                raise ValueError("there is no answer to undo")
            self._manifest.withdraw(self._steps[-1])
            items = self._steps.pop()
            self._advisor.tell(self._manifest.answers, items[0], reopened=items)
        return [self._shown(item) for item in items]

    def show(self, number: int) -> None:
        """Note which image is on the screen, so that its guesses are kept up to date."""
        with self._lock:
            self._advisor.tell(self._manifest.answers, self._item(number))

    def image(self, number: int) -> np.ndarray:
        return self._first.pool.pixels(self._item(number), self._first.template.bands)

    def example(self, number: int) -> np.ndarray:
        """The picture that the model keeps of its image with this id."""
        return self._gallery().pictures[self._position(number)]

    def _item(self, number: int) -> Item:
        if not 0 <= number < len(self._items):
            raise LookupError(f"there is no image {number}")
        return self._items[number]

    def _gallery(self) -> Any:
        if self._first.model is None:
            raise LookupError("there was no model before this review")
        return self._first.model.model_.gallery

    def _position(self, number: int) -> int:
        for position in np.flatnonzero(self._gallery().ids == number).tolist():
            return position
        raise LookupError(f"the model has no image {number}")

    def _shown(self, image: Example) -> dict[str, Any]:
        if isinstance(image, int):
            name = self._gallery().names[self._position(image)] or f"image {image}"
            return {"picture": f"example/{image}", "name": printable(name)}
        number = self._numbers[image]
        name = relative(image.name, self._root) if self._root else Path(image.name).name
        return {"number": number, "picture": f"image/{number}", "name": printable(name)}

    def _checked(self, label: str) -> str:
        label, model = label_text(label), self._first.model
        if not 0 < len(label) <= _LONGEST_LABEL:
            raise ValueError(f"a class needs a name of 1 to {_LONGEST_LABEL} characters")
        template = self._first.template
        if template.false_reject is not None and label == str(template.unknown):
            raise ValueError(f"{label!r} is the model's answer for no class; choose another name")
        return label if model is None else label_text(labels_like(model.classes_, [label]).item())

"""Keeping advice up to date with the answers, on two threads.

One fits the classifier again after every answer, and chooses the images to show next. The other
does what takes seconds: it reads more of the pool, and teaches the whole model as answers mount.
"""

import os
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sparsight._text import reason
from sparsight.model.suggesting import MOST_COMPARED, shortlist
from sparsight.review.advice import QUEUE, Advice, Outlook
from sparsight.review.guesses import Guesser
from sparsight.review.pool import Item
from sparsight.review.student import Answers, Student
from sparsight.review.window import Window

# Images that are read at first and then at a time, and that are scored again at a time.
_FIRST_READ, _READ, _SCORED = 24, 128, 256
# The whole model is taught once the answers that it lacks come to this share of its images.
_STALE_SHARE = 0.1


class Advisor:
    """Works from entering to leaving. Its public attributes can be read from any thread."""

    def __init__(self, student: Student, answers: Answers):
        self.student, self.advice = student, Advice()
        if student.model is None and not answers:  # Any image will do for a start, and at once.
            self.advice = Advice(queue=student.pool.readable(student.pool.items[:1]))
        self.trouble = ""
        self._answers = answers
        self._showing: Item | None = None
        self._window: Window | None = None
        self._tried: Answers | None = None
        self._guesser: Guesser | None = None
        self._places = {item: place for place, item in enumerate(student.pool.items)}
        self._unread, self._set_aside = deque(student.pool.items), deque[Item]()
        self._is_open = True
        self._wakers = threading.Event(), threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=own, daemon=True)
            for own in zip((self._advise, self._prepare), self._wakers, strict=True)
        ]

    def __enter__(self) -> "Advisor":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False
        self._wake()
        for thread in self._threads:
            thread.join()

    @property
    def n_unread(self) -> int:
        return len(self._unread)

    def tell(self, answers: Answers, showing: Item | None, reopened: Sequence[Item] = ()) -> None:
        """All the answers so far, the image now on the screen, and any that lost their answers."""
        self._answers, self._showing = answers, showing
        self._unread.extendleft(reopened)
        self._wake()

    def is_open(self, item: Item) -> bool:
        """Whether it still wants an answer."""
        student = self.student
        return not (
            item in self._answers or item in student.inherited or item in student.pool.broken
        )

    def _wake(self) -> None:
        for waker in self._wakers:
            waker.set()

    def _repeat(self, step: Callable[[], bool], waker: threading.Event) -> None:
        """A step says whether there is more to do. One that fails is tried again after a change."""
        while True:
            waker.clear()
            if not self._is_open:
                return
            try:
                is_busy = step()
            except Exception as error:
                if os.environ.get("SPARSIGHT_TRACEBACK"):
                    traceback.print_exc()
                self.trouble, is_busy = reason(error) or type(error).__name__, False
            if not is_busy:
                waker.wait()

    def _advise(self) -> bool:
        window, answers, showing, old = self._window, self._answers, self._showing, self.advice
        if window is None:
            return False
        guesser = self._guesser
        if guesser is None or guesser.lens is not window.lens or guesser.answers is not answers:
            guesser = self._guesser = Guesser(window, answers)
        window = window.extended([showing] if showing and self.is_open(showing) else [])
        items = list(filter(self.is_open, window.features))
        outlook = Outlook(guesser, window, items, [item for item in items if item == showing])

        # First what the user is looking at, or is about to.
        queue = [item for item in old.queue if item in items]
        if queue and old.answers is not answers:
            self.advice = outlook.advice(queue, old.scores)
        stale = outlook.stale(old.scores)
        scores = outlook.rescored(old.scores, list(dict.fromkeys(queue + stale[:_SCORED])))
        # A new queue waits for fresh scores, and for newer answers, while most of the old is left.
        is_more_due = len(stale) > _SCORED or self._answers is not answers
        if is_more_due and 4 * len(queue) > 3 * QUEUE:
            self.advice = replace(self.advice, scores=scores)
        else:
            self.advice = outlook.advice(outlook.queue(scores), scores)
        return is_more_due

    def _prepare(self) -> bool:
        answers, student, window = self._answers, self.student, self._window
        size = 0 if student.model is None else len(student.model.labels_)
        if self._tried is not answers and student.n_changes(answers) > _STALE_SHARE * size:
            self._tried = answers
            try:
                student = student.taught(answers)
                if student.model is not None:
                    student.model.model_.calibration.get()  # here, where nobody waits for it
                self.student, self.trouble = student, ""
            except ValueError as error:  # Some recipes need more images, which may yet come.
                self.trouble, student = f"the model cannot be fitted yet: {error}", self.student
        if window is None:
            window = Window.of(student)
        elif window.student is not student:
            before = [*self.advice.queue, *window.features]
            window = window.for_student(student)
            self._unread.extendleft(item for item in before[::-1] if item not in window.features)
        window = self._refilled(window)
        if window is self._window:
            return False
        self._window = window
        self._wakers[0].set()
        return True

    def _refilled(self, window: Window) -> Window:
        """The whole pool passes through once. Only a shortlist stays, which bounds the memory."""
        items = sorted(filter(self.is_open, window.features), key=self._places.__getitem__)
        source = self._unread or (self._set_aside if len(items) < MOST_COMPARED - _READ else None)
        if not source:
            return window
        scores = self.advice.scores
        margins = np.array([scores[item].margin if item in scores else -np.inf for item in items])
        kept = [items[i] for i in shortlist(margins)]
        self._set_aside.extend(sorted(set(items) - set(kept), key=self._places.__getitem__))
        more: list[Item] = []
        while source and len(more) < (_READ if items else _FIRST_READ):
            if self.is_open(item := source.popleft()):
                more.append(item)
        return window.only(kept).extended(list(dict.fromkeys(more)))

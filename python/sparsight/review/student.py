"""Bringing a `Recognizer` into line with a review's answers."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sparsight.model.copies import digests
from sparsight.model.labels import label_text, labels_like
from sparsight.recognizer import Recognizer
from sparsight.recognizer.inputs import Files
from sparsight.recognizer.queries import on_model_ground
from sparsight.review.manifest import BACKGROUND, LABELLED, Answer
from sparsight.review.pool import Item, Pool

Answers = Mapping[Item, Answer]


@dataclass(frozen=True, eq=False)
class Student:
    """A model, or none yet, and which of its images are a review's. `taught` gives a new one.

    A model that owes everything to the answers is fitted anew each time that they double, since
    its first few images were a poor guide to the recipe.
    """

    pool: Pool
    template: Recognizer  # for a new fit
    model: Recognizer | None = None
    ground: Mapping[str, Any] = field(default_factory=dict)  # the items' pixel size and look
    ids: Mapping[Item, int] = field(default_factory=dict)  # in the model
    inherited: frozenset[Item] = frozenset()  # those that it had before the review
    n_fitted: int | None = 0  # images at the last new fit; None if the model has others too

    @classmethod
    def of(cls, pool: Pool, model: Recognizer, ground: Mapping[str, Any], answers: Answers) -> Self:
        """For a model that may know some of the items already."""
        files, gallery = Files(model.model_), model.model_.gallery
        items = list(dict.fromkeys([*answers, *pool.items]))
        found = pool.each(items, lambda some: [files.find(item.name) for item in some])
        ids = {item: gallery.ids.item(own[0]) for item, own in found.items() if own}
        is_own = (
            len({ids[item] for item in answers if item in ids}) == len(gallery)
            and len(model.model_.background.examples) <= len(_marked(answers, BACKGROUND))
            and not (len(gallery.unlabelled) or gallery.groups.any() or ground)
            and not pool.items[0].box
            and gallery.labels.dtype.kind == "U"
        )
        n_fitted = len(gallery) if is_own else None
        return cls(pool, clone(model), model, ground, ids, frozenset(ids), n_fitted)

    def standing(self, answers: Answers) -> list[str | None]:
        """The label that each of the model's images should have, or None if it should go."""
        if self.model is None:
            return []
        texts: list[str | None] = list(map(label_text, self.model.labels_.tolist()))
        labels = dict(zip(self.model.ids_.tolist(), texts, strict=True))
        for item, number in self.ids.items():
            if item in answers or item not in self.inherited:
                labels[number] = (answers[item].label or None) if item in answers else None
        return list(labels.values())

    def unlearnt(self, answers: Answers) -> list[Item]:
        """The labelled items that the model lacks."""
        labelled = _marked(answers, LABELLED)
        return [item for item in labelled if item not in self.ids and item not in self.pool.broken]

    def n_changes(self, answers: Answers) -> int:
        """How many images `taught` would add, relabel or remove."""
        return len(self.unlearnt(answers)) + len(self._corrections(answers))

    def taught(self, answers: Answers) -> Self:
        """With every label learnt. A first model waits for a second class."""
        new, corrections = self.unlearnt(answers), self._corrections(answers)
        if not new and not corrections:
            return self
        kept = [item for item in _marked(answers, LABELLED) if item in self.ids]
        is_emptied = not any(self.standing(answers))
        if self.n_fitted is not None and (is_emptied or len(kept + new) >= 2 * self.n_fitted):
            return self._fitted(self.pool.readable(kept + new), answers)
        assert self.model is not None
        model, ids = copy(self.model), dict(self.ids)
        if changed := {at: label for at, label in corrections.items() if label is not None}:
            model.relabel(list(changed), labels_like(model.classes_, list(changed.values())))
        if new := list(self.pool.each(new, lambda some: map(len, self.read(some)))):
            labels = labels_like(model.classes_, [answers[item].label for item in new])
            model.add(self.pool.sources(new), labels, paths=[i.name for i in new], **self.ground)
            ids |= zip(new, model.ids_[-len(new) :].tolist(), strict=True)
        if gone := corrections.keys() - changed.keys():
            model.remove(images=gone)
        if model.model_ is self.model.model_:  # None of the new images could be read.
            return self
        left = set(model.ids_.tolist())
        return replace(self, model=model, ids={i: own for i, own in ids.items() if own in left})

    def finished(self, answers: Answers) -> Recognizer | None:
        """The model to save. It learns the background last, since that cannot be undone."""
        student = self.taught(answers)
        if (model := student.model) is None:
            return None
        prepare = model.model_.stages.prepare_images
        marked = self.pool.each(
            _marked(answers, BACKGROUND), lambda some: digests(prepare(student.read(some)))
        )
        known = set(digests(model.model_.background.examples))
        new = [item for item, digest in marked.items() if digest not in known]
        return copy(model).add_background(self.pool.sources(new)) if new else model

    def read(self, items: list[Item]) -> Any:
        """Images in the form that the model takes."""
        assert self.model is not None
        model, size, look = self.model.model_, *map(self.ground.get, ("pixel_size", "look"))
        placed = on_model_ground(model, self.pool.sources(items), size, look, None)
        return model.form.read_more(placed, model.stages.window, None)

    def _corrections(self, answers: Answers) -> dict[int, str | None]:
        labels = np.array([]) if self.model is None else self.model.labels_
        pairs = zip(self.standing(answers), map(label_text, labels.tolist()), strict=True)
        return {at: wanted for at, (wanted, own) in enumerate(pairs) if wanted != own}

    def _fitted(self, items: list[Item], answers: Answers) -> Self:
        labels = [answers[item].label for item in items]
        if len(set(labels)) < 2:
            return replace(self, model=None, ids={}, n_fitted=0)
        model = clone(self.template).fit(self.pool.sources(items), labels)
        ids = dict(zip(items, model.ids_.tolist(), strict=True))
        return replace(self, model=model, ids=ids, n_fitted=len(items))


def _marked(answers: Answers, status: str) -> list[Item]:
    return [item for item, answer in answers.items() if answer.status == status]

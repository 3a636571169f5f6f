"""The features of the part of the pool that is being looked at."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import clone

from sparsight.io.batches import stack_if_alike
from sparsight.model.model import Model
from sparsight.model.store import networks_in
from sparsight.recognizer import Recognizer
from sparsight.review.pool import Item
from sparsight.review.student import Student

# The stand-in for a first model is fitted to so many images.
_GLANCE = 12


@dataclass(frozen=True, eq=False)
class Window:
    """Some items as one model sees them. Changes give a new one, so threads can share it.

    Until there is a model, `lens` has one that knows a few of the items as a single class. That
    gives features which suit the kind of image, weighed by their priors.
    """

    student: Student
    lens: Student
    described: Mapping[Item, np.ndarray] = field(default_factory=dict)  # the projection's input
    features: Mapping[Item, np.ndarray] = field(default_factory=dict)
    _views: dict[Item, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, student: Student) -> Self:
        """An empty one."""
        if student.model is not None:
            return cls(student, student)
        pool, some = student.pool, []
        for start in range(0, len(pool.items), _GLANCE):
            if some := pool.readable(pool.items[start : start + _GLANCE]):
                break
        else:
            raise ValueError(f"no image can be read: {next(iter(pool.broken.values()))}")
        stand_in = Recognizer(deep=False, bands=student.template.bands).fit(
            pool.sources(some), np.zeros(len(some), int)
        )
        return cls(student, replace(student, model=stand_in))

    @property
    def model(self) -> Model:
        assert self.lens.model is not None
        return self.lens.model.model_

    def extended(self, items: Sequence[Item]) -> Self:
        """With these too, less any that cannot be read."""
        stages = self.model.stages

        def describe(some: list[Item]) -> Iterable[np.ndarray]:
            rows = stages.describe_views(stages.prepare_images(self.lens.read(some)), [0])
            return [np.array(row) for row in rows]  # Copies, so that each can be freed alone.

        return self._with(
            self.lens.pool.each([i for i in items if i not in self.features], describe)
        )

    def only(self, items: Sequence[Item]) -> Self:
        return replace(
            self,
            described={item: self.described[item] for item in items},
            features={item: self.features[item] for item in items},
        )

    def for_student(self, student: Student) -> Self:
        """As a new model sees it. It is empty if the items would have to be read again."""
        if student.model is None and self.student.model is None:
            return replace(self, student=student)
        window = self.of(student)
        return window._with(self.described) if window._fixed == self._fixed else window

    def views(self, items: Sequence[Item]) -> dict[Item, np.ndarray]:
        """The classifier's samples for each item. A network is too slow for more than one."""
        stages, n_views = self.model.stages, self.model.fitted.n_views
        if n_views == 1 or networks_in(stages.describe):
            n_views = 1
            self._views.update({i: self.features[i][None] for i in items if i in self.features})

        def transform(some: list[Item]) -> np.ndarray:
            return stages.transform_views(stages.prepare_images(self.lens.read(some)), n_views)

        self._views.update(
            self.lens.pool.each([i for i in items if i not in self._views], transform)
        )
        return {item: self._views[item] for item in items if item in self._views}

    def _with(self, described: Mapping[Item, np.ndarray]) -> Self:
        if not described:
            return self
        rows = self.model.stages.project_rows(stack_if_alike(list(described.values())))
        features = dict(zip(described, map(np.array, rows), strict=True))
        return replace(
            self, described={**self.described, **described}, features={**self.features, **features}
        )

    @cached_property
    def _fixed(self) -> Any:
        """What decides the described rows."""
        stages, form = self.model.stages, self.model.form
        steps = joblib.hash(clone([*stages.prepare, *stages.describe]))
        return steps, replace(form, shape=(), typical_size=(1, 1), largest_area=1)

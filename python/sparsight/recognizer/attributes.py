"""A `Recognizer`'s fitted attributes, each read from its one model so that none can go stale."""

import numpy as np
from sklearn.pipeline import Pipeline

from sparsight.model.model import Model


class FittedAttributes:
    """Before a fit each raises AttributeError, as an attribute that is not set would."""

    model_: Model

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes

    @property
    def pipeline_(self) -> Pipeline:
        return self.model_.stages.pipeline

    @property
    def choice_(self) -> str:
        return self.model_.words

    @property
    def expected_accuracy_(self) -> float | None:
        return self.model_.calibration.get().accuracy

    @property
    def pixel_size_(self) -> float | None:
        return self.model_.form.pixel_size

    @property
    def look_(self) -> float | None:
        return self.model_.form.look

    @property
    def labels_(self) -> np.ndarray:
        return self.model_.gallery.labels.copy()

    @property
    def ids_(self) -> np.ndarray:
        return self.model_.gallery.ids.copy()

    @property
    def paths_(self) -> list[str | None]:
        return list(self.model_.gallery.paths)

    @property
    def colour_(self) -> bool:
        return self.n_bands_ == 3

    @property
    def n_bands_(self) -> int:
        return self.model_.form.n_bands

    @property
    def sample_shape_(self) -> tuple[int, ...]:
        form = self.model_.form
        is_plain = form.n_bands in (1, 3) and form.bands is None
        return form.shape if is_plain else (*form.typical_size, form.n_bands)

    @property
    def n_features_in_(self) -> int:
        if not self.model_.form.is_table:
            raise AttributeError("a model of images has no n_features_in_; see sample_shape_")
        return self.model_.form.shape[0]

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.model_.form.feature_names) is None:
            raise AttributeError("the model did not learn from a table with named columns")
        return np.array(names, object)

    @property
    def _n_features_out(self) -> int:
        return self.model_.fitted.samples[0, 0].size

"""Which unlabelled images are most worth labelling."""

import numpy as np

from sparsight.model.model import Model


def suggest(model: Model, features: np.ndarray, n: int) -> np.ndarray:
    """Positions of the queries with the least margin between their two best classes."""
    residuals = np.sort(model.fitted.residual_classifier.class_residuals(features), axis=1)
    return np.argsort(np.ptp(residuals[:, :2], axis=1), kind="stable")[:n]

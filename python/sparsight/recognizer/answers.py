"""What a recogniser says of its queries."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsight.datasets.manifests import NO_CLASS_SUFFIX


@dataclass(frozen=True, eq=False)
class Assessment:
    """The result of `Recognizer.assess`. Every field has an entry for each image.

    Attributes
    ----------
    labels : ndarray
        What `predict` answers.
    probabilities, residuals : ndarray of shape (n, n_classes)
    familiarity : ndarray
        What `score_samples` gives. It is negative for what is plainly of no class.
    rejected : ndarray of bool
        Whether the familiarity is below the threshold for `false_reject`, or without one, below 0.
    features : ndarray
        What `transform` gives.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    residuals: np.ndarray
    familiarity: np.ndarray
    rejected: np.ndarray
    features: np.ndarray


def check_rate(rate: Any) -> None:
    if rate is not None and not (isinstance(rate, numbers.Real) and 0 < float(rate) < 1):
        raise ValueError(f"false_reject must be a share between 0 and 1, got {rate!r}")


def unlike_classes(unknown: Any, classes: np.ndarray) -> Any:
    return f"{unknown}{NO_CLASS_SUFFIX}" if unknown in classes.tolist() else unknown


def with_unknown(labels: np.ndarray, rejected: np.ndarray, unknown: Any) -> np.ndarray:
    """In a type that holds both the labels and `unknown` as they are."""
    kind = np.asarray(unknown).dtype.kind
    # NumPy would join a number and a word as text, and a signed and a long integer as a float.
    own = np.min_scalar_type(unknown) if kind in "iu" else np.asarray(unknown).dtype
    pair = labels.dtype.kind + kind
    joined = (
        np.result_type(labels, own) if set(pair) <= set("iuf") or pair in ("UU", "bb") else None
    )
    is_sound = joined is not None and (joined.kind != "f" or "f" in pair)
    answers = labels.astype(joined if is_sound else object)
    answers[rejected] = unknown
    return answers

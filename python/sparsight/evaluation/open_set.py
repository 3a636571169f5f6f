"""How well a recogniser keeps out what is of no class that it knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import roc_auc_score

#: The false-reject rate that is asked for if the model has none.
DEFAULT_RATE = 0.05
#: The images that ought to be rejected: those of classes that were held out, and negatives.
KINDS = ("strangers", "negatives")
#: The false-accept rates at which the ROC curve is given.
ROC_RATES = np.linspace(0, 1, 201)

Round = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Rejection:
    """How one kind of unwanted image fares beside the known test images.

    Each round has a scale of its own, so the curve and its area are means over the rounds.
    """

    n_images: int  # in all rounds
    false_accepts: float  # the share that pass the model's threshold
    auroc: float
    roc: list[float]  # the share of known images accepted, at each of `ROC_RATES`

    @classmethod
    def of(cls, kind: str, rounds: Sequence[Round]) -> Self:
        pairs = [(own["familiarity"], own[f"{kind}_familiarity"]) for own in rounds]
        rejected = np.concatenate([own[f"{kind}_rejected"] for own in rounds])
        return cls(
            len(rejected),
            float(1 - rejected.mean()),
            float(np.mean([_auroc(*pair) for pair in pairs])),
            np.mean([_roc(*pair) for pair in pairs], axis=0).tolist(),
        )


@dataclass(frozen=True)
class OpenSet:
    """What came of asking for a false-reject rate."""

    rate: float
    false_rejects: float  # the share of known test images that were rejected
    strangers: Rejection | None
    negatives: Rejection | None

    @classmethod
    def of(cls, rate: float, rounds: Sequence[Round]) -> Self:
        def rejection(kind: str) -> Rejection | None:
            having = [own for own in rounds if f"{kind}_rejected" in own]
            return Rejection.of(kind, having) if having else None

        rejected = np.concatenate([own["rejected"] for own in rounds])
        return cls(rate, float(rejected.mean()), *map(rejection, KINDS))


def _auroc(known: np.ndarray, others: np.ndarray) -> float:
    return roc_auc_score(np.arange(len(known) + len(others)) < len(known), np.r_[known, others])


def _roc(known: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At each rate, the threshold is the score of the first unwanted image that must not pass."""
    thresholds = np.r_[np.sort(others)[::-1], -np.inf][(ROC_RATES * len(others) + 1e-9).astype(int)]
    return 1 - np.searchsorted(np.sort(known), thresholds, side="right") / len(known)

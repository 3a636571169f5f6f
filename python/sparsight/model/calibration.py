"""What held-out images say about confidence, familiarity and false rejects."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from sparsight.classifiers.base import DEFAULT_INVERSE_TEMPERATURE
from sparsight.features._images import Images
from sparsight.model.background import Background, background_atoms, margins
from sparsight.model.fitted import FittedRecipe
from sparsight.model.holdout import MOST_HELD_OUT, Fold, hold_out, sharing, stratified_order

#: The familiarity of a blank frame or white noise. No image scores lower.
LOWEST = -1.0

# The share of known images that may be taken for background.
_BACKGROUND_RATE = 0.005
# A class's own mean score counts as much as that of all classes at so many held-out images.
_CLASS_PRIOR = 20
# A held-out image lacks a share h of its class. If its classmates failed it independently, a rate p
# among such images would be p ** (1 / (1 - h)) among new ones. They do not, so h counts this much,
# and only as far as images are labelled by their classmates at all.
_INDEPENDENCE = 0.55
# Many radar chips of a class come from a sweep of its azimuth, in which each has a neighbour from
# the same pass. Later chips have none, so as the sweep closes up to a chip every two degrees, the
# threshold is set for a share of the rate asked for that falls to this one.
_SWEEP_ALLOWANCE = 0.6
_DENSE_SWEEP = 180
# Probabilities fall towards uniform below the familiarity of all but this share of known images.
_FADING_RATE = 0.005
_UNCALIBRATED_FADING = 0.05
# Some trust is always left, so that the likeliest class is still the one that `predict` gives.
_LEAST_TRUST = 1e-6


@dataclass(frozen=True, eq=False)
class Familiarity:
    """From evidence to one score, which is negative for background.

    It is the share of a query that its best class rebuilds, plus that class's offset. It fades to
    zero as the query's margin over the background falls from ``floor + width`` to ``floor``.
    """

    floor: float
    width: float
    classes: np.ndarray  # those that have an offset of their own
    offsets: np.ndarray
    shift: float = 0  # for all classes, where a classifier's residuals pass 1

    def offsets_of(self, classes: np.ndarray) -> np.ndarray:
        """A class that was added since has none."""
        known = dict(zip(self.classes.tolist(), self.offsets.tolist(), strict=True))
        return np.array([known.get(label, 0) for label in classes.tolist()], np.float64)

    def score(self, shares: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """For queries whose shares have their offsets already."""
        excess = margins - self.floor
        faded = np.maximum(shares + self.shift, 0) * np.clip(excess / self.width, 0, 1)
        return np.where(excess < 0, np.maximum(excess, LOWEST), faded)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Turns evidence into familiarity and probabilities, and a rate into a threshold."""

    familiarity: Familiarity
    inverse_temperature: float
    trusted: float  # the familiarity from which probabilities are not faded
    n_held_out: int
    rates: np.ndarray  # rising shares of new images of known classes...
    thresholds: np.ndarray  # ...and the familiarity that so many fall below
    accuracy: float | None = None  # on the held-out images

    def probabilities(self, residuals: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
        trust = np.maximum(np.clip(familiarity / self.trusted, 0, 1) ** 2, _LEAST_TRUST)[:, None]
        if_known = softmax(self.inverse_temperature * _relative(residuals), axis=1)
        return trust * if_known + (1 - trust) / residuals.shape[1]

    def threshold(self, rate: float) -> float:
        """The familiarity below which to reject. Background is always below it."""
        return max(_threshold(rate, self.rates, self.thresholds), 0)

    def warn_if_too_few(self, rate: float) -> None:
        if rate * (self.n_held_out + 1) < 1:
            outcome = "none will be rejected but blanks, noise and background"
            warnings.warn(
                f"too few images to calibrate a false-reject rate of {rate:g}: it takes "
                f"{math.ceil(1 / rate) - 1:,} held-out images and there are {self.n_held_out:,}, "
                f"so {'the rate will be rough' if self.n_held_out else outcome}",
                stacklevel=4,
            )


def calibrate(fitted: FittedRecipe, background: Background, radar: bool) -> Calibration:
    """Hold out training images, and see how they fare."""
    folds, classes = hold_out(fitted), fitted.classifier.classes_
    described = background.describe(fitted.stages)
    if not folds:
        floor, width = margin_bounds(strangers_margins(fitted, background))
        familiarity, none = Familiarity(floor, width, classes[:0], np.empty(0)), np.empty(0)
        temperature = DEFAULT_INVERSE_TEMPERATURE
        return Calibration(familiarity, temperature, _UNCALIBRATED_FADING, 0, none, none)

    residuals = np.concatenate([fold.evidence.residuals for fold in folds])
    shares = np.concatenate([fold.evidence.shares for fold in folds])
    positions = np.concatenate([fold.positions for fold in folds])
    truths, n_threads = fitted.gallery.classes[positions], fitted.stages.n_threads
    held_margins = np.concatenate([_margins_in(fold, described, n_threads) for fold in folds])
    # Blanks and noise are judged by their pixels, and must not move the line for the rest.
    featureless = fitted.gallery.featureless[positions]
    known, held_margins[featureless] = held_margins[~featureless], np.inf
    # Where most classes have no image to spare, the few that do cannot speak for them.
    if 2 * len(np.unique(truths[~featureless])) < min(len(classes), MOST_HELD_OUT):
        known = strangers_margins(fitted, background)
    offsets, unbiased = _class_offsets(shares, residuals.argmin(axis=1), len(classes))
    shift = -2 * min(float(shares.min()), 0)
    familiarity = Familiarity(*margin_bounds(known), classes, offsets, shift)
    scores = familiarity.score(unbiased, held_margins)

    hidden_share = float(np.concatenate([fold.hidden_shares for fold in folds]).mean())
    rates, thresholds = _quantiles(scores)
    accuracy = np.mean(residuals.argmin(axis=1) == truths)
    rates **= 1 / (1 - _INDEPENDENCE * accuracy * hidden_share)
    if radar:
        class_size = len(np.unique(fitted.gallery.copies)) / len(classes)
        rates /= np.interp(class_size, [0, _DENSE_SWEEP], [1, _SWEEP_ALLOWANCE])
    trusted = max(_threshold(_FADING_RATE, rates, thresholds), float(np.median(scores)) / 4, 1e-9)
    temperature = _fit_inverse_temperature(residuals, truths)
    return Calibration(
        familiarity, temperature, trusted, len(scores), rates, thresholds, float(accuracy)
    )


def strangers_margins(fitted: FittedRecipe, background: Background) -> np.ndarray:
    """Training images' margins with their whole class hidden, which understate a new image's."""
    classes = fitted.gallery.classes
    tried = stratified_order(classes)[:MOST_HELD_OUT]
    signals = fitted.samples[tried, 0]
    distances = fitted.distances(signals, sharing(classes, tried))
    atoms = background_atoms(fitted.stages, background.describe(fitted.stages))
    return margins(atoms, signals, distances, fitted.stages.n_threads)


def margin_bounds(known: np.ndarray) -> tuple[float, float]:
    """The `floor` and `width` of a `Familiarity`, from the margins of known images.

    The floor is zero unless that would cost known images, as when a class looks like background.
    One odd image must not lower it, so it goes by the bulk and by the second lowest.
    """
    tenth, median = np.quantile(known, [0.1, 0.5])
    # For a normal distribution, twice the way from the median to the tenth leaves 0.5% below.
    bulk = median - 2 * (median - tenth)
    tail = np.sort(known)[min(max(int(_BACKGROUND_RATE * len(known)), 1), len(known) - 1)]
    # Where known images do reach zero, a few of them say little of how far others may go.
    floor = 2 * min(0, bulk, tail - 1e-3)
    return float(floor), float(max((tenth - floor) / 2, 1e-3))


def _margins_in(fold: Fold, described: Images, n_threads: int | None) -> np.ndarray:
    atoms = background_atoms(fold.stages, described)
    return margins(atoms, fold.evidence.signals, fold.evidence.distances, n_threads)


def _class_offsets(
    shares: np.ndarray, best: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """What brings each class's scores level, and the held-out scores as new images would get them.

    Without offsets, the class that varies most would suffer nearly all the false rejects, and the
    class that varies least would let strangers in.
    """
    deviations = shares - shares.mean()
    sums, counts = (np.bincount(best, weights, n_classes) for weights in (deviations, None))
    without_own = (sums[best] - deviations) / (counts[best] - 1 + _CLASS_PRIOR)
    return -sums / (counts + _CLASS_PRIOR), shares - without_own


def _quantiles(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A new score falls below the k-th of n, k times in n + 1. An exponential tail goes on down."""
    ordered = np.sort(scores).astype(np.float64)
    rates = np.arange(1, len(ordered) + 1) / (len(ordered) + 1)
    tail = ordered[: max(2, int(np.sqrt(len(ordered))))]
    scale, reach = np.sum(tail[-1] - tail) / max(len(tail) - 1, 1), 5
    return np.r_[rates[0] * np.exp(-reach), rates], np.r_[ordered[0] - reach * scale, ordered]


def _threshold(rate: float, rates: np.ndarray, thresholds: np.ndarray) -> float:
    return float(np.interp(np.log(rate), np.log(rates), thresholds)) if len(rates) else 0


def _fit_inverse_temperature(residuals: np.ndarray, truths: np.ndarray) -> float:
    count, n_classes = residuals.shape
    if n_classes == 1:
        return DEFAULT_INVERSE_TEMPERATURE
    # Platt's soft targets: a faultless record of n images earns (n + 1) / (n + 2), not 1.
    targets = np.full(residuals.shape, 1 / (count + 2) / (n_classes - 1))
    targets[np.arange(count), truths] = (count + 1) / (count + 2)
    relative = _relative(residuals)

    def loss(logarithm: float) -> float:
        return -np.sum(targets * log_softmax(np.exp(logarithm) * relative, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 9), method="bounded").x))


def _relative(residuals: np.ndarray) -> np.ndarray:
    """Negated, and over the worst of each query's."""
    worst = residuals.max(axis=1, keepdims=True).astype(np.float64)
    return -residuals / np.where(worst > 0, worst, 1)

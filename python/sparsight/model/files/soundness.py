"""Checks that the parts read from a model file fit together, so that no fault shows only in use."""

from contextlib import suppress
from typing import TypeGuard

import numpy as np
from sklearn.base import clone

from sparsight._memory import allowing
from sparsight.classifiers.base import ResidualClassifier
from sparsight.features import MixedFeatures, Views
from sparsight.features._images import MAX_SIDE
from sparsight.model.calibration import Calibration
from sparsight.model.files.parts import Parts
from sparsight.model.ground import given_ground
from sparsight.model.model import Model
from sparsight.recipes.parsing import estimators_in

# What one step may ask for one image. The named recipes ask for a few megabytes.
MAX_STEP_BYTES = 1 << 30


def check_parts(parts: Parts) -> None:
    """Refuse parts of the wrong types or shapes."""
    fitted = parts.fitted
    stages, gallery, samples = fitted.stages, fitted.gallery, fitted.samples
    _require(isinstance(stages.classify, ResidualClassifier), "classifier")
    _require(isinstance(stages.views, Views | None), "views")
    for step in estimators_in(stages.pipeline):
        members = getattr(step, "steps", getattr(step, "transformer_list", ()))
        _require(all(isinstance(name, str) for name, _ in members), "steps' names")
    for _, *texts in parts.networks:
        _require(all(isinstance(text, str | None) for text in texts), "networks")

    labels, thumbnails = gallery.labels, gallery.thumbnails
    pictures = [gallery.prepared] if thumbnails is None else [gallery.prepared, thumbnails]
    records = gallery.ids, gallery.groups, gallery.featureless
    _require(isinstance(labels, np.ndarray) and labels.ndim == 1, "labels")
    _require(all(isinstance(label, str | int | float) for label in labels.tolist()), "labels")
    _require(isinstance(gallery.paths, list), "paths")
    _require(all(isinstance(path, str | None) for path in gallery.paths), "paths")
    _require(_is_array(samples, "f") and samples.ndim == 3, "samples")
    _require(all(map(_are_images, pictures)), "images")
    _require(thumbnails is None or _is_array(thumbnails, "f"), "thumbnails")
    _require(all(map(_is_array, records, "iib")) and all(r.ndim == 1 for r in records), "records")
    _require(isinstance(fitted.n_learnt, int) and fitted.n_learnt > 0, "n_learnt")
    _require(isinstance(gallery.next_id, int), "ids")
    _require(
        gallery.ids.max() < gallery.next_id < 2**62 and (np.diff(gallery.ids) > 0).all(), "ids"
    )
    if {len(part) for part in (*pictures, *records, gallery.paths, samples)} != {len(labels)}:
        raise ValueError("its lists of training images differ in length")


def smoke_test(model: Model) -> None:
    """Run the steps on one stored image. That tries more than any list of rules could."""
    stages, gallery, form = model.stages, model.gallery, model.form
    _require(len(form.shape) <= 2 and min(form.shape, default=1) >= 1, "sample shape")
    _require(min(form.typical_size) >= 1 and max(form.typical_size) <= MAX_SIDE, "sample shape")
    _require(1 <= form.n_bands <= MAX_SIDE and 1 <= form.reduction <= MAX_SIDE, "input")
    _require(form.side is None or form.side > 0, "input")
    given_ground(form.pixel_size, form.look)
    _require(model.family in ("", "sar", "blend"), "family")
    _require(model.background.screen is None or model.background.screen.is_sound, "screen")
    first, picture = gallery.prepared[:1], gallery.pictures[:1]
    try:
        with allowing(MAX_STEP_BYTES), np.errstate(all="ignore"):
            shape = model.fitted.samples.shape[2:]
            _require(stages.transform_views(first, 1).shape[2:] == shape, "steps")
            # The images as they came are not stored, and these steps may object to the stand-in.
            with suppress(ValueError):
                stages.transform(picture)
            for step in estimators_in(clone(stages.project)):
                if isinstance(step, MixedFeatures):  # `add` fits it anew from its parameters.
                    with suppress(ValueError):
                        step.fit(picture).transform(picture)
            _check_calibration(model.calibration.get())
            for images in (
                model.background.simulated.get(),
                model.background.examples,
                gallery.unlabelled,
            ):
                _require(len(images) == 0 or _are_images(images), "background")
            atoms = model.background_atoms
            _require(atoms is None or atoms.shape[1:] == shape, "background")
    except MemoryError as error:
        raise ValueError(f"for one image, {error}") from None


def _check_calibration(calibration: Calibration) -> None:
    familiarity, rates = calibration.familiarity, calibration.rates
    _require(0 < calibration.inverse_temperature < 1e6, "inverse temperature")
    _require(0 < calibration.trusted < 1e12 and 0 < familiarity.width < 1e12, "calibration")
    _require(abs(familiarity.floor) < 1e12 and abs(familiarity.shift) < 1e30, "calibration")
    _require(familiarity.offsets.shape == familiarity.classes.shape, "offsets")
    _require(rates.ndim == 1 and rates.shape == calibration.thresholds.shape, "thresholds")
    _require((rates > 0).all() and calibration.n_held_out >= 0, "thresholds")


def _are_images(images: object) -> bool:
    if isinstance(images, list):
        return all(_is_array(image, "uf") and image.ndim >= 1 for image in images)
    return _is_array(images, "uf") and images.ndim >= 2


def _is_array(value: object, kinds: str) -> TypeGuard[np.ndarray]:
    return isinstance(value, np.ndarray) and value.dtype.kind in kinds and value.size > 0


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"the type or shape of its {part} is wrong")

"""The migration from format 1, which named classes and attributes as the code did.

A migrated model keeps its atoms, its softmax and its thresholds, and so its labels. It gains
background atoms, and is calibrated as new models are once it is changed.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sparsight._lazy import Lazy
from sparsight._paths import relative_names
from sparsight.model.background import Background
from sparsight.model.calibration import (
    LOWEST,
    Calibration,
    Familiarity,
    margin_bounds,
    strangers_margins,
)
from sparsight.model.files.container import Document
from sparsight.model.files.parts import Network, Parts
from sparsight.model.files.steps import KINDS, build_step
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import NO_GROUP, Gallery
from sparsight.model.model import Model
from sparsight.model.store import networks_in
from sparsight.model.structure import are_featureless
from sparsight.recipes.parsing import parse_pipeline

_KINDS = {kind.type.__name__: kind for kind in KINDS.values()}
# Where the training images were of several sizes, the format kept none. These stand in.
_TYPICAL_SIZE = (128, 128)
_LARGEST_AREA = 512 * 512
# So small that nothing but background is faded.
_INSTANT = 1e-9


def decode(document: Document) -> Parts:
    content = _decode(document.content, document.arrays)
    stored, parameters = content["gallery"], content["parameters"]
    stages, labels, paths = parse_pipeline(stored["pipeline"]), stored["labels"], stored["paths"]
    names, root = relative_names(paths, set(map(str, labels.tolist())))
    prepared, thumbnails = stored["prepared"], stored["thumbnails"]
    gallery = Gallery(
        ids=np.arange(len(labels)),
        labels=labels,
        names=names,
        paths=paths,
        groups=np.full(len(labels), NO_GROUP, np.int64),
        featureless=are_featureless(prepared if thumbnails is None else thumbnails),
        prepared=prepared,
        thumbnails=thumbnails,
        next_id=len(labels),
        root=root,
    )
    shape = tuple(map(int, content["sample_shape"]))
    form = Form(shape, 3 if content["colour"] else 1, radar=stages.radar)
    if len(shape) == 2:
        form = replace(form, typical_size=(shape[0], shape[1]), largest_area=math.prod(shape))
    elif not form.is_table:
        form = replace(form, typical_size=_TYPICAL_SIZE, largest_area=_LARGEST_AREA)
    steps = zip(networks_in(stages.pipeline), content["backbones"], strict=True)
    networks = [Network(step, step.weights, None, digest) for step, digest in steps]
    sharpness, scores = float(content["calibration"]["sharpness"]), content["calibration"]["scores"]
    if not (0 < sharpness < 1e6 and scores.ndim == 1 and scores.dtype.kind == "f"):
        raise ValueError("its sharpness or its scores are wrong")

    def assemble(fitted: FittedRecipe) -> tuple[Model, dict[str, Any]]:
        choice, _, verdict = str(content["choice"]).partition(" (")
        model = Model.of(fitted, form, choice, verdict.removesuffix(")"))
        migrate = partial(_calibration, fitted, model.background, sharpness, np.sort(scores))
        weights = parameters["weights"] and networks and networks[0].step.weights
        own = parameters | {"weights": weights or None, "n_threads": None}
        return replace(model, calibration=Lazy(migrate)), own

    return Parts(
        FittedRecipe(stages, gallery, stored["samples"], stored["n_learnt"]), networks, assemble
    )


def _calibration(
    fitted: FittedRecipe, background: Background, sharpness: float, scores: np.ndarray
) -> Calibration:
    """Format 1 took the k-th of n scores for rates from k / (n + 1) up, and the first for less."""
    # Radar chips stand clear of clutter. Other images take a new calibration to find the floor, and
    # without one some would change their labels; so only blanks and noise count as background.
    is_clear = fitted.stages.radar
    floor = margin_bounds(strangers_margins(fitted, background))[0] if is_clear else 2 * LOWEST
    # A familiarity is positive for all but background, which a score of format 1 need not be.
    shift = 0 if scores.min(initial=1) > 0 else 1 - 2 * float(scores.min())
    edges = np.arange(1, len(scores) + 2) / (len(scores) + 1) * (1 - _INSTANT)
    rates = np.c_[edges[:-1], edges[1:] * (1 - _INSTANT)].ravel()
    familiarity = Familiarity(floor, _INSTANT, fitted.gallery.labels[:0], np.empty(0), shift)
    thresholds = scores.astype(np.float64).repeat(2) + shift
    return Calibration(familiarity, sharpness, _INSTANT, len(scores), rates, thresholds)


def _decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    def each(items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, arrays) for name, item in items.items()}

    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"tuple": list(items)}:
            return tuple(_decode(items, arrays))
        case {"dict": dict(items)}:
            return each(items)
        case {"texts": list(items)}:
            return np.array(items, str)
        case {"objects": list(items)}:
            return np.array(items, object)
        case {"array": name}:
            return arrays[name]
        case {"dtype": "float32" | "float64" as name}:
            return np.dtype(name)
        case {"class": name, "parameters": dict(parameters), "learnt": dict(learnt)}:
            return _build(name, each(parameters), each(learnt))
        case dict():
            raise ValueError(f"unknown kind of value with keys {sorted(value)}")
    return value


def _build(name: str, parameters: dict[str, Any], learnt: dict[str, Any]) -> Any:
    kind = _KINDS[name]
    names = {attribute: own for own, attribute in kind.learnt.items()}
    step = build_step(kind, parameters, {names.get(key, key): own for key, own in learnt.items()})
    if name == "DeepFeatures":
        step.weights = parameters["weights"]
    return step

"""The present format: a model as JSON and named arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from sparsight._lazy import Lazy
from sparsight.features._images import Images
from sparsight.io.bands import check_bands
from sparsight.model.background import Background
from sparsight.model.calibration import Calibration, Familiarity
from sparsight.model.files import networks
from sparsight.model.files.container import Document
from sparsight.model.files.parts import Network, Parts
from sparsight.model.files.steps import StepReader, StepWriter
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Gallery
from sparsight.model.model import Model, lazy_samples
from sparsight.model.screen import SCREEN_ARRAYS, Screen
from sparsight.recipes import Stages

_STAGES = ("prepare", "views", "describe", "project", "classify")
# The weights are recorded with the networks, and the thread count belongs to the machine.
_SETTINGS = (
    "false_reject",
    "unknown",
    "dimensions",
    "backbone",
    "block",
    "options",
    "deep",
    "pixel_size",
    "look",
    "bands",
)


def encode(model: Model, parameters: Mapping[str, Any]) -> Document:
    """`parameters` are the `Recognizer`'s."""
    gallery, form, calibration = model.gallery, model.form, model.calibration.get()
    familiarity, samples = calibration.familiarity, model.background_samples.get()
    arrays = {
        "images.ids": gallery.ids,
        "images.groups": gallery.groups,
        "images.featureless": gallery.featureless,
        "images.samples": model.fitted.samples,
        **_image_arrays("images.prepared", gallery.prepared),
        **({} if gallery.thumbnails is None else {"images.thumbnails": gallery.thumbnails}),
        **_image_arrays("background.simulated", model.background.simulated.get()),
        **_image_arrays("background.examples", model.background.examples),
        **_image_arrays("unlabelled.prepared", gallery.unlabelled),
        **({} if samples is None else {"background.samples": samples}),
        "calibration.offsets": familiarity.offsets_of(model.classes),
        "calibration.rates": calibration.rates,
        "calibration.thresholds": calibration.thresholds,
    }
    if (screen := model.background.screen) is not None:
        arrays |= {f"screen.{name}": getattr(screen, name) for name in SCREEN_ARRAYS}
    writer = StepWriter(arrays)
    stages = {name: writer.write(getattr(model.stages, name), name) for name in _STAGES}
    recipe, given = parameters["recipe"], dict(parameters["options"] or {})
    has_weights = given.pop("weights", None) is not None or parameters["weights"] is not None
    settings = {**parameters, "options": given or None, "bands": check_bands(parameters["bands"])}
    content = {
        "recipe": {
            "name": recipe if isinstance(recipe, str) else None,
            "settings": {name: writer.write(settings[name], name) for name in _SETTINGS},
            "own_weights": has_weights,
            "choice": model.choice,
            "verdict": model.verdict,
            "family": model.family,
            "n_chosen": model.n_chosen,
        },
        "input": {
            "shape": form.shape,
            "n_bands": form.n_bands,
            "bands": form.bands,
            "side": form.side,
            "reduction": form.reduction,
            "bits": form.bits,
            "levels": [float(level) for level in form.levels],
            "typical_size": form.typical_size,
            "largest_area": form.largest_area,
            "radar": form.radar,
            "feature_names": form.feature_names,
            "pixel_size": form.pixel_size,
            "look": form.look,
        },
        "stages": {**stages, "names": model.stages.names},
        "networks": [networks.record(network) for network in writer.networks],
        "images": {
            "label_type": _label_type(gallery.labels),
            "labels": writer.write(gallery.labels.tolist(), "labels"),
            "paths": gallery.names,
            "next_id": gallery.next_id,
            "n_learnt": model.fitted.n_learnt,
            "n_calibrated": model.n_calibrated,
        },
        **({} if screen is None else {"screen": {"outshine": screen.outshine}}),
        "calibration": {
            "n_held_out": calibration.n_held_out,
            "inverse_temperature": calibration.inverse_temperature,
            "trusted": calibration.trusted,
            "accuracy": calibration.accuracy,
            "margin_floor": familiarity.floor,
            "margin_width": familiarity.width,
            "shift": float(familiarity.shift),
        },
    }
    return Document(content, arrays)


def decode(document: Document) -> Parts:
    content, arrays, _ = document
    reader, recipe, images = StepReader(arrays), content["recipe"], content["images"]
    steps = {name: reader.read(content["stages"][name]) for name in _STAGES}
    form = _decode_form(content["input"])
    stages = Stages(**steps, names=tuple(content["stages"]["names"]), radar=form.radar)
    gallery = Gallery(
        ids=arrays["images.ids"],
        labels=np.array(images["labels"], _LABEL_TYPES[images["label_type"]]),
        names=images["paths"],
        paths=images["paths"],
        groups=arrays["images.groups"],
        featureless=arrays["images.featureless"],
        prepared=_images_from("images.prepared", arrays),
        thumbnails=arrays.get("images.thumbnails"),
        next_id=images["next_id"],
        unlabelled=_images_from("unlabelled.prepared", arrays),
    )
    fitted = FittedRecipe(stages, gallery, arrays["images.samples"], images["n_learnt"])
    simulated, examples = (
        _images_from(f"background.{kind}", arrays) for kind in ("simulated", "examples")
    )
    calibration = _decode_calibration(content["calibration"], arrays, np.unique(gallery.labels))
    found = [
        Network(network, own["file"], own["revision"], own["sha256"])
        for network, own in zip(reader.networks, content["networks"], strict=True)
    ]
    settings = {
        name: reader.read(value) for name, value in recipe["settings"].items() if name in _SETTINGS
    }

    def assemble(fitted: FittedRecipe) -> tuple[Model, dict[str, Any]]:
        words = str(recipe["choice"]), str(recipe["verdict"]), str(recipe.get("family", ""))
        n_images, n_classes = map(int, recipe.get("n_chosen", (1, 1)))
        background = Background(Lazy.of(simulated), examples, _decode_screen(content, arrays))
        n_calibrated, samples = int(images["n_calibrated"]), arrays.get("background.samples")
        projected = lazy_samples(fitted, background) if samples is None else Lazy.of(samples)
        lazy: tuple[Lazy[Any], Lazy[Any]] = projected, Lazy.of(calibration)
        model = Model(fitted, form, background, *lazy, n_calibrated, *words, (n_images, n_classes))
        own = clone(stages.pipeline) if recipe["name"] is None else str(recipe["name"])
        weights = found[0].step.weights if recipe["own_weights"] and found else None
        return model, {"recipe": own, "weights": weights, **settings}

    return Parts(fitted, found, assemble)


_LABEL_TYPES: dict[str, Any] = {"text": str, "any": object, "bool": bool} | {
    f"{kind}{bits}": f"{kind}{bits}"
    for kind in ("int", "uint", "float")
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("float", 8)
}


def _label_type(labels: np.ndarray) -> str:
    name = {"U": "text", "O": "any"}.get(labels.dtype.kind, labels.dtype.name)
    if name not in _LABEL_TYPES:
        raise ValueError(f"a model file cannot hold labels of {labels.dtype}")
    return name


def _image_arrays(name: str, images: Images) -> dict[str, np.ndarray]:
    """Images of several sizes are numbered."""
    if isinstance(images, np.ndarray):
        return {name: images}
    return {f"{name}.{number}": image for number, image in enumerate(images)}


def _images_from(name: str, arrays: Mapping[str, np.ndarray]) -> Images:
    if name in arrays:
        return arrays[name]
    count = sum(key.startswith(f"{name}.") for key in arrays)
    return [arrays[f"{name}.{number}"] for number in range(count)]


def _decode_form(stored: Mapping[str, Any]) -> Form:
    (low, high), (height, width) = stored["levels"], stored["typical_size"]
    names = stored["feature_names"]
    return Form(
        shape=tuple(map(int, stored["shape"])),
        n_bands=int(stored["n_bands"]),
        bands=check_bands(stored["bands"]),
        side=stored.get("side") and int(stored["side"]),
        reduction=float(stored.get("reduction", 1)),
        bits=stored["bits"] and int(stored["bits"]),
        levels=(float(low), float(high)),
        typical_size=(int(height), int(width)),
        largest_area=int(stored["largest_area"]),
        radar=bool(stored["radar"]),
        feature_names=None if names is None else tuple(map(str, names)),
        pixel_size=_optional(stored.get("pixel_size")),
        look=_optional(stored.get("look")),
    )


def _decode_calibration(
    stored: Mapping[str, Any], arrays: Mapping[str, np.ndarray], classes: np.ndarray
) -> Calibration:
    floor, width, shift = (float(stored[key]) for key in ("margin_floor", "margin_width", "shift"))
    return Calibration(
        Familiarity(floor, width, classes, arrays["calibration.offsets"], shift),
        float(stored["inverse_temperature"]),
        float(stored["trusted"]),
        int(stored["n_held_out"]),
        arrays["calibration.rates"],
        arrays["calibration.thresholds"],
        _optional(stored.get("accuracy")),
    )


def _decode_screen(content: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Screen | None:
    if "screen" not in content:
        return None
    parts = {name: arrays[f"screen.{name}"] for name in SCREEN_ARRAYS}
    return Screen(**parts, outshine=bool(content["screen"]["outshine"]))


def _optional(number: Any) -> float | None:
    return None if number is None else float(number)

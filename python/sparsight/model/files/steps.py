"""The schema of a recipe's steps: what each is called in a file, and what the file holds of it.

Only these kinds are ever built from a file. The names here are the format's, and stay as they are
whatever becomes of the classes and their attributes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from sparsight import classifiers, features


@dataclass(frozen=True)
class Kind:
    """A class, its settings, and the attribute that holds each thing that it learns."""

    type: type
    settings: str = ""
    learnt: Mapping[str, str] = field(default_factory=dict)


_CODING = "solver penalty max_error n_nonzero positive method selection l2_penalty locality"
_PROJECTION = {"mean": "mean_", "axes": "components_", "n_inputs": "n_features_in_"}
_VARIANCES = {"variances": "explained_variance_", "variance_shares": "explained_variance_ratio_"}
_SCALING = {"mean": "mean_", "variances": "var_", "scales": "scale_", "n_seen": "n_samples_seen_"}

# Thread counts and devices belong to the machine, and scikit-learn's other options to its version.
# A classifier learns nothing here: it is quick to fit again from the samples, which are stored.
KINDS = {
    "adaptive-weighting": Kind(features.AdaptiveWeighting, "", {"n_inputs": "n_features_in_"}),
    "block-weights": Kind(
        features.BlockWeights,
        "prior",
        {"weights": "weights_", "widths": "widths_", "mean": "mean_", "scales": "scales_"},
    ),
    "centre": Kind(features.Centre, "smoothing"),
    "colours": Kind(features.Colours, "grid"),
    "crop": Kind(features.Crop, "size"),
    "deep-features": Kind(
        features.DeepFeatures, "backbone block pool grid depths size white batch_size"
    ),
    "discriminant": Kind(features.Discriminant, "n_components shrinkage", _PROJECTION),
    "feature-blocks": Kind(features.FeatureBlocks, "network"),
    "flatten": Kind(features.Flatten),
    "frame": Kind(features.Frame, "size stretch power grey centre band_levels"),
    "gabor": Kind(
        features.Gabor, "scales orientations pool grid output max_frequency spacing sigma"
    ),
    "logarithm": Kind(features.Logarithm, "floor"),
    "mixed-features": Kind(
        features.MixedFeatures, "gabor deep power weighting", {"parts": "extractors_"}
    ),
    "parts-pca": Kind(
        features.PartsPCA, "n_components half_components", {"mean": "mean_", "axes": "components_"}
    ),
    "patch-codes": Kind(
        features.PatchCodes,
        "",
        {name: f"{name}_" for name in ("patch_filters", "cell_atoms", "cell_mean", "cell_scale")},
    ),
    "pca": Kind(
        features.PCA,
        "n_components whiten shrinkage",
        _PROJECTION | _VARIANCES | {"scales": "scale_", "n_outputs": "n_components_"},
    ),
    "ranks": Kind(features.Ranks, "size bright"),
    "resample": Kind(features.Resample, "size antialias crop dtype"),
    "semi-supervised-whitening": Kind(
        features.SemiSupervisedWhitening,
        "",
        {"axes": "components_", "shrinkage": "shrinkage_", "n_inputs": "n_features_in_"},
    ),
    "shape-features": Kind(
        features.ShapeFeatures, "n_features smoothing target_level shadow_level"
    ),
    "subsample": Kind(features.Subsample, "size dtype"),
    "turn": Kind(features.Turn, "degrees"),
    "views": Kind(
        features.Views,
        "count size shift rotation scale stretch mirror n_unmirrored quarter_turns memory dtype",
    ),
    "sequence": Kind(Pipeline, "steps"),
    "union": Kind(FeatureUnion, "transformer_list transformer_weights"),
    "normalise": Kind(Normalizer, "norm", {"n_inputs": "n_features_in_"}),
    "standardise": Kind(
        StandardScaler, "with_mean with_std", _SCALING | {"n_inputs": "n_features_in_"}
    ),
    "crc": Kind(classifiers.CRC, "penalty"),
    "dlrr": Kind(classifiers.DLRR, f"{_CODING} tol ridge error_weight incoherence"),
    "extended-src": Kind(classifiers.ExtendedSRC, _CODING),
    "joint-src": Kind(classifiers.JointSRC, f"{_CODING} basis"),
    "kernel-crc": Kind(classifiers.KernelCRC, "ridge sparsity penalty gamma"),
    "lr": Kind(classifiers.LR, f"{_CODING} tol error_weight incoherence"),
    "parts-src": Kind(classifiers.PartsSRC, "widths penalty"),
    "robust-src": Kind(classifiers.RobustSRC, f"{_CODING} balanced identity tol"),
    "sdd": Kind(classifiers.SDD, f"{_CODING} tol ridge error_weight"),
    "src": Kind(classifiers.SRC, f"{_CODING} balanced"),
}
_NAMES = {kind.type: name for name, kind in KINDS.items()}


def build_step(kind: Kind, settings: Mapping[str, Any], learnt: Mapping[str, Any]) -> Any:
    """Settings that the schema lacks are passed over, and those that a file lacks are defaults."""
    step = kind.type(**{key: settings[key] for key in kind.settings.split() if key in settings})
    if foreign := learnt.keys() - kind.learnt.keys():
        raise ValueError(f"a {kind.type.__name__} does not learn {min(foreign)!r}")
    vars(step).update({kind.learnt[name]: value for name, value in learnt.items()})
    return step


class StepWriter:
    """Turns steps and their settings into JSON. It gathers their arrays and their networks."""

    def __init__(self, arrays: dict[str, np.ndarray]):
        self._arrays = arrays
        self.networks: list[features.DeepFeatures] = []

    def write(self, value: Any, place: str) -> Any:
        """`place` names the value, and so any array within it."""
        match value:
            case np.generic():
                return value.item()
            case None | str() | int() | float():
                return value
            case list() | tuple():
                return [self.write(item, f"{place}.{i}") for i, item in enumerate(value)]
            case Mapping():
                return {"map": self._each(value, place)}
            case np.ndarray():
                self._arrays[place] = value
                return {"array": place}
            case np.dtype() | type() if np.dtype(value).kind == "f":
                return {"type": np.dtype(value).name}
            case BaseEstimator() if type(value) in _NAMES:
                return self._write_step(value, place)
        raise ValueError(
            f"a model file cannot hold a {type(value).__name__}; its steps must come from "
            "sparsight.features and sparsight.classifiers"
        )

    def _write_step(self, step: Any, place: str) -> dict[str, Any]:
        name, state = _NAMES[type(step)], vars(step)
        settings = {key: getattr(step, key) for key in KINDS[name].settings.split()}
        learnt = {key: state[own] for key, own in KINDS[name].learnt.items() if own in state}
        written = {"kind": name, "settings": self._each(settings, f"{place}.settings")}
        if isinstance(step, features.DeepFeatures):
            self.networks.append(step)
        return written | ({"learnt": self._each(learnt, place)} if learnt else {})

    def _each(self, items: Mapping[str, Any], place: str) -> dict[str, Any]:
        return {name: self.write(item, f"{place}.{name}") for name, item in items.items()}


class StepReader:
    """The reverse of `StepWriter`. It meets the networks in the same order."""

    def __init__(self, arrays: Mapping[str, np.ndarray]):
        self._arrays = arrays
        self.networks: list[features.DeepFeatures] = []

    def read(self, value: Any) -> Any:
        match value:
            case list():
                return tuple(self.read(item) for item in value)
            case {"map": dict(items)}:
                return self._each(items)
            case {"array": name}:
                return self._arrays[name]
            case {"type": "float32" | "float64" as name}:
                return np.dtype(name)
            case {"kind": name, "settings": dict(settings)}:
                return self._read_step(KINDS[name], settings, value.get("learnt", {}))
            case dict():
                raise ValueError(f"unknown kind of value with keys {sorted(value)}")
        return value

    def _read_step(self, kind: Kind, settings: dict[str, Any], learnt: dict[str, Any]) -> Any:
        settings = self._each(settings)
        for name in settings.keys() & {"steps", "transformer_list"}:  # scikit-learn changes them.
            settings[name] = list(settings[name])
        if kind.type is features.DeepFeatures:
            self.networks.append(build_step(kind, settings, {}))
            return self.networks[-1]
        return build_step(kind, settings, self._each(learnt))

    def _each(self, items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.read(item) for name, item in items.items()}

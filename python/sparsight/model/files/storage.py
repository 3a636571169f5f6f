"""Writing a model, and reading one of any version."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparsight._paths import PathLike, root_of
from sparsight.backbones import weights_path
from sparsight.model.files import container, format_1, format_2, networks, soundness
from sparsight.model.files.container import interpreting
from sparsight.model.gallery import Gallery
from sparsight.model.model import Model


def write_model(path: PathLike, model: Model, parameters: Mapping[str, Any]) -> None:
    """`parameters` are the `Recognizer`'s."""
    container.write(path, format_2.encode(model, parameters))


def read_model(
    path: PathLike, weights: PathLike | None, root: PathLike | None
) -> tuple[Model, dict[str, Any]]:
    """What `write_model` was given, with its weights and its images wherever they now are."""
    if root is not None and not Path(root).exists():
        raise FileNotFoundError(f"there is no folder {root} to be the training images' root")
    document = container.read(path)
    is_old = document.version == 1
    with interpreting(path):
        parts = (format_1 if is_old else format_2).decode(document)
        soundness.check_parts(parts)
        fitted = parts.fitted
        if root is not None:
            fitted = replace(fitted, gallery=_rooted(fitted.gallery, root_of(root)))
        fitted = fitted.with_classifier(fitted.classifier)
    if weights is not None and not parts.networks:
        raise ValueError(f"{path} uses no backbone, so weights do not apply")
    for step, file, revision, digest in parts.networks:
        step.weights = networks.locate(path, file) if weights is None else weights_path(weights)
        networks.fetch(step, revision)
        if not (step.matches_format_1(digest) if is_old else step.identify().digest == digest):
            raise ValueError(
                f"{path} was made with other weights for {step.backbone} than those of "
                f"{step.weights or 'the hub'}; pass the right ones as weights=FILE (--weights)"
            )
    with interpreting(path):
        model, parameters = parts.assemble(fitted)
        soundness.smoke_test(model)
    return model, parameters


def _rooted(gallery: Gallery, root: str) -> Gallery:
    paths = [name and str(Path(root, name)) for name in gallery.names]
    return replace(gallery, paths=paths, root=root)

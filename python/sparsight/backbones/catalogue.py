"""The backbones' names, and what timm knows of each."""

from typing import Any

import timm

_ALIASES = {
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "vit_base_patch14_dinov2.lvd142m",
    "mobilenet": "mobilenetv3_small_100.lamb_in1k",
}
# DINOv2's last training stage used 518 pixels, but it is meant to be used at 224 too, at a sixth
# of the cost.
_DINOV2_SIZE = (224, 224)


def timm_name(backbone: str) -> str:
    return _ALIASES.get(backbone, backbone)


def pretrained_config(name: str) -> Any:
    """timm's record of a backbone's published weights and of the input that they expect."""
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # The architecture is known, but the tag after the dot is not.
        config = None
    if config is None:
        raise ValueError(
            f"unknown backbone {name!r}; use {', '.join(_ALIASES)}, or a name from "
            "timm.list_pretrained() such as vgg19 or resnet18"
        )
    return config


def usual_size(name: str) -> tuple[int, int]:
    return _DINOV2_SIZE if "dinov2" in name else pretrained_config(name).input_size[1:]


def classifier_keys(name: str) -> set[str]:
    """The names of the classifier's tensors, on which no feature depends."""
    layers = pretrained_config(name).classifier or ()
    layers = (layers,) if isinstance(layers, str) else layers
    return {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}


def check_block(name: str, block: int, n_blocks: int) -> None:
    if block > n_blocks:
        raise ValueError(f"{name} has blocks 1 to {n_blocks}, got block={block}")

"""VGG's first blocks, in torch and in the core."""

from typing import Any, NamedTuple

import timm
import torch

from sparsight._native import core
from sparsight.backbones.catalogue import check_block, pretrained_config
from sparsight.backbones.checkpoint import (
    blaming_checkpoint,
    checkpoint_digest,
    is_batch_counter,
    read_checkpoint,
)
from sparsight.backbones.source import Source

DEFAULT_BLOCK = 2
_PREFIX = "features."


class NativeLayers(NamedTuple):
    network: Any
    shrink: int  # the maps are this many times smaller than the image


def load_blocks(name: str, block: int | None, source: Source) -> tuple[torch.nn.Sequential, str]:
    """VGG up to the last ReLU of a block, and the digest of those layers in the checkpoint.

    The other layers' 140 million weights are never made, and the file need not hold them. With no
    block given, it is the last that the file has.
    """
    with torch.device("meta"):
        whole: Any = timm.create_model(name).features
    ends = [i for i, layer in enumerate(whole) if isinstance(layer, torch.nn.MaxPool2d)]
    check_block(name, block or 1, len(ends))
    with blaming_checkpoint(name, source):
        stored = {
            key.removeprefix(_PREFIX): tensor
            for key, tensor in read_checkpoint(source).items()
            if key.startswith(_PREFIX)
        }
        # The first blocks of VGG16 and VGG19 are alike; only later layers tell the files apart.
        if foreign := sorted(stored.keys() - whole.state_dict().keys()):
            raise ValueError(f"it has {_PREFIX}{foreign[0]}, so it is another backbone's")
        held = [end for end in ends if f"{end - 2}.weight" in stored] or ends[:1]
        layers = whole[: held[-1] if block is None else ends[block - 1]]
        needed = {key: stored[key] for key in layers.state_dict() if key in stored}
        # torch lets these be missing, and would leave them uninitialised.
        counters = {key: torch.tensor(0) for key in layers.state_dict() if is_batch_counter(key)}
        layers.to_empty(device="cpu")
        layers.load_state_dict(counters | needed)
    return layers, checkpoint_digest(needed)


def native_layers(name: str, block: int, layers: torch.nn.Sequential) -> NativeLayers | None:
    """The same convolutions in the core, if it can run them, and faster than torch.

    Each has a ReLU, which a pooling layer may follow.
    """
    # Later blocks have small maps and large weights, which Winograd's method does not suit.
    if block > 2 or "_bn" in name:
        return None
    pooled = {i - 2 for i, layer in enumerate(layers) if isinstance(layer, torch.nn.MaxPool2d)}
    if 0 in pooled:  # VGG11 pools after its first layer, which the core does not do.
        return None
    convolutions = [
        (*(part.numpy() for part in layer.state_dict().values()), i in pooled)
        for i, layer in enumerate(layers)
        if isinstance(layer, torch.nn.Conv2d)
    ]
    config = pretrained_config(name)
    return NativeLayers(core.ConvNet(convolutions, config.mean, config.std), 2 ** len(pooled))

"""From a backbone's name and options to a network that is ready to run."""

import os
import threading
from functools import lru_cache
from typing import Any

import torch

from sparsight._text import abridged
from sparsight.backbones import vgg
from sparsight.backbones.catalogue import pretrained_config, timm_name, usual_size
from sparsight.backbones.hub import download
from sparsight.backbones.memory import raising_memory_error
from sparsight.backbones.network import Network
from sparsight.backbones.outputs import Embedding, Stage, Summaries
from sparsight.backbones.source import Source, own_file
from sparsight.backbones.timm_model import load_model

# Threads that want one network build it once, and torch's global module hooks have one user.
_building = threading.Lock()


def load_network(
    backbone: str,
    *,
    block: int | None,
    depths: int | None,
    weights: str | os.PathLike[str] | None,
    revision: str | None,
    size: tuple[int, int] | None,
    device: str | None,
) -> Network:
    """Build a network, or reuse the one built by a recent call with the same weights."""
    name, chosen = timm_name(backbone), _device(device)
    source = download(name, revision) if weights is None else own_file(weights)
    with _building, raising_memory_error(f"the weights of {name}", chosen):
        return _build(name, block, depths, source, size, chosen)


def _device(name: str | None) -> torch.device:
    if name is None:
        gpus = {"cuda": torch.cuda, "mps": torch.backends.mps}
        return torch.device(next((kind for kind, gpu in gpus.items() if gpu.is_available()), "cpu"))
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"device {name!r} cannot be used: {abridged(error)}") from error


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Other processors would emulate it, more slowly than they run float32."""
    if device.type != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)  # Older releases lack it.
    return bool(capabilities().get("avx512_bf16"))


@lru_cache(maxsize=4)
def _build(
    name: str,
    block: int | None,
    depths: int | None,
    source: Source,
    size: tuple[int, int] | None,
    device: torch.device,
) -> Network:
    config = pretrained_config(name)
    layers: Any
    native = None
    if name.startswith("vgg") and depths:
        blocks, digest = vgg.load_blocks(name, None, source)
        layers = Summaries(blocks, depths)
    elif name.startswith("vgg"):
        block = block or vgg.DEFAULT_BLOCK
        layers, digest = vgg.load_blocks(name, block, source)
        if device.type == "cpu":
            native = vgg.native_layers(name, block, layers)
    else:
        if size is None and (block is None or config.fixed_input_size):
            size = usual_size(name)
        model, digest = load_model(name, size, source)
        layers = Embedding(model) if block is None else Stage(name, model, block)
        if depths:
            layers = Summaries(model, depths)
    # Summaries are weighed and standardised, which leaves no trace of the lost digits.
    dtype = torch.bfloat16 if depths and _has_fast_bfloat16(device) else torch.float32
    # With channels last, oneDNN convolves in place of reordering every activation twice.
    layers.eval().to(device, dtype).to(memory_format=torch.channels_last)
    mean, std = (torch.tensor(values, device=device) for values in (config.mean, config.std))
    return Network(name, source, digest, layers, device, dtype, mean, std, size, native)

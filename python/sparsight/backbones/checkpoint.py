"""Reads a checkpoint's tensors, and digests them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import timm
import torch

from sparsight._text import abridged
from sparsight.backbones.memory import is_out_of_memory
from sparsight.backbones.source import Source


def read_checkpoint(source: Source) -> dict[str, Any]:
    """The state dict in a safetensors file or a PyTorch pickle. No code in the file is run."""
    return timm.models.load_state_dict(source.path)


def checkpoint_digest(checkpoint: Mapping[str, Any]) -> str:
    """SHA-256 of the tensors' names, shapes and float32 values, in the order of their names.

    Nothing is computed from the values, so every processor gives the same digest.
    """
    digest = hashlib.sha256()
    for key, tensor in sorted(_weights(checkpoint), key=lambda item: item[0]):
        digest.update(f"{key} {tuple(tensor.shape)}\n".encode())
        digest.update(tensor.detach().float().numpy().astype("<f4", copy=False).tobytes())
    return digest.hexdigest()


def is_batch_counter(key: str) -> bool:
    """Batch normalisation counts its training steps. Older files lack the count; none needs it."""
    return key.endswith("num_batches_tracked")


@contextmanager
def blaming_checkpoint(name: str, source: Source) -> Iterator[None]:
    """Explain a failure to load weights. Unpicklers and timm raise many kinds of error."""
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise ValueError(
            f"{source.path} does not hold {name}'s weights as a safetensors file or a PyTorch "
            f"state dict: {abridged(error)}"
        ) from error


def _weights(checkpoint: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    # timm also reads some publishers' own files, which nest the state dict under a further key.
    for key, value in checkpoint.items():
        if isinstance(value, Mapping):
            yield from _weights(value, f"{prefix}{key}.")
        elif isinstance(value, torch.Tensor) and not is_batch_counter(str(key)):
            yield f"{prefix}{key}", value

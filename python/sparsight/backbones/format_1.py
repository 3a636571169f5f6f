"""The digest by which model files of format 1 name their weights.

It is the SHA-256 of the layers' bytes as loaded, which is after timm has resampled a vision
transformer's position embedding to the size of the images. That rounds differently from processor
to processor, so the digest is also tried with each processor's rounding, reproduced in NumPy. Only
the right weights can give an equal hash, whichever rounding is tried.
"""

import hashlib
import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

import numpy as np

from sparsight.backbones.checkpoint import read_checkpoint
from sparsight.backbones.network import Network

_POSITIONS = "model.pos_embed"


class _Fusing(Enum):
    """Where a build of torch's resampling kernel rounds a product and a sum only once."""

    NOWHERE = auto()  # x86-64 without AVX2, or ATEN_CPU_CAPABILITY=default
    # AVX2 and AVX-512: GCC multiplies the terms of a sum four at a time, and fuses those left over.
    OUTSIDE_VECTORS = auto()
    EVERYWHERE = auto()  # a compiler that fuses and does not vectorise


def matches_format_1(network: Network, digest: str) -> bool:
    """Whether a model file of format 1 would hold this digest for the network, on any processor."""
    tensors = {key: tensor.cpu().numpy() for key, tensor in network.layers.state_dict().items()}
    return _digest(tensors) == digest or any(
        _digest(tensors | {_POSITIONS: positions}) == digest
        for positions in _positions_elsewhere(network)
    )


def _digest(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors.values():
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def _positions_elsewhere(network: Network) -> Iterator[np.ndarray]:
    """The position embedding as other processors resample it; nothing if it is not resampled."""
    model: Any = getattr(network.layers, "model", None)
    own = network.layers.state_dict().get(_POSITIONS)
    grid = getattr(getattr(model, "patch_embed", None), "grid_size", None)
    if own is None or own.ndim != 3 or grid is None:
        return
    stored = read_checkpoint(network.source).get("pos_embed")
    if stored is None or stored.ndim != 3 or stored.shape == own.shape:
        return
    # The positions of any class tokens come first, and are not resampled.
    side = math.isqrt(stored.shape[1])
    square = stored[0, -side * side :].detach().float().numpy().reshape(side, side, -1)
    leading = own[0, : -math.prod(grid)].cpu().numpy()
    for fusing in _Fusing:
        narrowed = _resample(square.swapaxes(0, 1), grid[1], fusing).swapaxes(0, 1)
        patches = _resample(narrowed, grid[0], fusing).reshape(math.prod(grid), -1)
        rounded = stored.new_tensor(patches).float().numpy()  # timm returns to the file's type.
        yield np.concatenate([leading, rounded])


def _resample(values: np.ndarray, length: int, fusing: _Fusing) -> np.ndarray:
    """torch's antialiased bicubic resampling of the first axis, bit for bit.

    Every conversion between float32 and float64 is one that the kernel makes.
    """
    if length == len(values):
        return values
    scale = np.float32(len(values) / length)
    stretch = np.maximum(scale, np.float32(1))
    support, inverse_stretch = stretch + stretch, float(np.float32(1 / float(stretch)))
    rows = []
    for index in range(length):
        centre = np.float32(float(scale) * (index + 0.5))
        start = max(int(float(centre - support) + 0.5), 0)
        stop = min(int(float(centre + support) + 0.5), len(values))
        offsets = (np.arange(start, stop, dtype=np.float32) - centre).astype(np.float64) + 0.5
        distances = np.abs(offsets * inverse_stretch).astype(np.float32)
        weights = _cubic(distances, fused=fusing is not _Fusing.NOWHERE)
        rows.append(_weighted_sum(values[start:stop], weights / np.cumsum(weights)[-1], fusing))
    return np.stack(rows)


def _cubic(x: np.ndarray, fused: bool) -> np.ndarray:
    """Keys' cubic convolution kernel with a = -1/2, at distances x, by Horner's rule."""
    near = _multiply_add(_multiply_add(x, 1.5, -2.5, fused) * x, x, 1, fused)
    far = _multiply_add(x, -0.5, 2.5, fused)
    far = _multiply_add(_multiply_add(far, x, -4, fused), x, 2, fused)
    return np.where(x < 1, near, np.where(x < 2, far, np.float32(0)))


def _weighted_sum(rows: np.ndarray, weights: np.ndarray, fusing: _Fusing) -> np.ndarray:
    n_added = len(rows) - 1
    n_unfused = {
        _Fusing.NOWHERE: n_added,
        _Fusing.OUTSIDE_VECTORS: n_added - n_added % 4,
        _Fusing.EVERYWHERE: 0,
    }[fusing]
    total = rows[0] * weights[0]
    for term in range(1, len(rows)):
        total = _multiply_add(rows[term], weights[term], total, fused=term > n_unfused)
    return total


def _multiply_add(a: np.ndarray, b: Any, c: Any, fused: bool) -> np.ndarray:
    """a b + c in float32. float64 holds the product exactly, as a fused multiply-add does."""
    if fused:
        return (a.astype(np.float64) * b + c).astype(np.float32)
    return a * b + c

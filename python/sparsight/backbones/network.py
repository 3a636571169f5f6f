"""A loaded backbone, and running it on a batch of images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch

from sparsight._text import abridged
from sparsight.backbones.identity import Identity
from sparsight.backbones.memory import is_out_of_memory, raising_memory_error
from sparsight.backbones.outputs import Summaries
from sparsight.backbones.source import Source
from sparsight.backbones.threads import thread_limit
from sparsight.backbones.vgg import NativeLayers

# Given the maps' height and width, the row and column edges of the cells to average over.
CellEdges: TypeAlias = Callable[[int, int], tuple[list[int], list[int]]]
Features: TypeAlias = np.ndarray | dict[str, np.ndarray]

# Pixels to a batch. On a CPU, torch's activations should stay in the last-level cache.
_CPU_BATCH_PIXELS = 40_000
# A transformer's activations are smaller, and one image's products are too short for two threads.
_CPU_SUMMARY_PIXELS = 210_000
_LARGE_BATCH_PIXELS = 2_000_000
# The core keeps a whole image's activations on each thread, at 600 bytes a pixel.
_LARGEST_NATIVE_IMAGE = 640 * 640


@dataclass(frozen=True)
class Network:
    """The needed layers of a backbone, with weights, on their device."""

    name: str
    source: Source
    digest: str
    layers: torch.nn.Module
    device: torch.device
    dtype: torch.dtype
    mean: torch.Tensor
    std: torch.Tensor
    size: tuple[int, int] | None  # what images must be resampled to
    native: NativeLayers | None  # the same layers in the core, where that is faster

    @property
    def identity(self) -> Identity:
        file = None if self.source.downloaded else self.source.path
        return Identity(self.digest, self.source.revision, file)

    def batch_size(self, n_pixels: int, n_threads: int) -> int:
        """How many images of this size to run at once."""
        if self.native and n_pixels <= _LARGEST_NATIVE_IMAGE:
            return n_threads * max(4, _LARGE_BATCH_PIXELS // n_pixels // n_threads)
        if self.device.type == "cpu" and isinstance(self.layers, Summaries):
            return max(1, _CPU_SUMMARY_PIXELS // n_pixels)
        budget = _CPU_BATCH_PIXELS if self.device.type == "cpu" else _LARGE_BATCH_PIXELS
        return max(1, budget // n_pixels)

    def run(self, images: np.ndarray, cells: CellEdges, n_threads: int) -> Features:
        """The features of float32 images (n, h, w, 1 or 3) whose white is 1.

        Raises MemoryError if the batch does not fit the device.
        """
        count, height, width, _ = images.shape
        with raising_memory_error(f"{self.name} on {height}x{width} pixels", self.device):
            if self.native and height * width <= _LARGEST_NATIVE_IMAGE and min(height, width) > 1:
                network, shrink = self.native
                edges = cells(height // shrink, width // shrink)
                return network.run(images.reshape(count, -1), height, width, *edges, n_threads)
            with thread_limit(n_threads), torch.inference_mode():
                return self._run_torch(images, cells)

    def _run_torch(self, images: np.ndarray, cells: CellEdges) -> Features:
        pixels = (torch.from_numpy(images).to(self.device) - self.mean) / self.std
        try:
            features = self.layers(pixels.permute(0, 3, 1, 2).to(self.dtype))
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            height, width = images.shape[1:3]
            raise ValueError(
                f"{self.name} cannot run on images of {height}x{width} pixels; resample them with "
                f"size=: {abridged(error)}"
            ) from error
        if isinstance(features, dict):
            return {name: block.cpu().numpy() for name, block in features.items()}
        if features.ndim == 4:
            features = _pool(features, cells)
        return features.cpu().numpy()


def _pool(maps: torch.Tensor, cells: CellEdges) -> torch.Tensor:
    """Means over cells, as two products that suit the channels-last layout."""
    count, channels, height, width = maps.shape
    rows, columns = cells(height, width)
    if (len(rows) - 1, len(columns) - 1) == (height, width):
        return maps
    by_row = _averager(rows, maps.device) @ maps.permute(0, 2, 3, 1).reshape(count, height, -1)
    by_cell = _averager(columns, maps.device) @ by_row.reshape(count, -1, width, channels)
    return by_cell.permute(0, 3, 1, 2)


def _averager(edges: list[int], device: torch.device) -> torch.Tensor:
    sizes = np.diff(edges)
    return torch.tensor(np.diag(1 / sizes).repeat(sizes, 1), dtype=torch.float32, device=device)

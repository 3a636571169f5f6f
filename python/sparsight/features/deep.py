"""Features from pretrained networks."""

import numbers
import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from sparsight._native import thread_count
from sparsight.backbones import Identity
from sparsight.features._bands import false_colour, has_bands, merge_bands
from sparsight.features._cells import cell_edges
from sparsight.features._images import (
    Images,
    ImagesLike,
    ImageTransformer,
    check_images,
    check_size,
    empty,
    float_type,
    map_stacks,
)
from sparsight.features._records import as_records
from sparsight.features.geometry import Resample

if TYPE_CHECKING:
    from sparsight.backbones.network import Network

_MOST_BANDS = 15
_FULL_SCALES = (1, 255, 65535)
# An image is taken to be on a full scale if its brightest pixel reaches this share of it.
_DIMMEST_PEAK = 1 / 16


class _Pin(NamedTuple):
    """The weights that `fit` found for a backbone, weights and revision as they were given."""

    request: tuple[object, ...]
    identity: Identity


class DeepFeatures(ImageTransformer):
    """Feature maps or embeddings from a pretrained network. Needs ``sparsight[deep]``.

    Only the layers up to the chosen block are run. If the weights cannot be had, that is an error:
    no other weights are ever used. Bands that are not colours pass the network three at a time, and
    their features are joined; with `depths` they pass once, in false colour.

    Parameters
    ----------
    backbone
        Any of ``timm.list_pretrained()``, with or without its tag, or one of the short names
        "dinov2", "dinov2-base" and "mobilenet".
    block
        Whose maps to take, counted from 1. For VGG they are those of the block's last ReLU: 64 from
        block 1, and 128 at half size from block 2, the default. Other backbones give their
        embedding by default.
    pool, grid
        Cells over which the maps are averaged, as in `Gabor`, but in the maps' pixels.
    depths
        In place of one block's maps, summarise the network at this many evenly spaced depths. The
        result is then a record for each image, as in `FeatureBlocks`. Processors with bfloat16
        instructions compute it in that type, which changes values by about one percent.
    weights
        A safetensors file or PyTorch state dict, as timm or (for VGG and ResNet) torchvision saves
        them. By default they come from the Hugging Face hub.
    revision
        The hub commit to download, by default the newest. It is ignored if `weights` is given.
    size
        Resample whole images to this size first, without keeping their proportions. By default
        maps come from images as they are, while embeddings and vision transformers use the
        backbone's usual size.
    white
        The pixel value of white. By default it is 255 for uint8 images. For any other image it is
        whichever of 1, 255 and 65535 its brightest pixel is at most 16 times below, or failing that
        the brightest pixel.
    device
        A torch device. By default a GPU if there is one.
    batch_size
        By default it suits the device and the images' size. A batch that does not fit in memory is
        halved, and MemoryError is raised if one image does not.
    """

    _pin: _Pin | None = None

    def __init__(
        self,
        backbone: str = "vgg19",
        block: int | None = None,
        pool: int | tuple[int, int] = 8,
        *,
        grid: int | tuple[int, int] | None = None,
        depths: int | None = None,
        weights: str | os.PathLike[str] | None = None,
        revision: str | None = None,
        size: int | tuple[int, int] | None = None,
        white: float | None = None,
        device: str | None = None,
        batch_size: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.backbone = backbone
        self.block = block
        self.pool = pool
        self.grid = grid
        self.depths = depths
        self.weights = weights
        self.revision = revision
        self.size = size
        self.white = white
        self.device = device
        self.batch_size = batch_size
        self.n_threads = n_threads

    def fit(self, X: ImagesLike, y: object = None) -> Self:
        """Load the network, so that missing weights are reported before any long work.

        The file or hub commit that is found stays in use, whatever later becomes of the working
        folder or the hub, until `backbone`, `weights` or `revision` is changed.
        """
        self._pin = None
        self._pin = _Pin(self._request(), self.identify())
        return self

    def transform(self, X: ImagesLike) -> Images:
        """Return maps (n, channels, rows, columns), a list if sizes differ, or embeddings."""
        network = self._network()
        images = check_images(X, n_threads=self.n_threads)
        if len(images) == 0:
            raise ValueError("there are no images: the array is empty")
        if self.depths and isinstance(images, list):
            return np.concatenate([self._run(network, image[None]) for image in images])
        return map_stacks(lambda stack: self._run(network, stack), images)

    def identify(self) -> Identity:
        """Return the digest of the weights, and the file or hub commit that they come from."""
        return self._network().identity

    def matches_format_1(self, digest: str) -> bool:
        """Return whether a model file of format 1 that holds this digest used these weights."""
        network = self._network()  # It says what to install if torch is missing.
        from sparsight.backbones.format_1 import matches_format_1

        return matches_format_1(network, digest)

    def _request(self) -> tuple[object, ...]:
        return self.backbone, self.weights, self.revision

    def _network(self) -> "Network":
        try:
            from sparsight.backbones.loading import load_network
        except ImportError as error:
            raise ImportError(
                f"deep features need torch and timm ({error}); install the extra sparsight[deep], "
                'in the source folder, with: pip install ".[deep]"'
            ) from error

        self._check_options()
        weights, revision = self.weights, self.revision
        if self._pin is not None and self._pin.request == self._request():
            weights, revision = self._pin.identity.file, self._pin.identity.revision
        return load_network(
            self.backbone,
            block=self.block,
            depths=self.depths,
            weights=weights,
            revision=revision,
            size=None if self.size is None else check_size(self.size),
            device=self.device,
        )

    def _check_options(self) -> None:
        if not isinstance(self.backbone, str):
            raise ValueError(f"backbone must be a name, got {self.backbone!r}")
        if not isinstance(self.revision, str | None):
            raise ValueError(f"revision must be None or a hub commit, got {self.revision!r}")
        if self.block is not None and self.depths is not None:
            raise ValueError("give block or depths, not both")
        for name in ("block", "depths", "batch_size"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, numbers.Integral) and int(count) >= 1):
                raise ValueError(f"{name} must be None or a positive integer, got {count!r}")
        white = self.white
        if white is not None and not (isinstance(white, numbers.Real) and 0 < white < np.inf):
            raise ValueError(f"white must be None or a positive number, got {white!r}")

    def _run(self, network: "Network", stack: np.ndarray) -> np.ndarray:
        if has_bands(stack) and not self.depths:
            bands = merge_bands(stack, _MOST_BANDS)
            triples = np.resize(np.arange(bands.shape[3]), (-(-bands.shape[3] // 3), 3))
            return np.concatenate([self._run(network, bands[..., own]) for own in triples], axis=1)
        height, width = network.size or stack.shape[1:3]
        n_threads = thread_count(self.n_threads)
        cells = partial(cell_edges, pool=self.pool, grid=self.grid)
        step = self.batch_size or network.batch_size(height * width, n_threads)
        start = 0
        while start < len(stack):
            batch = stack[start : start + step]
            try:
                part = network.run(self._pixels(batch, height, width), cells, n_threads)
            except MemoryError:
                if len(batch) == 1:
                    raise
                step = len(batch) // 2
                continue
            if isinstance(part, dict):
                part = as_records(part)
            if start == 0:
                dtype = part.dtype if self.depths else float_type(stack)
                features = empty((len(stack), *part.shape[1:]), dtype)
            features[start : start + len(batch)] = part
            start += len(batch)
        return features

    def _pixels(self, batch: np.ndarray, height: int, width: int) -> np.ndarray:
        """Images as a network takes them: float32 (n, height, width, 1 or 3), with white at 1."""
        pixels = (batch.T / self._white_levels(batch)).T.astype(np.float32, order="C")
        if has_bands(pixels):
            pixels = false_colour(pixels)
        if pixels.shape[1:3] != (height, width):
            pixels = Resample((height, width), n_threads=1).transform(pixels)
        return pixels.reshape(len(batch), height, width, -1)

    def _white_levels(self, batch: np.ndarray) -> np.ndarray | float:
        if self.white is not None or batch.dtype == np.uint8:
            return self.white or 255
        levels = np.abs(batch).reshape(len(batch), -1).max(axis=1)
        for full in _FULL_SCALES:
            # Resampling may leave white a rounding error above the full scale.
            levels[(levels > _DIMMEST_PEAK * full) & (levels < 1.001 * full)] = full
        return np.where(levels > 0, levels, 1)

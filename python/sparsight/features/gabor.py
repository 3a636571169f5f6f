"""The Gabor bank."""

import math
import numbers
from typing import Any, Literal

import numpy as np

from sparsight import _native
from sparsight._memory import require_memory
from sparsight.features._bands import has_bands, merge_bands
from sparsight.features._cells import cell_edges
from sparsight.features._images import (
    Images,
    ImagesLike,
    ImageTransformer,
    check_images,
    map_stacks,
)
from sparsight.features.intensity import to_grey

_ADVICE = "pool the magnitudes, or pass fewer images at a time"


class Gabor(ImageTransformer):
    """Responses to Gabor filters of several scales and orientations.

    With z = (column, row), the filter of scale v and orientation u is::

        psi(z) = |k|^2 / sigma^2 * exp(-|k|^2 |z|^2 / (2 sigma^2)) * (exp(i k.z) - c)
        k = max_frequency / spacing^v * (cos(pi u / orientations), sin(pi u / orientations))

    where c, which is exp(-sigma^2 / 2), makes it sum to zero. It is not cut to a window, and the
    image is mirrored at its borders (``numpy.pad``'s "symmetric"). Colour becomes luminance.
    Other bands, or the means of 16 runs of them, each get their own maps, one band after another.

    Parameters
    ----------
    scales, orientations
        The result has ``scales * orientations`` maps; filter (v, u) is ``v * orientations + u``.
    pool
        Magnitudes are averaged over cells of this many pixels, one side or (height, width). Cells
        at the bottom and right may be smaller. 1 keeps every pixel.
    grid
        (rows, columns) of nearly equal cells, in place of `pool`. Images of any size then give
        maps of one shape.
    output
        "complex" gives the responses themselves at every pixel, with no pooling.
    max_frequency
        Of the finest scale, in radians a pixel.
    spacing
        The ratio of one scale's frequency to the next.
    sigma
        The envelope's standard deviation, in radians of the carrier.
    """

    def __init__(
        self,
        scales: int = 5,
        orientations: int = 8,
        pool: int | tuple[int, int] = 8,
        *,
        grid: int | tuple[int, int] | None = None,
        output: Literal["magnitude", "complex"] = "magnitude",
        max_frequency: float = math.pi / 2,
        spacing: float = math.sqrt(2),
        sigma: float = 2 * math.pi,
        n_threads: int | None = None,
    ) -> None:
        self.scales = scales
        self.orientations = orientations
        self.pool = pool
        self.grid = grid
        self.output = output
        self.max_frequency = max_frequency
        self.spacing = spacing
        self.sigma = sigma
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> Images:
        """Return maps of shape (n, filters, rows, columns), or a list if their sizes differ."""
        if self.output not in ("magnitude", "complex"):
            raise ValueError(f"output must be 'magnitude' or 'complex', got {self.output!r}")
        bank = self._bank()
        n_threads = _native.thread_count(self.n_threads)

        def filter_stack(stack: np.ndarray) -> np.ndarray:
            if has_bands(stack):
                bands = np.moveaxis(merge_bands(stack), 3, 1)
                maps = filter_stack(np.ascontiguousarray(bands).reshape(-1, *bands.shape[2:]))
                return maps.reshape(len(stack), -1, *maps.shape[2:])
            grey = to_grey(stack)
            count, height, width = grey.shape
            flat = grey.reshape(count, height * width)
            shape = (count, self.scales * self.orientations)
            cell_bytes = math.prod(shape) * grey.itemsize
            work = f"{shape[1]:,} Gabor maps of each of {count:,} images"
            if self.output == "complex":
                require_memory(2 * cell_bytes * height * width, work, _ADVICE)
                maps = _native.core.gabor_responses(bank, flat, width, n_threads)
                return maps.reshape(*shape, height, width)
            rows, columns = cell_edges(height, width, self.pool, self.grid)
            require_memory(cell_bytes * (len(rows) - 1) * (len(columns) - 1), work, _ADVICE)
            maps = _native.core.gabor_magnitudes(bank, flat, width, rows, columns, n_threads)
            return maps.reshape(*shape, len(rows) - 1, len(columns) - 1)

        return map_stacks(filter_stack, check_images(X, n_threads=n_threads))

    def _bank(self) -> Any:
        counts = {"scales": self.scales, "orientations": self.orientations}
        constants = {name: getattr(self, name) for name in ("max_frequency", "spacing", "sigma")}
        for name, count in counts.items():
            if not isinstance(count, numbers.Integral) or abs(count) >= 2**31:
                raise ValueError(f"{name} must be a small whole number, got {count!r}")
        for name, constant in constants.items():
            if not isinstance(constant, numbers.Real):
                raise ValueError(f"{name} must be a number, got {constant!r}")
        return _native.core.GaborBank(*counts.values(), *constants.values())

"""What was found in a scene."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsight.scenes.boxes import centres_of


@dataclass(frozen=True, eq=False)
class Detections:
    """The result of `Recognizer.detect`, with the highest score first.

    Attributes
    ----------
    boxes : ndarray of shape (n, 4)
        xmin, ymin, xmax and ymax in whole pixels, so that ``scene[ymin:ymax, xmin:xmax]`` is one.
    labels : ndarray of shape (n,)
        A class, or the model's `unknown`.
    scores : ndarray of shape (n,)
        From 0 to 1: how plainly each is a target and not clutter, whatever its class.
    chips : list of ndarray
        What the model was shown of each. `Recognizer.explain` takes one.
    transform : affine.Affine or None
        From (column, row) to map coordinates, for a georeferenced scene.
    crs : rasterio.crs.CRS or None
    """

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    chips: list[np.ndarray] = field(repr=False)
    transform: Any = field(default=None, repr=False)
    crs: Any = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.boxes)

    def at(self, x: float, y: float) -> int:
        """The position of the detection at a pixel: of several, the one whose middle is nearest."""
        inside = np.all((self.boxes[:, :2] <= (x, y)) & (self.boxes[:, 2:] >= (x, y)), axis=1)
        if not inside.any():
            raise ValueError(f"nothing was found at x={x:g}, y={y:g}")
        distances = np.linalg.norm(centres_of(self.boxes) - (x, y), axis=1)
        return int(np.where(inside, distances, np.inf).argmin())

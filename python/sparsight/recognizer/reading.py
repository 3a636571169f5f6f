"""How much of their files a `Recognizer` needs, before it has been fitted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from sparsight.datasets import Entry
from sparsight.features._images import Images, check_images
from sparsight.io.batches import stream_images
from sparsight.io.images import is_source, read_image
from sparsight.io.reduction import PHOTOGRAPH_SIDE, affordable_side
from sparsight.model.form import GLANCE, are_chips
from sparsight.recipes import Stages
from sparsight.recipes.named.blend import NETWORK_SIDE
from sparsight.recognizer.fitting import build_stages

_TRIALS = 3


def reading_options(parameters: Mapping[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    """The keywords of `Dataset.read` that suit a `Recognizer` with these parameters.

    It picks its bands itself, from all that are stored.
    """
    files = [entry.path for entry in entries if entry.content is None]
    return {"bands": "all", "side": side_for(parameters, build_stages(parameters), files)}


def side_for(parameters: Mapping[str, Any], stages: Stages | None, sources: Any) -> int | None:
    """What photographs may be reduced to. Stages that are yet to be chosen may be for radar."""
    listed = sources if isinstance(sources, list | tuple | np.ndarray) else ()
    side = affordable_side(len(listed) if len(listed) and is_source(listed[0]) else 0)
    if stages is not None:
        return stages.side and max(side, stages.side)
    side = max(side, NETWORK_SIDE) if parameters["deep"] else side
    # A stream may not be there to read again.
    files = [own for own in _spread(listed, GLANCE) if is_source(own) and not hasattr(own, "read")]
    return None if _show_speckle(files, side, parameters["n_threads"]) else side


def reduction_of(
    files: Sequence[Any], images: Images, side: int | None
) -> tuple[int | None, float]:
    """The side to which the images were reduced, here or by the caller, and the usual factor."""
    factors = []
    for file, image in zip(_spread(files, _TRIALS), _spread(images, _TRIALS), strict=True):
        own, full_size = min(image.shape[:2]), None
        if side and isinstance(file, str | PathLike) and PHOTOGRAPH_SIDE // 2 <= own <= side:
            (read,) = stream_images([file], "all", own, 1)
            full_size = read.full_size
        side = own if full_size else side
        factors.append(min(full_size) / own if full_size else 1)
    return side, float(np.median(factors))


def _show_speckle(files: list[Any], side: int, n_threads: int | None) -> bool:
    """Reduced or, since reduction smooths speckle away, as they are."""
    reads = [r for r in stream_images(files, "all", side, n_threads) if hasattr(r.outcome, "ndim")]
    grey = [read.source for read in reads if read.full_size and np.ndim(read.outcome) == 2]  # type: ignore[arg-type]
    with suppress(ValueError):  # The fit says what is wrong with the images.
        for images in ([read.outcome for read in reads], map(read_image, _spread(grey, _TRIALS))):
            if (listed := list(images)) and are_chips(check_images(listed)):
                return True
    return False


def _spread(items: Any, count: int) -> list[Any]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(len(items), count), dtype=int)]

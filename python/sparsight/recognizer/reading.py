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
from sparsight.model.form import GLANCE, are_chips
from sparsight.recipes.stages import PHOTOGRAPH_SIDE, Stages
from sparsight.recognizer.fitting import build_stages

_FULL_SIZE_TRIALS, _REDUCTION_TRIALS = 3, 5


def reading_options(parameters: Mapping[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    """The keywords of `Dataset.read` that suit a `Recognizer` with these parameters.

    It picks its bands itself, from all that are stored.
    """
    files = [entry.path for entry in entries if entry.content is None]
    side = side_for(build_stages(parameters), files, parameters["n_threads"])
    return {"bands": "all", "side": side}


def usual_reduction(files: Sequence[Any], images: Images, side: int | None) -> float:
    """By what factor the images are smaller than their files, judging by a few."""
    if side is None:
        return 1
    factors = []
    for i in np.linspace(0, len(images) - 1, _REDUCTION_TRIALS, dtype=int):
        may_be_reduced = min(images[i].shape[:2]) == side and isinstance(files[i], str | PathLike)
        reads = list(stream_images([files[i]], "all", side, 1)) if may_be_reduced else []
        factors.append(min(reads[0].full_size) / side if reads and reads[0].full_size else 1)
    return float(np.median(factors))


def side_for(stages: Stages | None, sources: Any, n_threads: int | None) -> int | None:
    """What photographs may be reduced to. Stages that are yet to be chosen may be for radar."""
    if stages is not None:
        return stages.side
    if not isinstance(sources, list | tuple | np.ndarray) or len(sources) == 0:
        return None
    places = np.linspace(0, len(sources) - 1, min(len(sources), GLANCE)).astype(int)
    # A stream may not be there to read again.
    some: list[Any] = [
        sources[i] for i in places if is_source(sources[i]) and not hasattr(sources[i], "read")
    ]
    reads = stream_images(some, "all", PHOTOGRAPH_SIDE, n_threads)
    sound = [read for read in reads if isinstance(read.outcome, np.ndarray)]
    # Reduction smooths speckle away.
    grey = [read.source for read in sound if read.full_size and np.ndim(read.outcome) == 2]  # type: ignore[arg-type]
    with suppress(ValueError):  # The fit says what is wrong with the images.
        for images in ([read.outcome for read in sound], map(read_image, grey[:_FULL_SIZE_TRIALS])):
            if (listed := list(images)) and are_chips(check_images(listed)):
                return None
    return PHOTOGRAPH_SIDE

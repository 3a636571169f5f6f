"""Reading images that need no labels."""

from pathlib import Path

import numpy as np

from sparsight.datasets.dataset import Dataset, Entry
from sparsight.datasets.queries import find_queries
from sparsight.io.images import PathLike


def load_unlabelled(
    path: PathLike, beside: Dataset, *, skip_broken: bool = False, limit: int | None = None
) -> np.ndarray | list[np.ndarray]:
    """Every image of a folder, a manifest or an array file, for a model that learns `beside`.

    Of more than `limit`, a seeded sample is read.
    """
    queries = list(find_queries(path, beside.sample_shape))
    chosen = (
        queries[i] for i in np.sort(np.random.default_rng(0).permutation(len(queries))[:limit])
    )
    pairs = (query if isinstance(query, tuple) else (query, None) for query in chosen)
    entries = [Entry(Path(name), "", {}, content) for name, content in pairs]
    return Dataset.read(entries, bands="all", side=beside.side, skip_broken=skip_broken).images

"""Reading images that need no labels."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsight.datasets.arrays import Shape
from sparsight.datasets.dataset import Dataset, Entry
from sparsight.datasets.queries import find_queries
from sparsight.io.images import PathLike


def load_unlabelled(
    path: PathLike, like: Shape = (), *, skip_broken: bool = False, limit: int | None = None
) -> np.ndarray | list[np.ndarray]:
    """Every image of a folder, a manifest or an array file. For `like`, see `find_queries`.

    Of more than `limit`, a seeded sample is read.
    """
    entries = []
    for query in find_queries(path, like):
        name, content = query if isinstance(query, tuple) else (query, None)
        sample: Any = ValueError(str(content)) if isinstance(content, Exception) else content
        entries.append(Entry(Path(name), "", {}, sample))
    entries = [
        entries[i] for i in np.sort(np.random.default_rng(0).permutation(len(entries))[:limit])
    ]
    return Dataset.read(entries, skip_broken=skip_broken).images

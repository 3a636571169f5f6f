"""Blocks of features in one array: a NumPy record for each image, a field for each block."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparsight.features._images import empty


def as_records(blocks: Mapping[str, np.ndarray]) -> np.ndarray:
    """Arrays of one length as the fields of one array."""
    fields = [(name, block.dtype, block.shape[1:]) for name, block in blocks.items()]
    records = empty((len(next(iter(blocks.values()))),), np.dtype(fields))
    for name, block in blocks.items():
        records[name] = block
    return records


def as_blocks(records: Any) -> dict[str, np.ndarray]:
    """The reverse of `as_records`, without a copy."""
    if not (isinstance(records, np.ndarray) and records.dtype.names and records.ndim == 1):
        raise ValueError("expected a record array of named blocks, such as FeatureBlocks gives")
    return {name: records[name] for name in records.dtype.names}

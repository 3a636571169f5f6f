"""The variables of a MATLAB file, through SciPy or, for v7.3, h5py."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from sparsight._memory import require_memory
from sparsight.io.bands import magnitudes

_PLAIN_CLASSES = ("double", "single", "int", "uint", "logical", "char", "cell", "struct")


def read_matlab(file: BinaryIO) -> dict[str, Any]:
    """Each value is a dense or sparse array, a list of arrays, or the reason why it was not read.

    The fields of structs have dotted names.
    """
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] < 2:
        with warnings.catch_warnings(action="ignore", category=matlab.MatReadWarning):
            return dict(_flatten(matlab.loadmat(file, simplify_cells=True), ""))
    try:
        import h5py
    except ModuleNotFoundError:
        raise ImportError("to read MATLAB v7.3 files, run: pip install h5py") from None
    with h5py.File(file) as root:
        return dict(_flatten(_from_hdf5(root), ""))


class _Object(str):
    """The class of a value that only MATLAB can read."""


def _from_hdf5(item: Any) -> Any:
    """As `loadmat` would give it. HDF5 holds each array with its axes reversed."""
    from h5py import Group, HardLink
    from scipy.sparse import csc_array

    kind = item.attrs.get("MATLAB_class", "double")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_object_decode" in item.attrs or not kind.startswith(_PLAIN_CLASSES):
        return _Object(kind)
    if isinstance(item, Group):
        # Other links may lead to other files.
        names = [n for n in item if isinstance(item.get(n, getlink=True), HardLink) and n[0] != "#"]
        if "MATLAB_sparse" not in item.attrs:
            return {name: _from_hdf5(item[name]) for name in names}
        data, rows, starts = (item[n][()] if n in names else () for n in ("data", "ir", "jc"))
        shape = int(item.attrs["MATLAB_sparse"]), len(starts) - 1
        matrix = csc_array((magnitudes(np.asarray(data)), rows, starts), shape)
        matrix.check_format()
        return matrix
    if "MATLAB_empty" in item.attrs:
        return np.empty(0)
    require_memory(item.nbytes, f"reading {item.name[1:]}")
    values = np.asarray(item[()]).T
    if values.dtype == object:
        cells = [_from_hdf5(item.file[reference]) for reference in values.ravel("F")]
        return cells[0] if len(cells) == 1 else cells
    if kind == "char":
        return np.squeeze(["".join(map(chr, row)) for row in np.atleast_2d(values).tolist()])
    return magnitudes(values).squeeze()


def _flatten(struct: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    from scipy.io.matlab import MatlabOpaque
    from scipy.sparse import issparse

    for name, value in struct.items():
        if name.startswith("__"):
            continue
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, _Object | MatlabOpaque):
            kind = value if isinstance(value, str) else "object"
            yield prefix + name, f"a MATLAB {kind}, which cannot be read; save it with cellstr()"
        elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            yield prefix + name, _from_cells(list(value if isinstance(value, list) else value.flat))
        else:
            yield prefix + name, value if issparse(value) else np.asarray(value)


def _from_cells(cells: list[Any]) -> Any:
    if all(isinstance(cell, np.ndarray) and cell.size > 1 for cell in cells):
        return cells
    if any(isinstance(cell, Mapping | list | _Object) or np.size(cell) > 1 for cell in cells):
        return "cells of mixed kinds"
    values = [np.asarray(cell).item() if np.size(cell) else None for cell in cells]
    blank = "" if any(isinstance(value, str) for value in values) else np.nan
    return np.array([blank if value is None else value for value in values])

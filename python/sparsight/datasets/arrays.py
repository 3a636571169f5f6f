"""The samples of NumPy and MATLAB files: images, or feature vectors."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sparsight._memory import require_memory
from sparsight._text import reason
from sparsight.datasets.array_files import Variable, is_array_file, read_variables
from sparsight.datasets.dataset import Entry, warn_left_out
from sparsight.datasets.layout import Layout, option
from sparsight.datasets.names import SPLITS, composed, read_split
from sparsight.datasets.variables import (
    Part,
    as_labels,
    find_parts,
    is_vector,
    role_of,
    sample_axes,
)
from sparsight.io.bands import are_bands_first, magnitudes
from sparsight.io.images import read_variable
from sparsight.io.missing import fill_missing, find_missing

Shape = tuple[int, ...]
Sample = tuple[Path, np.ndarray | ValueError]

_SAMPLE_NAME = re.compile(r"(.+\.(?:mat|npy|npz))(:[^/]+)?\[\d+\]", re.IGNORECASE)
_CHANNELS = (1, 3, 4)
_TRIAL_FILES = 5


def label_arrays(files: list[Path], layout: Layout) -> list[Entry]:
    """The labelled samples of files that hold one data set between them."""
    entries = []
    parts = find_parts(files, layout, labelled=True)
    for part, samples in zip(parts, _samples(parts, layout, ()), strict=True):
        labels = (part.labels and as_labels(part.labels)) or []
        columns = _metadata(part, len(labels))
        for i, label in enumerate(labels):
            metadata = {key: values[i] for key, values in columns.items() if values[i] != ""}
            path, sample = _checked(_name(part, i), samples[i])
            entries.append(Entry(path, composed(label), metadata, sample))
    warn_left_out([entry.path for entry in entries if not entry.label], "sample(s) with no label")
    return [entry for entry in entries if entry.label]


def read_samples(path: Path, like: Shape, layout: Layout) -> Iterator[Sample]:
    """Each sample of an array file, which needs no labels, or one such as ``faces.mat[12]``.

    `like` is the shape of the samples that a model learnt from: it tells rows from columns, and
    vectors of its size are viewed as images.
    """
    file = array_file_of(path) or path
    parts = find_parts([file], layout, labelled=False)
    if len(parts) == 1 and _is_one_sample(parts[0], layout, like):
        variable = parts[0].samples
        if file != path:
            raise ValueError(f"there is no sample {path}: {file} holds only one, so pass that")
        yield _checked(file, _as_samples(variable.value[None], variable, layout, like[:2])[0])
        return
    stacks = _samples(parts, layout, like[:2])
    if len(like) != 1 and stacks[0][0].ndim == 1:
        raise ValueError(
            f"the model takes images, but {file} holds vectors; if they are pixels, pass their "
            + option("shape", "HxW")
        )
    named = (
        (_name(part, index), sample)
        for part, stack in zip(parts, stacks, strict=True)
        for index, sample in enumerate(stack)
    )
    if file == path:
        yield from starmap(_checked, named)
    elif pair := next((pair for pair in named if pair[0] == path), None):
        yield _checked(*pair)
    else:
        first, last = _name(parts[0], 0), _name(parts[-1], len(stacks[-1]) - 1)
        raise ValueError(f"there is no sample {path}; they run from {first.name} to {last.name}")


def with_vectors(entries: list[Entry]) -> list[Entry]:
    """The entries, already read if each is a .npy file that holds one feature vector."""

    def read(entry: Entry) -> np.ndarray | ValueError:
        try:
            (variable,) = read_variables(entry.path)
        except (ValueError, OSError) as error:
            return ValueError(reason(error))
        if not is_vector(variable):
            return ValueError(f"{entry.path} holds {variable}, not one feature vector")
        return _checked(entry.path, _as_samples(variable.value[None], variable, Layout(), ())[0])[1]

    files = (entry for entry in entries if entry.content is None)
    if any(entry.path.suffix.lower() != ".npy" for entry in files):
        return entries
    tried = (
        read(entry)
        for entry in entries[:: len(entries) // _TRIAL_FILES + 1]
        if entry.content is None
    )
    if not any(isinstance(content, np.ndarray) for content in tried):
        return entries
    return [replace(entry, content=entry.content or read(entry)) for entry in entries]


def with_variable(path: Path, name: str | None) -> np.ndarray | Exception | None:
    """The image of that name if the file is MATLAB's. Any other file is left to be decoded."""
    if name is None or path.suffix.lower() != ".mat":
        return None
    try:
        return read_variable(path, name)
    except (ValueError, OSError) as error:
        return error


def array_file_of(path: Path) -> Path | None:
    """The array file that a path names, or names one sample of."""
    match = _SAMPLE_NAME.fullmatch(path.name)
    file = path.with_name(match[1]) if match and not path.exists() else path
    return file if is_array_file(file) else None


def _name(part: Part, index: int) -> Path:
    file, key = part.samples.file, part.samples.key
    return file.with_name(
        f"{file.name}:{key}[{index}]" if part.split and key else f"{file.name}[{index}]"
    )


def _checked(name: Path, sample: np.ndarray) -> Sample:
    """In an image, NaN is no-data."""
    if (missing := find_missing(sample)) is None:
        return name, sample
    if sample.ndim == 1 or missing.all():
        return name, ValueError(f"{name} holds NaN or infinity")
    return name, fill_missing(sample)


def _is_one_sample(part: Part, layout: Layout, like: Shape) -> bool:
    """Whether an array is a single vector or image, rather than a stack of them."""
    value = part.samples.value
    if not isinstance(value, np.ndarray):
        return False
    if value.ndim == 1:
        return True
    if part.labels or layout.sample_axis is not None or len(like) == 1:
        return False
    if len(like) == 3:  # The model takes bands.
        return value.ndim == 3 or _is_one_sample(part, layout, like[:2])
    if value.ndim > 2:
        # MATLAB stacks images along the last axis, so three of them look like one in colour.
        if part.samples.from_matlab and value.shape[2:] in ((3,), (4,)):
            raise ValueError(
                f"{part.samples.file} could hold one colour image or {value.shape[2]} grey ones; "
                f"pass {option('sample_axis', '-1')}, or save the colour image as a picture"
            )
        return value.ndim == 3 and value.shape[2] in _CHANNELS and value.shape[1:] != like
    if like and not layout.shape and value.shape == (math.prod(like),) * 2:
        raise ValueError(
            f"{part.samples.file} could be one image or a table of flattened ones; pass the "
            f"table's {option('sample_axis', '0 or -1')}, or the image's folder"
        )
    return not layout.shape and _lengths(like).isdisjoint(value.shape)


def _lengths(shape: Shape) -> set[int]:
    """How many values a sample of this shape may have: an image may be grey or colour."""
    return {math.prod(shape), 3 * math.prod(shape)} if len(shape) == 2 else set(shape)


def _metadata(part: Part, count: int) -> dict[str, list[Any]]:
    """The other variables that have a value for each sample."""
    columns: dict[str, list[Any]] = {"split": [part.split] * count} if part.split else {}
    for variable in part.others:
        if not isinstance(variable.value, np.ndarray) or variable.value.squeeze().shape != (count,):
            continue
        role, text = role_of(variable), as_labels(variable)
        if role == "split" and text and (variable.name == "split" or SPLITS.keys() & text):
            where = f"{variable.name} in {variable.file}"
            columns["split"] = [split and read_split(split, where) for split in text]
        elif role == "group" and text:
            columns["group"] = text
        else:
            columns.setdefault(variable.name, variable.value.ravel().tolist())
    return columns


def _samples(parts: list[Part], layout: Layout, like: Shape) -> list[Any]:
    """Each part's samples along the first axis."""
    options = [_axes(part, layout, like) for part in parts]
    # A square array lies as the others do.
    settled = {axes[0] for axes in options if len(axes) == 1}
    stacks = []
    for part, axes in zip(parts, options, strict=True):
        variable = part.samples
        if len(axes) > 1:
            axes = list(settled) if len(settled) == 1 else axes if variable.from_matlab else [0]
        if len(axes) > 1:
            raise ValueError(
                f"the samples of {variable} in {variable.file} could lie along its first axis or "
                f"its last; pass {option('sample_axis', '0 or -1')}"
            )
        stacks.append(_arranged(variable, axes[0], layout, like))
    if len({stack[0].shape if stack[0].ndim == 1 else None for stack in stacks}) > 1:
        listed = ", ".join(str(part.samples) for part in parts)
        raise ValueError(f"the samples in {parts[0].samples.file} differ in length: {listed}")
    return stacks


def _axes(part: Part, layout: Layout, like: Shape) -> list[int]:
    variable = part.samples
    count = len(as_labels(part.labels) or ()) if part.labels else None
    axes = sample_axes(variable, count)
    if isinstance(variable.value, list):
        return axes
    if layout.sample_axis is not None:
        if (axis := -abs(layout.sample_axis)) not in axes:
            raise ValueError(
                f"{variable} in {variable.file} has {count:,} labels, so its samples do not lie "
                f"along axis {layout.sample_axis}"
            )
        return [axis]
    whole = variable.value.shape
    shapes = {axis: whole[1:] if axis == 0 else whole[:-1] for axis in axes}
    usual = [axis for axis in axes if not set(shapes[axis][::2]).isdisjoint(_CHANNELS)]
    axes = usual if usual and len(whole) > 3 else axes
    lengths = _lengths(layout.shape or like)
    return [axis for axis in axes if math.prod(shapes[axis]) in lengths] or axes


def _arranged(variable: Variable, axis: int, layout: Layout, like: Shape) -> Any:
    if isinstance(variable.value, list):
        stacks = (cell[None] for cell in variable.value)
        return [_as_samples(stack, variable, layout, like)[0] for stack in stacks]
    array = variable.value
    if issparse(array):
        require_memory(math.prod(array.shape) * array.dtype.itemsize, f"making {variable} dense")
        array = array.toarray()
    return _as_samples(np.moveaxis(array, axis, 0), variable, layout, like)


def _as_samples(stack: np.ndarray, variable: Variable, layout: Layout, like: Shape) -> np.ndarray:
    """Real vectors (n, d), or images (n, h, w) or (n, h, w, bands)."""
    stack = magnitudes(stack)
    if stack.dtype.kind == "b":
        stack = stack.astype(np.uint8)
    image = layout.shape or (like if len(like) == 2 else None)
    if stack.ndim == 2 and image:
        channels, rest = divmod(stack.shape[1], math.prod(image))
        if channels not in (1, 3) or rest:
            way_out = "" if layout.shape else f"; pass their {option('shape', 'HxW')}"
            raise ValueError(
                f"the samples of {variable} in {variable.file} have {stack.shape[1]:,} values, "
                f"which do not make an image of {image[0]}x{image[1]}{way_out}"
            )
        stack = stack.reshape(
            len(stack), *image, channels, order="F" if variable.from_matlab else "C"
        )
    if stack.ndim > 3:
        if (axis := _channel_axis(stack.shape[1:])) is None:
            raise ValueError(
                f"the samples of {variable} in {variable.file} are neither vectors nor images"
            )
        stack = np.moveaxis(stack, axis + 1, -1)
        if stack.shape[-1] == 4 and (stack[..., 3] == stack.max()).all():  # opaque
            stack = stack[..., :3]
        if stack.shape[-1] == 1 or (stack.shape[-1] == 3 and (stack[..., :1] == stack).all()):
            stack = stack[..., 0]
    return np.ascontiguousarray(stack, stack.dtype.newbyteorder("="))


def _channel_axis(shape: Shape) -> int | None:
    """Channels come last, or first as PyTorch has them."""
    if len(shape) != 3:
        return None
    usual = (axis for axis in (2, 0) if shape[axis] in _CHANNELS)
    return next(usual, 0 if are_bands_first(shape) else 2)

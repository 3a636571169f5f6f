"""Telling which variables hold the samples and which their labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import issparse

from sparsight.datasets.array_files import Variable, is_array_file, read_variables
from sparsight.datasets.layout import Layout, option
from sparsight.datasets.names import GROUP_NAMES, SPLIT_NAMES, SPLITS, words

_SHORT_SPLITS = {"tr": "train", "trn": "train", "te": "test", "tt": "test", "tst": "test"}
_SPLITS = SPLITS | _SHORT_SPLITS
_SAMPLE_WORDS = r"x|fea|feats?|features?|images?|imgs?|data?|samples|faces|chips|embeddings"
_LABEL_WORDS = r"y|labels?|lbls?|ls|gnd|gt|targets?|class|classes|truth"
# Written together, as in Xtr or trainlabels.
_JOINED = re.compile(
    rf"({'|'.join(_SPLITS)})({_SAMPLE_WORDS}|{_LABEL_WORDS}|set)"
    rf"|({_SAMPLE_WORDS}|{_LABEL_WORDS})({'|'.join(_SPLITS)})"
)


@dataclass(frozen=True)
class Part:
    """The variables of one split."""

    split: str | None
    samples: Variable
    labels: Variable | None
    others: list[Variable]


def find_parts(files: list[Path], layout: Layout, *, labelled: bool) -> list[Part]:
    """Read the files, and pair samples with labels. These may be missing unless `labelled`."""
    variables = [variable for file in files for variable in read_variables(file)]
    source = files[0] if len(files) == 1 else files[0].parent
    label_file = _label_file(files[0], variables, layout) if labelled else None
    given = read_variables(label_file) if label_file else []
    inventory = ", ".join(map(str, variables + given)) or "nothing"

    def split_of(variable: Variable) -> str | None:
        place = variable.file.relative_to(files[0].parent.parent) if len(files) > 1 else Path()
        return _split_of(variable.key) or _split_of(place.stem) or _split_of(place.parent.name)

    def refuse(what: str, way_out: str) -> ValueError:
        return ValueError(f"cannot tell {what} in {source}, which holds {inventory}; {way_out}")

    candidates = [v for v in variables if _holds_samples(v)]
    # A file may be called target_7.npy, and papers on sparse coding call the samples Y.
    if len(variables) > 1:
        candidates = [v for v in candidates if not _says_labels(v.name) or as_labels(v) is None]
    if not labelled and not candidates and len(variables) == 1 and is_vector(variables[0]):
        return [Part(None, variables[0], None, [])]
    if layout.images_from is not None:
        candidates = [v for v in variables if _is_called(v, layout.images_from)]
        if not candidates or not all(map(_holds_samples, candidates)):
            raise ValueError(
                f"{source} has no samples {layout.images_from!r}; it holds {inventory}"
            )
    # Whole sets are often saved beside their parts.
    splits = [
        split for split in dict.fromkeys(SPLITS.values()) if split in map(split_of, candidates)
    ]
    parts = []
    for split in splits if len(splits) > 1 or None not in map(split_of, candidates) else [None]:
        own = [v for v in candidates if split_of(v) == split]
        own = _narrow(own, lambda v: as_labels(v) is None, lambda v: _says(_SAMPLE_WORDS, v.name))
        if len(own) > 1:
            raise refuse("the samples", f"pass {option('images_from', 'VARIABLE')}")
        samples = own[0]
        others = [v for v in variables if v is not samples and split_of(v) == split]
        found = _labels_for(samples, given or others, None if given else layout.labels_from)
        if labelled and len(found) != 1:
            what = f"the labels of {samples}"
            raise refuse(what, f"pass {option('labels_from', 'VARIABLE or FILE')}")
        labels = found[0] if len(found) == 1 else None
        parts.append(Part(split, samples, labels, [v for v in others if v is not labels]))
    if not parts:
        raise ValueError(f"{source} has no array of samples; it holds {inventory}")
    return parts


def as_labels(variable: Variable) -> list[str] | None:
    """Its values as text, which is empty where one is missing; None if they are not classes."""
    value = variable.value
    if issparse(value):
        value = value.toarray() if value.nnz in value.shape or 1 in value.shape else None
    if not isinstance(value, np.ndarray) or value.size == 0:
        return None
    value = value.squeeze()
    if value.ndim == 2 and value.dtype.kind in "biuf":
        value = _from_one_hot(value, first=int(variable.from_matlab))
    if value is None or value.ndim != 1:
        return None
    if value.dtype.kind in "SU":
        # MATLAB pads the rows of a character matrix.
        return [(v.decode() if isinstance(v, bytes) else v).strip() for v in value.tolist()]
    if value.dtype.kind not in "biuf" or np.isinf(value).any() or (value % 1 > 0).any():
        return None
    return ["" if number != number else str(int(number)) for number in value.tolist()]


def sample_axes(variable: Variable, count: int | None = None) -> list[int]:
    """The axes, of the first and the last, along which there could be `count` samples."""
    value = variable.value
    lengths = (
        {0: len(value)} if isinstance(value, list) else {0: value.shape[0], -1: value.shape[-1]}
    )
    return [axis for axis, length in lengths.items() if count in (None, length)]


def role_of(variable: Variable) -> str | None:
    """Whether its name says "split" or "group"."""
    name = "".join(_rest(variable.name.rpartition(".")[2]))
    return "split" if name in SPLIT_NAMES else "group" if name in GROUP_NAMES else None


def holds_a_set(files: list[Path]) -> bool:
    """Whether array files are one data set between them, as X.npy and y.npy are."""
    # Numbered files, such as target_01.npy, are single samples.
    if len(files) > 1 and any(char.isdigit() for char in "".join(_varying(files))):
        return False
    splits = [_split_of(file.stem) or _split_of(file.parent.name) for file in files]
    one_a_split = all(splits) and len(set(splits)) == len(files)
    return len(files) == 1 or one_a_split or any(_says_labels(file.stem) for file in files)


def _varying(files: list[Path]) -> set[str]:
    """The words that only some of the files' names have."""
    names = [set(words(file.stem)) for file in files]
    return set().union(*names) - set.intersection(*names)


def _labels_for(samples: Variable, others: list[Variable], name: object) -> list[Variable]:
    if name is not None:
        others = [v for v in others if _is_called(v, str(name))]
    elif len(others) > 1 or any(map(role_of, others)):
        others = [v for v in others if not role_of(v)]
    labels = {v: text for v in others if (text := as_labels(v)) is not None}
    fitting = [v for v, text in labels.items() if sample_axes(samples, len(text))]
    if named := [v for v in fitting if _says_labels(v.name)]:
        return _narrow(named, lambda v: re.fullmatch(_LABEL_WORDS, "".join(_rest(v.name))))
    # As in np.savez(file, X, y). Among several, any might be an angle or a fold.
    if name is not None:
        return fitting
    return [v for v in fitting if len(others) == 1 and not _counts_rows(labels[v])]


def _counts_rows(labels: list[str]) -> bool:
    """Whether they may be ids."""
    return len(set(labels)) == len(labels) > 2 and all(map(str.isdecimal, labels))


def _label_file(first: Path, variables: list[Variable], layout: Layout) -> Path | None:
    """The file that `labels_from` names, or the labels beside a file with one array."""
    if (name := layout.labels_from) is not None:
        if any(_is_called(variable, str(name)) for variable in variables):
            return None
        return next((file for file in (Path(name), first.parent / name) if file.is_file()), None)
    if len(variables) > 1:
        return None
    own = set(_words(first.stem))
    found = [
        file
        for file in sorted(first.parent.iterdir())
        if (is_array_file(file) or file.suffix.lower() in (".txt", ".csv"))
        and file != first
        and not file.name.startswith(".")
        and _says_labels(file.stem)
        and _split_of(file.stem) == _split_of(first.stem)
        and {word for word in _rest(file.stem) if not re.fullmatch(_LABEL_WORDS, word)} <= own
    ]
    return found[0] if len(found) == 1 else None


def _from_one_hot(matrix: np.ndarray, first: int) -> np.ndarray | None:
    low, high = matrix.min(), matrix.max()
    if high != 1 or low not in (0, -1) or not ((matrix == low) | (matrix == high)).all():
        return None
    axis = next((axis for axis in (1, 0) if ((matrix == high).sum(axis) == 1).all()), None)
    return None if axis is None else matrix.argmax(axis) + first


def _holds_samples(variable: Variable) -> bool:
    value = variable.value
    if isinstance(value, str | list):
        return (
            isinstance(value, list)
            and all(cell.dtype.kind in "biufc" for cell in value)
            and bool(value)
        )
    return value.dtype.kind in "biufc" and value.ndim > 1 and 0 not in value.shape


def is_vector(variable: Variable) -> bool:
    value = variable.value
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "biufc"


def _narrow(variables: list[Variable], *tests: Callable[[Variable], object]) -> list[Variable]:
    """Those that pass each test, unless none would be left."""
    for test in tests:
        if len(variables) > 1:
            variables = list(filter(test, variables)) or variables
    return variables


def _words(name: str) -> list[str]:
    parts = [match.groups() if (match := _JOINED.fullmatch(w)) else [w] for w in words(name)]
    return [word for part in parts for word in part if word]


def _split_of(name: str) -> str | None:
    return next((_SPLITS[word] for word in _words(name) if word in _SPLITS), None)


def _rest(name: str) -> list[str]:
    return [word for word in _words(name) if word not in _SPLITS]


def _says(pattern: str, name: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _words(name.rpartition(".")[2]))


def _says_labels(name: str) -> bool:
    return _says(_LABEL_WORDS, name) and not _says(r"names?|list|map", name)


def _is_called(variable: Variable, name: str) -> bool:
    """One name stands for a variable's forms in every split, as "fea" does for fea_Train."""
    return name == variable.name or (
        _split_of(name) is None and _rest(variable.name) == words(name)
    )

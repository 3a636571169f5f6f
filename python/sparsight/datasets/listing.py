"""Which of one folder's files are images."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

from sparsight.datasets.names import some_of
from sparsight.io.arrays import holds_matlab_image
from sparsight.io.formats import START_BYTES, SUFFIXES, format_of
from sparsight.io.images import decode
from sparsight.protocols import discs, faces

ARRAY_SUFFIXES = (".mat", ".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv")

_STRAYS = frozenset(
    {"__MACOSX", "__pycache__", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
)
# Images that cannot be read. Cameras' raw files would pass for TIFF.
_UNREAD = frozenset(
    f".{name}"
    for name in [
        "arw",
        "cr2",
        "cr3",
        "dcm",
        "dng",
        "exr",
        "fits",
        "jxl",
        "nef",
        "orf",
        "pcx",
        "pef",
        "psd",
        "raf",
        "rw2",
        "tga",
    ]
)
# Plain text may begin as files of these formats do.
_WEAKLY_MARKED = ("PPM", "BMP", "MATLAB", "NITF")
_TRIAL_FILES = 3


def list_folder(path: Path) -> tuple[list[str], list[str]]:
    """The names of the files and of the folders. Pipes and devices are neither."""
    files, folders = [], []
    with os.scandir(path) as listing:
        for item in listing:
            # Office keeps a "~$" file beside each one that is open.
            if item.name.startswith((".", "~$")) or item.name in _STRAYS:
                continue
            if item.is_symlink() and not os.path.exists(item):  # noqa: PTH110 (it may be a loop)
                if not suffix_of(item.name):
                    raise FileNotFoundError(
                        f"{item.path} is a link to {Path(item).readlink()}, which is not there; "
                        "it may stand for a class, so mend it or remove it"
                    )
                files.append(item.name)
            elif item.is_dir():
                folders.append(item.name)
            elif item.is_file():
                files.append(item.name)
    return sorted(files), sorted(folders)


def images_among(path: Path, names: list[str]) -> dict[str, bool]:
    """One name for each image, and whether it is a raw chip.

    A raw chip outranks its picture, and a picture its array file or its camera's raw file.
    """
    suffixes = {name: suffix_of(name) for name in names if not faces.is_stray(name)}
    known = SUFFIXES.union(ARRAY_SUFFIXES, TABLE_SUFFIXES, _UNREAD)
    kinds = {name: _kind_of(path / name) for name, own in suffixes.items() if own not in known}
    chips = {name for name, kind in kinds.items() if kind == "Phoenix"}
    pictures = {name for name, own in suffixes.items() if own in SUFFIXES and own != ".npy"}
    # As a.tif.ovr and a.png.bak are, a file that is named after a picture is about it.
    pictures |= {
        name
        for name, kind in kinds.items()
        if kind and name not in chips and name.rstrip("~").rpartition(".")[0] not in pictures
        and name.rstrip("~") not in pictures
    }  # fmt: skip
    if chips:
        previews = discs.preview_stems(map(Path, chips))
        pictures = {name for name in pictures if _stem(name) not in previews}
    others = [name for name, own in suffixes.items() if own in (".npy", ".mat") or own in _UNREAD]
    stems = set(map(_stem, pictures)) if others else set()
    others = [name for name in others if _stem(name) not in stems]
    if unread := [path / name for name in others if suffixes[name] in _UNREAD]:
        warnings.warn(
            f"left out images in a format that is not read: {some_of(unread)}", stacklevel=2
        )
    matlab = [name for name in others if suffixes[name] == ".mat"]
    if not any(holds_matlab_image(path / name) for name in matlab[:_TRIAL_FILES]):
        matlab = []
    found = chips.union(pictures, matlab, (name for name in others if suffixes[name] == ".npy"))
    return {name: name in chips for name in suffixes if name in found}


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def _stem(name: str) -> str:
    return name.rpartition(".")[0].lower()


def _kind_of(file: Path) -> str | None:
    """The format of a file whose suffix says nothing. One named like a raw chip may be damaged."""
    kind = "Phoenix" if discs.is_raw_name(file.name) else None
    try:
        with file.open("rb") as opened:
            kind = format_of(opened.read(START_BYTES)) or kind
    except OSError:
        return "Phoenix" if file.suffix[1:].isdigit() else None
    if kind not in _WEAKLY_MARKED:
        return kind
    with suppress(ValueError, MemoryError):
        return kind if decode(file) else None
    return None

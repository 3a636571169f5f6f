"""Naming files without saying where on a machine they lie."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePath

PathLike = str | os.PathLike[str]


def absolute(path: PathLike) -> str:
    """Links are not followed: two links to a file may be two samples."""
    return os.path.abspath(path)  # noqa: PTH100


def root_of(source: PathLike) -> str:
    """The root of a data set that is a folder, or a manifest or array file."""
    return absolute(Path(source).parent if Path(source).is_file() else source)


def common_root(paths: Iterable[str], labels: Collection[str] = ()) -> str | None:
    """The folder that holds all these absolute paths, and that is not itself a class's folder.

    None if there are no paths, or they meet only above the user's home or at the top of a disk.
    """
    folders = {path.rpartition(os.sep)[0] + os.sep for path in paths}
    try:
        root = Path(os.path.commonpath(list(folders)))
    except ValueError:  # There are none, or they are on several drives.
        return None
    if root.name in labels:
        root = root.parent
    return None if root == root.parent or root in Path("~").expanduser().parents else str(root)


def is_under(path: str, root: str | None) -> bool:
    return root is not None and path.startswith(root.rstrip(os.sep) + os.sep)


def relative(path: str, *roots: str | None) -> str:
    """An absolute path from the first root that holds it, or else its last folder and its name."""
    for root in roots:
        if root is not None and is_under(path, root):
            return path[len(root) :].lstrip(os.sep).replace(os.sep, "/")
    return "/".join(PurePath(path).parts[1:][-2:])


def relative_names(
    paths: Sequence[str | None], labels: Collection[str], *roots: str | None
) -> tuple[list[str | None], str | None]:
    """Absolute paths from the first root that holds each. The others' own root comes with them."""
    outside = [path for path in paths if path and not any(is_under(path, root) for root in roots)]
    own = common_root(outside, labels)
    return [path and relative(path, *roots, own) for path in paths], own


def last_name(path: PathLike) -> str:
    """The name of a file or folder, also of one that is given as "."."""
    return PurePath(absolute(path)).name

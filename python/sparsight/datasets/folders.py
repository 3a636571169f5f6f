"""Labels from the folders that images are in."""

import os
from collections import defaultdict
from pathlib import Path

from sparsight.datasets.dataset import Entry
from sparsight.datasets.layout import option
from sparsight.datasets.names import SPLITS, class_key, split_in, words
from sparsight.datasets.walk import Folder
from sparsight.protocols import discs

Parts = tuple[str, ...]
SplitAndClass = tuple[str | None, str | None]


def label_by_folders(folders: list[Folder]) -> tuple[list[Entry], list[Path]]:
    """The images that are in a class, and the others."""
    folders = [folder for folder in folders if folder.images]
    entries: list[Entry] = []
    unlabelled: list[Path] = []
    seen: dict[tuple[Path, str | None], tuple[Folder, str | None]] = {}
    for folder, (split, name) in zip(folders, _one_spelling(_places(folders)), strict=True):
        first, first_name = seen.setdefault((folder.real, split), (folder, name))
        if name != first_name:
            raise ValueError(
                f"{Path(*first.parts)} and {Path(*folder.parts)} are both {folder.real}, so its "
                "images would be in two classes; remove one link"
            )
        if first is not folder:
            continue
        for file, metadata in folder.images.items():
            own = metadata.get("target") or metadata.get("person")
            if label := (own or name) if folder.place.on_disc else (name or own):
                entries.append(Entry(file, label, metadata | ({"split": split} if split else {})))
            else:
                unlabelled.append(file)
    return entries, unlabelled


def splits_of(paths: list[Parts]) -> list[str | None]:
    """For images whose labels come from elsewhere: each folder's split, if all have one."""
    splits = [_find_split(parts) for parts in _with_plain_splits(paths)]
    return splits if all(splits) else [None] * len(paths)


def _places(folders: list[Folder]) -> list[SplitAndClass]:
    if any(folder.place.on_disc for folder in folders):
        # The discs also hold photographs and documentation, which are in no class.
        return [(_find_split(folder.parts), discs.class_folder(folder.parts)) for folder in folders]
    # Folders that enclose every class, as an unpacked archive has, say nothing.
    nested = [folder.parts for folder in folders if folder.parts]
    outer = {parts[:depth] for parts in nested for depth in range(len(parts))}
    leaves = [parts for parts in nested if parts not in outer]
    shared = n_shared(leaves)
    if len(leaves) == 1 and not any("person" in data for data in folders[-1].images.values()):
        shared -= 1
    paths = [folder.parts[shared:] for folder in folders]
    spelled = _with_plain_splits(paths)
    # "train" can be a class too, beside "bus".
    tops = {parts[0] for parts in spelled if parts}
    splits = {top for top in tops if _find_split((top,))}
    if splits != tops and (len(splits) < 2 or not any(p[1:] and p[0] in splits for p in spelled)):
        if any(len(p) > 1 and p[0] in splits and not _find_split(p[1:2]) for p in spelled):
            raise ValueError(
                f"cannot tell whether {min(splits)}/ is a split or a class like "
                f"{min(tops - splits)}/; pass the folder that holds only the classes, or a "
                f"{option('pattern')} such as '{{label}}/*/*'"
            )
        return [(_find_split(parts[1:2]), parts[0] if parts else None) for parts in paths]
    within = defaultdict(list)
    for parts in spelled:
        if len(parts) > 1 and _find_split(parts[:1]):
            within[parts[0]].append(parts[1:])
    # As in train/images/CLASS. If a split has only the one class, that is no such folder.
    classes = {split: {parts[0] for parts in inner} for split, inner in within.items()}
    enclosed = all(len(names) == 1 for names in classes.values())
    depths = {
        split: 1 + (min(n_shared(inner), min(map(len, inner)) - 1) if enclosed else 0)
        for split, inner in within.items()
    }
    return [
        (_find_split(parts[:1]), parts[depths[parts[0]]])
        if len(parts) > 1 and parts[0] in splits
        else (None, None)
        for parts in spelled
    ]


def n_shared(paths: list[Parts]) -> int:
    return len(os.path.commonprefix(paths))  # noqa: RUF071 (these are lists of names)


def _with_plain_splits(paths: list[Parts]) -> list[Parts]:
    """Respell folders such as train_set and test_set, where they differ only in that word."""
    tops = {parts[0] for parts in paths if parts and split_in(parts[0])}
    rests = {tuple(word for word in words(top) if word not in SPLITS) for top in tops}
    if len(tops) < 2 or len(rests) > 1:
        return paths
    return [(split_in(parts[0]) or parts[0], *parts[1:]) if parts else parts for parts in paths]


def _find_split(parts: Parts) -> str | None:
    return next((SPLITS[part.lower()] for part in parts if part.lower() in SPLITS), None)


def _one_spelling(places: list[SplitAndClass]) -> list[SplitAndClass]:
    """train/Cat and test/cat are one class, but A and a side by side are two."""
    spellings: dict[str, dict[str | None, set[str]]] = defaultdict(lambda: defaultdict(set))
    for split, name in places:
        if name:
            spellings[class_key(name)][split].add(name)
    chosen: dict[str | None, str] = {}
    for by_split in spellings.values():
        if all(len(names) == 1 for names in by_split.values()):
            names = set().union(*by_split.values())
            chosen |= dict.fromkeys(names, min(by_split.get("train", names)))
    return [(split, chosen.get(name, name)) for split, name in places]

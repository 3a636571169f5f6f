"""Stopping where a folder may be a domain, a split or a mere container, and not a class."""

import re
from collections import Counter, defaultdict

from sparsight.datasets.dataset import Entry
from sparsight.datasets.layout import FOLDERS, option
from sparsight.datasets.names import SPLITS, composed, plain, some_of, split_in

_DOMINANT = 0.9
# No class is called so, and a lone folder that is called one of the others holds all the classes.
_CONTAINERS = ("images", "imgs", "jpegimages", "unlabeled", "unlabelled", "unsorted")
_LONE_CONTAINERS = ("image", "img", "data", "dataset", "photos", "pictures", "chips", "all", "raw")
_NUMBERED = (
    (re.compile(r"(?!\d+$)(.+?)(\W*_*)\d+(\)?)"), "{{label}}{1}#{2}"),
    (re.compile(r"\d+([\W_]+)(.+)"), "#{0}{{label}}"),
)
_SITTING = re.compile(r"(session|sitting|video|clip|seq|sequence|pass|take|run|day|cam|view)\d+")
_DOMAIN = re.compile(r"real|synth|sim|measured|source|domain|site|fold|batch|part|set")
_USUAL = "{label}_#"
_AS_THEY_ARE = option("labels_from", FOLDERS)


def require_classes(entries: list[Entry]) -> None:
    """For entries whose labels are the names of folders."""
    sizes = Counter(entry.label for entry in entries)
    if "target" in entries[0].metadata and "depression" in entries[0].metadata:
        return
    inner = _inner_folders(entries)
    ((largest, count),) = sizes.most_common(1)
    if len(sizes) > 1 and count >= _DOMINANT * len(entries) and len(inner[largest]) > 1:
        raise ValueError(
            f"{largest}/ has nearly all the images, in {some_of(sorted(inner[largest]))}; if those "
            f"are the classes, pass that folder, and otherwise {_AS_THEY_ARE}"
        )
    _refuse_domains(inner, len(entries))
    splits = [label for label in sizes if label.lower() in SPLITS]
    names = _CONTAINERS + _LONE_CONTAINERS * (len(sizes) == 1)
    doubtful = [label for label in sizes if plain(label) in names] + splits * (len(splits) > 1)
    pattern = _label_pattern(entries) if doubtful or len(sizes) == 1 else None
    if doubtful or pattern:
        raise ValueError(
            f"{(doubtful or [largest])[0]}/ looks like a folder of many classes, not like one. If "
            f"the labels are in its files' names, pass {option('pattern', repr(pattern or _USUAL))}"
            "; if they are boxes, as in a Pascal VOC or YOLO folder, use "
            f"sparsight.datasets.load_boxes; and if it is a class, pass {_AS_THEY_ARE}"
        )


def _inner_folders(entries: list[Entry]) -> dict[str, Counter[str]]:
    """For each class, how many images lie in each subfolder that is not a split."""
    places = Counter((entry.label, entry.path.parts[-2:-1]) for entry in entries)
    inner: dict[str, Counter[str]] = defaultdict(Counter)
    for (label, parts), count in places.items():
        name = composed("".join(parts))
        if plain(name) != plain(label) and not split_in(name):
            inner[label][name] += count
    return inner


def _refuse_domains(inner: dict[str, Counter[str]], n_images: int) -> None:
    """real/cat and synth/cat are one class, but cat/day and dog/day are two."""
    owners = Counter(name.casefold() for own in inner.values() for name in own)
    shared = {label: [n for n in own if owners[n.casefold()] > 1] for label, own in inner.items()}
    tops = [label for label, names in shared.items() if len(names) > 1]
    if len(tops) < 2 or _are_sittings({name for top in tops for name in shared[top]}, tops):
        return
    if 2 * sum(inner[top][name] for top in tops for name in shared[top]) > n_images:
        raise ValueError(
            f"{tops[0]}/ and {tops[1]}/ have the same subfolders, {some_of(shared[tops[0]])}; if "
            f"those are the classes, pass one folder or {option('pattern', repr('{label}/*'))}, "
            f"and otherwise {_AS_THEY_ARE}"
        )


def _are_sittings(names: set[str], tops: list[str]) -> bool:
    """Such as cat/video1 and cat/video2, or cat/1 and cat/2; but not real/0 to real/9."""
    if all(map(str.isdecimal, names)):
        return len(names) <= len(tops) and not any(_DOMAIN.match(plain(top)) for top in tops)
    return all(_SITTING.fullmatch(plain(name)) for name in names)


def _label_pattern(entries: list[Entry]) -> str | None:
    """A pattern by which the names fall into several sets, as cat_01 and dog_01 do."""
    for form, pattern in _NUMBERED:
        matches = [match for entry in entries if (match := form.fullmatch(entry.path.stem))]
        n_sets = len({match.groups() for match in matches})
        if 2 * len(matches) > len(entries) and 1 < n_sets <= len(matches) / 2:
            return pattern.format(*matches[0].groups())
    return None

"""What the names of folders, files, columns and variables say."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

SPLITS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "dev": "validation",
    "eval": "validation",
    "evaluation": "validation",
    "holdout": "test",
}
# Names of what holds a value for each sample, as `plain` spells them.
SPLIT_NAMES = ("split", "subset", "set", "partition", "usage")
GROUP_NAMES = ("group", "groups", "groupid")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_JOINT = re.compile(r"(?<=[^\W_])[-_ ](?=[^\W_])")
_NAMES_SHOWN = 3


def words(name: str) -> list[str]:
    """The parts of a name such as fea_Train or trainLabels, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def plain(name: str) -> str:
    return "".join(words(name))


def split_in(name: str) -> str | None:
    """The split that one word of a name such as train_labels stands for."""
    found = {SPLITS[word] for word in words(name) if word in SPLITS}
    return found.pop() if len(found) == 1 else None


def read_split(text: str, where: str) -> str:
    """A sample's split. Passing over a misspelt one could put a test image in training."""
    if text.lower() not in SPLITS:
        raise ValueError(f"{where} has the split {text!r}, not train, test or validation")
    return SPLITS[text.lower()]


def composed(name: str) -> str:
    """macOS decomposes accents, which would make two of one name."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    return composed(name).casefold()


def class_key(name: str) -> str:
    """What is equal for two spellings of a class, such as BRDM_2 and brdm2."""
    return _JOINT.sub("", folded(name)) if any(map(str.isalpha, name)) else name


def spelt_as(known: Sequence[Any], labels: Sequence[Any]) -> list[Any]:
    """The labels, with each that is a known class in another spelling as it is known."""
    texts = [{own for own in side if isinstance(own, str)} for side in (known, labels)]
    counts = Counter(class_key(own) for side in texts for own in side)
    usual = {class_key(own): own for own in texts[0] - texts[1]}
    changes = {own: usual.get(key, own) for own in texts[1] if counts[key := class_key(own)] == 2}
    return [changes.get(label, label) for label in labels]


def some_of(names: Sequence[object]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + more

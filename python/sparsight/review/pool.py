"""The images under review."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sparsight._paths import absolute
from sparsight._text import reason
from sparsight.datasets import find_queries, read_image
from sparsight.io.bands import Bands

# Photographs are shown with no longer a short side than this.
_SIDE = 768

Result = TypeVar("Result")


class Item(NamedTuple):
    """An image that can be given a label, or a box in one."""

    path: str  # absolute
    box: tuple[float, ...] = ()  # xmin, ymin, xmax and ymax

    @property
    def sides(self) -> list[str]:
        return [f"{side:.12g}" for side in self.box]

    @property
    def name(self) -> str:
        """What a model knows it by."""
        return f"{self.path}[{','.join(self.sides)}]" if self.box else self.path


class Pool:
    """The items in a seeded random order, and why any cannot be used."""

    def __init__(self, items: Iterable[Item], broken: Mapping[Item, str] | None = None):
        found = dict.fromkeys(items)
        self.broken = dict(broken or {}) | {
            item: f"a manifest cannot hold the name {item.path}; rename the file"
            for item in found
            if not _can_be_listed(item.path)
        }
        listed = [item for item in found if item not in self.broken]
        if not listed:
            raise ValueError(": ".join(["there is nothing to review", *self.broken.values()][:2]))
        self.items = [listed[i] for i in np.random.default_rng(0).permutation(len(listed))]

    @staticmethod
    def of_files(sources: Iterable[Path]) -> "Pool":
        """Of images, folders and manifests."""
        items, broken = [], {}
        for query in (query for source in sources for query in find_queries(source)):
            name, content = query if isinstance(query, tuple) else (query, None)
            if isinstance(content, np.ndarray):
                raise ValueError(f"{name} is in an array file, and a manifest lists image files")
            items.append(Item(absolute(name)))
            if content is not None:
                broken[items[-1]] = reason(content)
        return Pool(items, broken)

    def sources(self, items: Sequence[Item]) -> list[Any]:
        """What a `Recognizer` takes for these items."""
        return [item.path for item in items]

    def pixels(self, item: Item, bands: Bands = None) -> np.ndarray:
        return read_image(item.path, bands=bands, side=_SIDE)

    def readable(self, items: Sequence[Item]) -> list[Item]:
        return list(self.each(items, lambda some: [self.pixels(item).ndim for item in some]))

    def each(
        self, items: Sequence[Item], function: Callable[[list[Item]], Iterable[Result]]
    ) -> dict[Item, Result]:
        """What a function of many gives for each. Halving finds those that make it fail."""
        items = [item for item in items if item not in self.broken]
        try:
            return dict(zip(items, function(items), strict=True)) if items else {}
        except (ValueError, OSError) as error:
            if half := len(items) // 2:
                return self.each(items[:half], function) | self.each(items[half:], function)
            self.broken = {**self.broken, items[0]: reason(error)}
            return {}


def _can_be_listed(path: str) -> bool:
    """A manifest is UTF-8, its cells lose outer spaces, and its backslashes divide folders."""
    is_text = not any("\ud800" <= char <= "\udfff" for char in path)
    return (
        is_text
        and path == path.strip()
        and "\r" not in path
        and "\\" not in path.replace(os.sep, "")
    )

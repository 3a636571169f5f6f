"""Published ways to divide a data set, by name."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sparsight.datasets.dataset import Entry
from sparsight.datasets.sources import scan
from sparsight.datasets.splits import Split, split_by_shots
from sparsight.protocols.faces import ar, yale_b
from sparsight.protocols.mstar import MSTAR_PROTOCOLS
from sparsight.protocols.selection import Records, Selection

_PARTIAL = ":partial"


def _divide(
    name: str, entries: Sequence[Entry], seed: int = 0, *, is_partial: bool = False
) -> Split:
    found = _SELECTORS[name]([entry.metadata for entry in entries], seed)
    is_usable = bool(found.train and (found.test or found.shots))
    if found.fault and not (is_partial and is_usable):
        way_on = f"; to go on with those that are there, pass --protocol {name}{_PARTIAL}"
        if all("split" in entry.metadata for entry in entries):
            way_on += ", or leave out --protocol to use its own train/ and test/ folders"
        raise ValueError(found.fault + way_on * is_usable)
    if found.fault:
        warnings.warn(f"results will differ from those of {name}: {found.fault}", stacklevel=3)
    train, test = (
        [replace(entries[i], label=entries[i].metadata[found.label_key]) for i in side]
        for side in (found.train, found.test)
    )
    return split_by_shots(train, found.shots, seed) if found.shots else Split(train, test)


_SELECTORS: dict[str, Callable[[Records, int], Selection]] = {
    **MSTAR_PROTOCOLS,
    "yale-b": yale_b,
    "ar": ar,
}
PROTOCOLS = {name: partial(_divide, name) for name in _SELECTORS}


def split_by_protocol(
    path: str | os.PathLike[str], name: str, seed: int = 0, **layout: Any
) -> Split:
    """Pick the files of a named protocol from a folder, and check that they are all there.

    With ":partial" after the name, wrong counts draw only a warning.
    """
    if (own := name.removesuffix(_PARTIAL)) not in PROTOCOLS:
        raise ValueError(f"there is no protocol {name!r}; choose from {', '.join(PROTOCOLS)}")
    entries = scan(path, **layout)
    try:
        return PROTOCOLS[own](entries, seed, is_partial=own != name)
    except ValueError as error:
        raise ValueError(f"{path} does not fit the protocol {own}: {error}") from None

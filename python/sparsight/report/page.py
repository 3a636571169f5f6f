"""A report as one web page that needs no other file and runs no script."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sparsight._text import printable
from sparsight.report.sections import Confusion, Section

_LONGEST_LABEL = 24
# With more classes than this, cells are too small for their counts, which then show on hover.
_NUMBERED_CLASSES = 26


def to_html(
    title: str,
    headline: str,
    lead: str,
    warnings: Sequence[str],
    sections: Sequence[Section],
    files: str,
) -> str:
    from sparsight.report import graphics  # Matplotlib is slow to import

    environment = Environment(
        loader=PackageLoader("sparsight.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters.update(
        chart=graphics.chart,
        picture=graphics.picture,
        heat_map=_heat_map,
        file_name=lambda path: PurePath(path).name,
    )
    return environment.get_template("page.html").render(
        title=title, headline=headline, lead=lead, warnings=warnings, content=sections, files=files
    )


def _heat_map(confusion: Confusion) -> dict[str, Any]:
    """The layout in pixels, and only the cells that are not zero, so that many classes fit."""
    counts, labels = confusion.counts, [printable(label) for label in confusion.labels]
    numbered = len(labels) <= _NUMBERED_CLASSES
    side = max(30, 8 * len(str(counts.max())) + 6) if numbered else 12
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    short = [_shortened(label) for label in labels]
    longest = (8 if numbered else 7) * max(map(_width, short))
    return {
        "numbered": numbered,
        "side": side,
        "margin": longest + 14,
        "upright": longest < side,
        "size": side * len(labels),
        "labels": labels,
        "short": short,
        "cells": [
            (i, j, counts[i, j], round(0.15 + 0.85 * shares[i, j] ** 0.5, 2))
            for i, j in np.argwhere(counts).tolist()
        ],
    }


def _shortened(label: str) -> str:
    """Long names often differ only at one end, so the middle goes."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def _width(label: str) -> int:
    """In narrow letters. East Asian ones take two."""
    return sum(1 + (char >= "\u2e80") for char in label)

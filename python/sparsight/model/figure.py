"""An explanation as a Matplotlib figure."""

from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sparsight._text import printable, shares_in_words
from sparsight.features._bands import has_bands, viewable

_COLUMNS = 5
_LONGEST_NAME = 26


def draw(explanation: Any) -> Figure:
    """Of an `Explanation`, only the parts that bear on its answer."""
    best = np.argsort(explanation.residuals, kind="stable")[:_COLUMNS]
    rebuilding = [
        k for k in best if explanation.is_aligned and explanation.reconstructions[k].any()
    ]
    n_rows = 1 + bool(rebuilding) + bool(explanation.contributions)
    figure = Figure((2.3 * _COLUMNS, 2.8 * n_rows), layout="constrained")
    title = f"Answer: {printable(explanation.label)}"
    if len(explanation.kinds) > 1:
        title += f"\nDecided by {shares_in_words(explanation.kinds)}"
    figure.suptitle(title, parse_math=False, size="x-large")
    rows = iter(figure.subfigures(n_rows, squeeze=False).flat)
    levels = explanation.picture.min(), explanation.picture.max()
    _draw_query(next(rows), explanation, best, levels)

    if rebuilding:
        row = _row(next(rows), "What each class rebuilds")
        for axes, k in zip(row, rebuilding, strict=False):
            name, probability = _short(explanation.classes[k]), explanation.probabilities[k]
            title = f"{name}\nprobability {probability:.3f}"
            _show(axes, explanation.reconstructions[k], title, levels)
    if explanation.contributions:
        row = _row(next(rows), "The training images with most weight")
        for axes, part in zip(row, explanation.contributions, strict=False):
            name = PurePath(part.path).name if part.path else f"image {part.index}"
            title = f"{_short(part.label)}\n{_short(name)}\nweight {part.weight:.3f}"
            _show(axes, part.picture, title)
    return figure


def _draw_query(row: Any, explanation: Any, best: np.ndarray, levels: Any) -> None:
    widths = [1] * (1 + explanation.has_occlusion)
    seen, *others, bars = row.subplots(
        1, len(widths) + 1, width_ratios=[*widths, _COLUMNS - len(widths)]
    )
    title = "As the recipe sees it" if explanation.is_aligned else "The image"
    _show(seen, explanation.picture, title, levels)
    for axes in others:
        errors = np.abs(explanation.occlusion)
        errors = errors.mean(axis=2) if errors.ndim == 3 else errors
        _show(axes, errors, "Occlusion map", colours="magma")
    shown = bars.barh(range(len(best)), explanation.residuals[best])
    bars.bar_label(shown, [f"p = {p:.3f}" for p in explanation.probabilities[best]], padding=3)
    names = [_short(label) for label in explanation.classes[best]]
    bars.set_yticks(range(len(best)), names, parse_math=False)
    bars.invert_yaxis()
    bars.margins(x=0.2)
    bars.set_title(f"Residual (familiarity {explanation.familiarity:.2f})", size="medium")


def _row(figure: Any, title: str) -> list[Any]:
    figure.suptitle(title)
    return [axes.set_axis_off() or axes for axes in figure.subplots(1, _COLUMNS)]


def _show(
    axes: Any, picture: np.ndarray, title: str, levels: Any = None, colours: str = "gray"
) -> None:
    if has_bands(picture[None]):
        picture, levels = viewable(picture), None
    low, high = levels or (picture.min(), picture.max())
    shown = np.clip((picture - float(low)) / (float(high) - float(low) or 1), 0, 1)
    if picture.ndim == 1:
        axes.plot(shown, linewidth=0.7)
        axes.set_ylim(-0.05, 1.05)
    else:
        axes.imshow(shown, colours, vmin=0, vmax=1)
    axes.set_title(title, parse_math=False, size="medium")
    axes.set_axis_off()


def _short(name: object) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_NAME else "…" + text[1 - _LONGEST_NAME :]

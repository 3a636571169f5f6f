"""Charts and pictures, as addresses that hold their own data."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sparsight._text import printable
from sparsight.report.pictures import encode
from sparsight.report.sections import Curves

_COLOURS = (
    "#2563a8", "#d9730d", "#2a8a4a", "#c43c3c", "#7d55b0",
    "#8c564b", "#d455a6", "#666666", "#9a9a12", "#1599a8",
)  # fmt: skip
_STYLE: Any = {
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "text.parse_math": False,
    "text.usetex": False,
}
_MOST_TICKS = 12
_PICTURE_SIDE = 192


@dataclass(frozen=True)
class Chart:
    """The page writes the legend, since its fonts cover more scripts than Matplotlib's."""

    address: str
    colours: dict[str, str]


def chart(curves: Curves) -> Chart:
    names = dict.fromkeys([*curves.lines, *curves.references])
    colours = {name: _COLOURS[k % len(_COLOURS)] for k, name in enumerate(names)}
    named = any(isinstance(x, str) for x in curves.x)
    places = range(len(curves.x)) if named else curves.x
    few = len(places) <= _MOST_TICKS
    with rc_context(_STYLE):
        figure = Figure((5.2, 3.3), layout="constrained")
        axes = figure.subplots()
        for series, line in ((curves.lines, "o-" if few else "-"), (curves.references, "x--")):
            for name, y in series.items():
                axes.plot(places, np.array(y, float), line, color=colours[name], markersize=4)
        if curves.log_x:
            axes.set_xscale("log")
            axes.minorticks_off()
        if named:
            axes.set_xticks(places, map(printable, curves.x), rotation=30, ha="right")
        elif few or curves.log_x:
            ticks = places[:: -(-len(places) // _MOST_TICKS)]
            axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.set(xlabel=curves.x_label, ylabel=curves.y_label)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e8eb")
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return Chart(_address("image/svg+xml", svg.getvalue()), colours)


def picture(pixels: np.ndarray) -> str:
    return _address(*encode(np.asarray(pixels), _PICTURE_SIDE))


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

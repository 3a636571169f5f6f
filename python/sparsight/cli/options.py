"""The arguments and options that several commands take."""

import functools
import inspect
import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from sparsight.cluster import Cluster
    from sparsight.datasets import Dataset
    from sparsight.features._images import Images

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A folder of images, a CSV manifest, or a NumPy or MATLAB file."),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Protocol = Annotated[
    str | None, Option(metavar="NAME", help="A published split, such as mstar-paper, yale-b or ar.")
]
Recipe = Annotated[
    str | None,
    Option(metavar="NAME", help="The method: auto (the default), sar, faces, deep, m-jsr..."),
]
Dimensions = Annotated[
    float | None,
    Option(metavar="N", help="The recipe's dimension, or for PCA a share of variance below 1."),
]
Backbone = Annotated[
    str | None, Option(metavar="NAME", help="The recipe's network, such as vgg16 or resnet18.")
]
Block = Annotated[
    int | None, Option(metavar="N", min=1, help="The network's block that gives the maps.")
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="The network's weights, in place of the hub's.")
]
Deep = Annotated[
    bool | None,
    Option("--deep/--no-deep", help="Always or never use a network. By default, where it helps."),
]
PixelSize = Annotated[
    float | None, Option(metavar="METRES", help="The size of a pixel, in place of the headers'.")
]
Look = Annotated[
    Any,
    Option(
        metavar="WAY",
        parser=lambda text: _parse_option(f"look={text}")[1],
        help="Where radar shadows fall: up, down, left, right, or degrees clockwise from up.",
    ),
]
Bands = Annotated[
    Any,
    Option(
        metavar="N,N...",
        parser=lambda text: _parse_bands(text),
        help="The bands to use, counted from 1; or 'iq' for pairs of I and Q, or 'all'.",
    ),
]
RecipeOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=VALUE", help="Any other option of the recipe. Repeatable."),
]
Background = Annotated[
    Path | None, Option(metavar="PATH", help="Examples of 'none of these' to learn as well.")
]
Group = Annotated[
    str | None,
    Option(metavar="KEY", help="Keep images together by 'folder', or by a metadata key."),
]
FalseReject = Annotated[
    float | None,
    Option(metavar="RATE", help="Answer 'unknown', wrongly for this share of known images."),
]
SkipBroken = Annotated[
    bool, Option("--skip-broken", help="Leave out images that cannot be read, with a warning.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Label the images on this Dask cluster.")
]
OptionalReport = Annotated[
    Path | None, Option(metavar="DIR", help="Also write a report into this folder.")
]

Command = Callable[..., None]


def _parse_shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"0*([1-9]\d*)[xX,]0*([1-9]\d*)", text)):
        raise BadParameter(f"write height and width as in 32x32, not {text!r}")
    return int(match[1]), int(match[2])


def _parse_bands(text: str) -> str | tuple[int, ...]:
    if text.lower() in ("all", "iq"):
        return text.lower()
    if not re.fullmatch(r"[1-9]\d*(, ?[1-9]\d*)*", text):
        raise BadParameter(f"write numbers from 1 as in 4,3,2, or iq or all; not {text!r}")
    return tuple(map(int, text.split(",")))


_LAYOUT = {
    "images_from": Annotated[
        str | None, Option(metavar="NAME", help="The column or variable that holds the images.")
    ],
    "labels_from": Annotated[
        str | None,
        Option(metavar="NAME", help="The column, variable or file of the labels, or 'folders'."),
    ],
    "pattern": Annotated[
        str | None,
        Option(metavar="TEXT", help="Labels from file names: '{label}_#' for cat_01.png."),
    ],
    "shape": Annotated[
        Any, Option(metavar="HxW", parser=_parse_shape, help="View an array's vectors as images.")
    ],
    "sample_axis": Annotated[
        int | None,
        Option(metavar="AXIS", help="0 if an array's samples are rows, -1 if they are columns."),
    ],
}


_RECIPE = {
    "recipe": Recipe,
    "deep": Deep,
    "pixel_size": PixelSize,
    "look": Look,
    "bands": Bands,
    "dimensions": Dimensions,
    "backbone": Backbone,
    "block": Block,
    "weights": Weights,
    "options": RecipeOptions,
}


def with_layout(command: Command) -> Command:
    """Give a command the options of `scan`. It gets those that were set as its keyword `layout`."""
    return _gathering(command, "layout", _LAYOUT, dict)


def with_sample_layout(command: Command) -> Command:
    """`with_layout` for a command that reads no labels."""
    names = "images_from", "shape", "sample_axis"
    return _gathering(command, "layout", {name: _LAYOUT[name] for name in names}, dict)


def with_recipe(command: Command) -> Command:
    """Give a command a recipe's options. It gets them, checked, as keywords for `Recognizer`."""
    return _gathering(command, "method", _RECIPE, _recognizer_keywords)


def _gathering(
    command: Command, keyword: str, options: dict[str, Any], convert: Callable[..., Any]
) -> Command:
    """A command with these options, of which the given ones reach it as one keyword."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in options if (value := arguments.pop(name)) is not None}
        command(**arguments, **{keyword: convert(**given)})

    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.name != keyword] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.items()
    ]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _recognizer_keywords(
    recipe: str = "auto", options: Sequence[str] = (), **common: Any
) -> dict[str, Any]:
    from sparsight.recipes.registry import check_recipe

    if float(common.get("dimensions", 0.5)).is_integer():
        common["dimensions"] = int(common["dimensions"])
    more = dict(map(_parse_option, options))
    own: dict[str, Any] = {
        name: common.pop(name) for name in ("deep", "pixel_size", "look", "bands") if name in common
    }
    check_recipe(recipe, **common | more)
    return {"recipe": recipe, **own, **common, "options": more or None}


def _parse_option(text: str) -> tuple[str, Any]:
    """A value is a number, true, false or a list as in JSON, and otherwise text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise BadParameter(f"write a recipe's option as in penalty=0.2, not {text!r}")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def read_beside(
    path: Path | None, beside: "Dataset", skip_broken: bool, limit: int | None = None
) -> "Images | None":
    """Images without labels, like those of a data set."""
    from sparsight.datasets.unlabelled import load_unlabelled

    if path is None:
        return None
    return load_unlabelled(path, beside, skip_broken=skip_broken, limit=limit)


def cluster_at(scheduler: str | None) -> AbstractContextManager["Cluster | None"]:
    if scheduler is None:
        return nullcontext()
    from sparsight.cluster import Cluster

    # Failures arrive as exceptions too; Dask's log would add tracebacks to their one line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return Cluster(scheduler)

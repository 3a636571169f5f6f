"""``sparsight add``, ``relabel`` and ``remove``, which change a model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sparsight.cli import options, outputs

if TYPE_CHECKING:
    from sparsight import Recognizer

Out = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE", help="Write here, and leave MODEL as it is.")
]


@options.with_layout
def add(
    model: options.Model,
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Labelled images, as fit takes them.")
    ],
    label: Annotated[
        str | None, Option(metavar="NAME", help="The class of all these images.")
    ] = None,
    out: Out = None,
    group: options.Group = None,
    pixel_size: options.PixelSize = None,
    look: options.Look = None,
    weights: options.Weights = None,
    skip_broken: options.SkipBroken = False,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Teach a model more images, of known classes or new ones. It passes over those it has."""
    from sparsight._paths import absolute
    from sparsight.cli.training import read_training
    from sparsight.datasets.boxes import has_boxes
    from sparsight.datasets.training import find_groups
    from sparsight.model.labels import labels_like
    from sparsight.recognizer.inputs import Files
    from sparsight.recognizer.queries import on_model_ground

    with _editing(model, out, weights, force) as recognizer:
        if label is None and not layout and (boxed := next(filter(has_boxes, data), None)):
            raise ValueError(f"{boxed} holds scenes with boxes, which only fit and evaluate take")
        train, background = read_training(data, layout, skip_broken, recognizer, label=label)
        labels = labels_like(recognizer.classes_, train.labels.tolist())
        state, files, known = recognizer.model_, Files(recognizer.model_), recognizer.labels_
        placed = on_model_ground(state, train.images, pixel_size, look, None, train.paths)
        seen = state.form.read_more(placed, state.stages.window, None)
        new = [
            at
            for at, path in enumerate(train.paths)
            if labels[at] not in known[files.find(absolute(str(path)), seen[at : at + 1])]
        ]
        if len(new) < len(train):
            print(f"The model has {len(train) - len(new):,} of these images already")
        if new:
            groups = find_groups(train, group)
            recognizer.add(
                [train.images[at] for at in new],
                labels[new],
                paths=[train.paths[at] for at in new],
                groups=[groups[at] for at in new],
                pixel_size=pixel_size,
                look=look,
            )
        if background:
            recognizer.add_background(background)


def relabel(
    model: options.Model,
    label: Annotated[str, Argument(metavar="NEW", help="The label to give.")],
    names: Annotated[
        list[str], Argument(metavar="LABEL|IMAGE...", help="Classes or training images.")
    ],
    out: Out = None,
    weights: options.Weights = None,
    force: outputs.Force = False,
) -> None:
    """Give a new label to training images, or to whole classes."""
    from sparsight.model.labels import labels_like

    with _editing(model, out, weights, force) as recognizer:
        positions = _positions(recognizer, names)
        recognizer.relabel(positions, labels_like(recognizer.classes_, [label] * len(positions)))


def remove(
    model: options.Model,
    names: Annotated[
        list[str], Argument(metavar="LABEL|IMAGE...", help="Classes or training images.")
    ],
    out: Out = None,
    weights: options.Weights = None,
    force: outputs.Force = False,
) -> None:
    """Make a model forget classes or training images, and all that it learnt from them."""
    with _editing(model, out, weights, force) as recognizer:
        recognizer.remove(images=_positions(recognizer, names))


@contextmanager
def _editing(
    model: Path, out: Path | None, weights: Path | None, force: bool
) -> Iterator["Recognizer"]:
    from sparsight import load
    from sparsight.cli.display import progress_bar, show_saved

    recognizer = load(model, weights=weights)
    outputs.require_writable(out or model, outputs.MODEL, force=force)
    yield recognizer
    with progress_bar("Saving", None):
        recognizer.save(out or model)
    show_saved(recognizer, out or model)


def _positions(recognizer: "Recognizer", names: list[str]) -> list[int]:
    """Of the images that these classes, paths, or names as `info` lists them stand for."""
    from sparsight._paths import absolute
    from sparsight.model.labels import label_text
    from sparsight.recognizer.inputs import Files

    classes: dict[str, list[int]] = {}
    images: dict[str, list[int]] = {}
    gallery, files = recognizer.model_.gallery, Files(recognizer.model_)
    for at, (label, name) in enumerate(zip(gallery.labels.tolist(), gallery.names, strict=True)):
        classes.setdefault(label_text(label), []).append(at)
        images.setdefault(name or f"#{gallery.ids[at]}", []).append(at)
    positions = []
    for name in names:
        found = classes.get(label_text(name)) or files.find(absolute(name)) or images.get(name)
        if not found:
            raise ValueError(f"the model has no class or image {name}; info --images lists them")
        positions += found
    return sorted(set(positions))

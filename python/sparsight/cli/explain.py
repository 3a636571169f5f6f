"""``sparsight explain``."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sparsight._files import replacing
from sparsight._text import printable
from sparsight.cli import options, outputs
from sparsight.cli.loading import load_model

_MARKED_FORMATS = ("png", "pdf", "svg", "eps", "ps")


@options.with_sample_layout
def explain(
    model: options.Model,
    image: Annotated[
        Path,
        Argument(metavar="IMAGE", help="An image, or an array's sample as in 'faces.mat[12]'."),
    ],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Also draw a figure: .png, .pdf or .svg."),
    ] = None,
    at: Annotated[
        tuple[int, int] | None,
        Option(metavar="X Y", help="IMAGE is a scene: explain the target that detect finds here."),
    ] = None,
    pixel_size: options.PixelSize = None,
    look: options.Look = None,
    bands: options.Bands = None,
    weights: options.Weights = None,
    root: Annotated[
        Path | None, Option(metavar="DATA", help="Where the training images are, for whole paths.")
    ] = None,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Show which training images and classes account for one image."""
    from sparsight.cli.display import show_explanation
    from sparsight.datasets import find_queries
    from sparsight.recognizer.streaming import no_class

    if out is not None:
        outputs.require_writable(out, outputs.PICTURE, [model, image, weights], force=force)
    recognizer = load_model(model, weights, bands, root=root)
    if at is not None:
        found = recognizer.detect(image, pixel_size, look, threshold=0)
        position = found.at(*at)
        explanation = recognizer.explain(found.chips[position])
        explanation = replace(explanation, label=found.labels.item(position))
    else:
        first, *others = islice(find_queries(image, recognizer.sample_shape_, **layout), 2)
        name, sample = first if isinstance(first, tuple) else (first, first)
        if others:
            raise ValueError(f"{image} holds more than one image; name one, such as '{name}'")
        if isinstance(sample, Exception):
            raise sample
        explanation = recognizer.explain(sample, pixel_size, look)
        if explanation.familiarity < 0:
            explanation = replace(explanation, label=no_class(recognizer))
    show_explanation(explanation)
    if out is not None:
        kind = out.suffix[1:].lower() or "png"
        mark = {"Creator": outputs.DRAWN_BY} if kind in _MARKED_FORMATS else None
        with replacing(out) as draft:
            explanation.figure().savefig(draft, format=kind, metadata=mark)
        print(f"Wrote {printable(out)}")

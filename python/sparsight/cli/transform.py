"""``sparsight transform``."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile, ZipFile

from typer import Option

from sparsight._files import replacing
from sparsight._text import printable
from sparsight._warnings import each_warning_once
from sparsight.cli import options, outputs
from sparsight.cli.loading import load_model
from sparsight.cli.predict import Paths

_BATCH = 256
_COMMENT = b"Features from sparsight"


def _holds_features(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == _COMMENT
    except BadZipFile:
        return False


@options.with_sample_layout
def transform(
    model: options.Model,
    paths: Paths,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.npz", help="The file to write.")],
    pixel_size: options.PixelSize = None,
    look: options.Look = None,
    bands: options.Bands = None,
    weights: options.Weights = None,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Write the features that a model codes, as the arrays 'features' and 'paths'."""
    import numpy as np

    from sparsight.cli.display import progress_bar
    from sparsight.datasets import find_queries

    if out.suffix.lower() != ".npz":
        raise ValueError(f"features are written as NumPy's .npz, and {out} is not named so")
    kind = outputs.Kind("a file that transform wrote", _holds_features)
    outputs.require_writable(out, kind, [model, *paths, weights], force=force)
    recognizer = load_model(model, weights, bands)
    like = recognizer.sample_shape_
    queries = chain.from_iterable([find_queries(path, like, **layout) for path in paths])
    names, parts = [], []
    with each_warning_once(), progress_bar("Describing", None) as advance:
        while batch := [q if isinstance(q, tuple) else (q, q) for q in islice(queries, _BATCH)]:
            images: list[Any] = [image for _, image in batch]
            for error in (image for image in images if isinstance(image, Exception)):
                raise error
            names += [str(name) for name, _ in batch]
            parts.append(recognizer.transform(images, pixel_size, look))
            advance(len(batch))
    with replacing(out) as draft:
        with draft.open("wb") as file:
            np.savez(file, features=np.concatenate(parts), paths=names)
        with ZipFile(draft, "a") as archive:
            archive.comment = _COMMENT
    print(f"Wrote {printable(out)}: {len(names):,} images, {parts[0][0].size:,} features each")

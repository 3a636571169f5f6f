"""``sparsight detect``."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from sparsight._files import replacing
from sparsight._text import printable, spreadsheet_text
from sparsight.cli import options, outputs
from sparsight.cli.loading import load_model

if TYPE_CHECKING:
    from PIL.Image import Image

    from sparsight.cluster import Cluster
    from sparsight.scenes import Detections, Detector

Found = Iterable[tuple[Path, "Detections"]]

_HEADER = "path,xmin,ymin,xmax,ymax,label,score"
_MAP_START = '{"type": "FeatureCollection", "generator": "sparsight", "features": ['
_TABLE = outputs.text_kind("a table that detect wrote", _HEADER)
_MAP = outputs.text_kind("a map that detect wrote", _MAP_START)


def detect(
    model: options.Model,
    scenes: Annotated[list[Path], Argument(metavar="SCENE...", help="Images, or folders of them.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="A .csv or .geojson file to write."),
    ] = None,
    picture: Annotated[
        Path | None, Option(metavar="DIR", help="Also draw each scene with its boxes here.")
    ] = None,
    threshold: Annotated[
        float, Option(metavar="SCORE", help="From 0 to 1. Lower finds more, true and false.")
    ] = 0.5,
    false_reject: options.FalseReject = None,
    pixel_size: options.PixelSize = None,
    look: options.Look = None,
    bands: options.Bands = None,
    weights: options.Weights = None,
    scheduler: options.Scheduler = None,
    force: outputs.Force = False,
) -> None:
    """Find and name the targets in whole scenes, and write a row for each."""
    from sparsight.cli.display import progress_bar
    from sparsight.datasets import find_images

    files = list(dict.fromkeys(file for scene in scenes for file in find_images(scene)))
    is_map = out is not None and out.suffix.lower() in (".geojson", ".json")
    inputs = [model, *files, weights]
    if out is not None:
        outputs.require_writable(out, _MAP if is_map else _TABLE, inputs, force=force)
    pictures = {} if picture is None else _picture_paths(picture, files)
    for path in pictures.values():
        outputs.require_writable(path, outputs.PICTURE, inputs, force=force)
    recognizer = load_model(model, weights, bands, false_reject)
    detector = recognizer.detector(pixel_size, look, threshold=threshold)
    with (
        options.cluster_at(scheduler) as cluster,
        outputs.text_output(out) as stream,
        progress_bar("Searching", len(files), outputs.is_file_output(out)) as advance,
    ):
        found = zip(files, detect_all(detector, files, cluster, advance), strict=True)
        count = (_write_map if is_map else _write_table)(_drawn(found, pictures, detector), stream)
    outputs.announce(out, f"{count:,} targets in {len(files):,} scene(s)")


def detect_all(
    detector: "Detector",
    files: Sequence[Path],
    cluster: "Cluster | None",
    advance: Callable[[float], None],
) -> Iterator["Detections"]:
    if cluster is None:
        return (detector.detect(file, advance) for file in files)
    from sparsight.cluster import detect_on

    return detect_on(cluster, detector, files, advance)


def save_picture(picture: "Image", path: Path) -> None:
    from PIL.PngImagePlugin import PngInfo

    mark = PngInfo()
    mark.add_text("Creator", outputs.DRAWN_BY)
    with replacing(path) as draft:
        picture.save(draft, "png", pnginfo=mark, compress_level=1)


def _picture_paths(folder: Path, files: Sequence[Path]) -> dict[Path, Path]:
    """Scenes of one name are numbered."""
    counts = Counter(file.stem.casefold() for file in files)
    return {
        file: folder / f"{file.stem}{f'-{number}' * (counts[file.stem.casefold()] > 1)}-targets.png"
        for number, file in enumerate(files, 1)
    }


def _drawn(found: Found, pictures: dict[Path, Path], detector: "Detector") -> Found:
    from sparsight.scenes.exports import draw

    for file, own in found:
        if file in pictures:
            save_picture(draw(file, own, detector.model.form), pictures[file])
        yield file, own


def _write_table(found: Found, stream: TextIO) -> int:
    writer, count = csv.writer(stream, lineterminator="\n"), 0
    writer.writerow(_HEADER.split(","))
    for file, own in found:
        for box, label, score in zip(own.boxes, own.labels.tolist(), own.scores, strict=True):
            name = spreadsheet_text(str(file))
            writer.writerow((name, *box, spreadsheet_text(label), f"{score:.4f}"))
        stream.flush()
        count += len(own)
    return count


def _write_map(found: Found, stream: TextIO) -> int:
    from sparsight.scenes.exports import features_of

    features: list[str] = []
    for file, own in found:
        if own.transform is None:
            raise ValueError(f"{file} is not georeferenced, so it has no map; write a .csv file")
        features += map(json.dumps, features_of(own, printable(file)))
    print(_MAP_START, ",\n".join(features), "]}", sep="\n", file=stream)
    return len(features)

"""Searching scenes on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from sparsight.cluster.connection import Cluster
from sparsight.io import open_raster
from sparsight.scenes import Detections, Detector
from sparsight.scenes.detector import Finds
from sparsight.scenes.tiles import Tile, tiles_of


def detect_on(
    cluster: Cluster,
    detector: Detector,
    scenes: Sequence[Path],
    progress: Callable[[float], None] | None = None,
) -> Iterator[Detections]:
    """Each scene's detections, in order. A small scene is one task, and a large one a task a tile.

    The workers read the files. `progress` is told each share of a scene that is done.
    """
    paths, advance = [Path(scene).absolute() for scene in scenes], progress or (lambda _: None)
    with closing(cluster.map(partial(_whole_or_tiles, detector), paths)) as results:
        for path, found in zip(paths, results, strict=True):
            if isinstance(found, Detections):
                advance(1)
                yield found
                continue
            finds = []
            for own in cluster.map(partial(_search, detector, path), found):
                finds.append(own)
                advance(1 / len(found))
            with open_raster(path, "all") as raster:
                yield detector.finish(detector.viewer(path), raster, finds)


def _whole_or_tiles(detector: Detector, path: Path) -> Detections | list[Tile]:
    with open_raster(path, "all") as raster:
        if len(tiles := tiles_of(raster.shape, detector.tile)) > 1:
            return tiles
        viewer = detector.viewer(path)
        return detector.finish(viewer, raster, [detector.search(viewer, raster, tiles[0])])


def _search(detector: Detector, path: Path, tile: Tile) -> Finds:
    with open_raster(path, "all") as raster:
        return detector.search(detector.viewer(path), raster, tile)

"""Finding targets in scenes: accuracy, and speed beside a script of SciPy's filters.

python benchmarks/scenes.py DATA [vehicles] [ships] [speed] [large]

DATA holds mstar/ and scenes/. Settings were chosen on every other scene; this reports the rest.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from scipy import ndimage

from other_sensors import resized, show, sides, some
from sparsight import Recognizer
from sparsight.datasets import Scene, load_boxes
from sparsight.evaluation import evaluate_scenes, split_scenes
from sparsight.evaluation.matching import Matches
from sparsight.scenes import Detections
from sparsight.scenes.training import cut_targets
from timing import best_time

CHIP = 128
MEASURED = """
import resource, sys, time, sparsight
model, start = sparsight.load(sys.argv[1]), time.perf_counter()
count, usage = len(model.detect(sys.argv[2])), resource.getrusage(resource.RUSAGE_SELF)
print(f"{count} targets, {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB")
"""


def reported(path: Path) -> list[Scene]:
    return load_boxes(path)[1::2]


def training_chips(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The chips in the scenes were resized so too."""
    train = sides(data, "mstar-paper")[0]
    return np.array(resized(train.images, CHIP)), train.labels


def figures(matches: Matches) -> list[float]:
    return [matches.average_precision(), matches.average_precision(named=True), *matches.at(0.5)]


def vehicles(data: Path) -> None:
    (chips, labels), scenes = training_chips(data), reported(data / "scenes/mstar")
    print("Average precision found, and named; at the default threshold, true and found")
    result = evaluate_scenes(Recognizer().fit(chips, labels), scenes)
    show("all chips", *figures(result.matches))
    show("CFAR alone", result.cfar.average_precision())
    draws = [some(labels, 10, seed) for seed in range(10)]
    models = (Recognizer().fit(chips[own], labels[own]) for own in draws)
    rows = [figures(evaluate_scenes(model, scenes).matches) for model in models]
    show("ten chips a class, mean", *np.mean(rows, axis=0))
    show("ten chips a class, worst", *np.min(rows, axis=0))
    rows = []
    for seed in range(3):
        known = np.random.default_rng(seed).permutation(np.unique(labels))[:7]
        own = np.isin(labels, known)
        found = evaluate_scenes(Recognizer().fit(chips[own], labels[own]), scenes).matches
        kept = found.are_true & (found.scores >= 0.5)
        are_strange = ~np.isin(found.true_labels, known)
        strange, unknown = are_strange[found.targets[kept]], found.labels[kept] == "unknown"
        rows.append(
            [strange.sum() / are_strange.sum(), *(unknown[m].mean() for m in (strange, ~strange))]
        )
    show("three classes left out: found, unknown; others unknown", *np.mean(rows, axis=0))


def plain_cfar(pixels: np.ndarray, blur: float, ring: int, factors: list) -> list[Detections]:
    """For each factor: the connected pixels so many deviations above their surroundings' mean."""
    smooth = ndimage.gaussian_filter(pixels, blur)
    mean = ndimage.uniform_filter(smooth, ring)
    deviation = np.sqrt(np.maximum(ndimage.uniform_filter(smooth**2, ring) - mean**2, 1))
    contrast, results = (smooth - mean) / deviation, []
    for factor in factors:
        places = ndimage.find_objects(ndimage.label(contrast > factor)[0])
        boxes = np.reshape([[x.start, y.start, x.stop, y.stop] for y, x in places], (-1, 4))
        scores = np.array([(smooth[own] - mean[own]).max() for own in places])
        order = np.argsort(-scores)[:100]
        results.append(Detections(boxes[order], np.full(len(order), ""), scores[order], []))
    return results


def ships(data: Path) -> None:
    scenes, rows = reported(data / "scenes/ssdd"), []
    for seed in range(5):
        train, test = split_scenes(scenes, 20, seed)
        result = evaluate_scenes(Recognizer().fit_scenes(train), test)
        rows.append([*figures(result.matches), result.cfar.average_precision()])
    print("Average precision found, and named; at the default threshold, true and found; proposals")
    show("boxes of 20 scenes, mean", *np.mean(rows, axis=0))
    show("boxes of 20 scenes, worst", *np.min(rows, axis=0))
    chips = cut_targets(train)
    model = Recognizer().fit(chips.images, chips.labels)
    show("their chips alone, last draw", *figures(evaluate_scenes(model, test).matches))
    images = [np.asarray(Image.open(scene.source).convert("F")) for scene in scenes]
    factors, best = [1.5, 2, 2.5, 3, 4], 0.0
    for blur, ring in itertools.product((1.5, 2.5, 4), (101, 201, 401)):
        for found in zip(
            *(plain_cfar(image, blur, ring, factors) for image in images), strict=True
        ):
            best = max(best, Matches.of(found, scenes).average_precision())
    show("CFAR, the best of 45 settings on the test scenes", best)


def script(model: Recognizer, path: Path) -> np.ndarray:
    """Local maxima of a contrast ratio, each labelled by the model."""
    pixels = np.asarray(Image.open(path))
    levels = pixels.astype(np.float32)
    ratio = ndimage.uniform_filter(levels, 15) / (ndimage.uniform_filter(levels, 101) + 1)
    peaks = np.argwhere((ratio == ndimage.maximum_filter(ratio, 41)) & (ratio > 1.1))
    padded = np.pad(pixels, CHIP // 2, "symmetric")
    return model.predict(np.array([padded[y : y + CHIP, x : x + CHIP] for y, x in peaks]))


def speed(data: Path) -> None:
    chips, labels = training_chips(data)
    paths = [scene.source for scene in reported(data / "scenes/mstar")[:3]]
    for name, own in (("all chips", slice(None)), ("ten a class", some(labels, 10, 0))):
        model = Recognizer("sar").fit(chips[own], labels[own])
        ours, plain = (
            np.mean([best_time(lambda path=path, run=run: run(path), 3)[0] for path in paths])
            for run in (model.detect, lambda path, model=model: script(model, path))
        )
        print(f"{name}: {ours:.3f} s a scene, the script {plain:.3f} s, {plain / ours:.1f}x")


def large(data: Path) -> None:
    """One scene, repeated over a compressed GeoTIFF."""
    part = np.asarray(Image.open(reported(data / "scenes/mstar")[0].source))
    with tempfile.TemporaryDirectory() as folder:
        model, path = Path(folder, "model"), Path(folder, "scene.tif")
        Recognizer().fit(*training_chips(data)).save(model)
        for side in (10_000, 20_000):
            layout = {"tiled": True, "compress": "zstd", "zstd_level": 1, "crs": "EPSG:32616"}
            with rasterio.open(path, "w", "GTiff", side, side, 1, dtype="uint8", **layout) as file:
                for _, window in file.block_windows():
                    rows, columns = (range(*own) for own in window.toranges())
                    block = part.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
                    file.write(block, 1, window=window)
            print(f"{side:,} pixels a side: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", MEASURED, model, path], check=True)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (vehicles, ships, speed, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(tasks))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.tasks:
        tasks[name](arguments.data)

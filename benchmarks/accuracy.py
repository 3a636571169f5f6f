"""The recipes' accuracy, beside nearest neighbour and a linear SVM on the same features.

python benchmarks/accuracy.py DATA [TASK ...]

DATA holds mstar/, mstar-raw/, CroppedYale/, orl/ and overhead/.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils import gen_batches

from samples import Sides, drawn, mstar, whole
from sparsight import Recognizer
from sparsight.datasets import load
from sparsight.datasets.splits import draw
from sparsight.features import Crop, Resample

# liblinear would take minutes on every view, so the SVM gets each image's first views.
SVM_ROWS = 6000
METHODS = ("recipe", "nearest", "svm")


def class_scores(model: Recognizer, queries) -> list[np.ndarray]:
    """For each of METHODS, scores (n, n_classes) that are highest for its answer."""
    samples, labels = model.model_.fitted.samples, model.labels_
    n_views, size = samples.shape[1:]
    rows = normalize(model.transform(queries))
    atoms = [normalize(samples[labels == label].reshape(-1, size)) for label in model.classes_]
    nearest = [
        np.column_stack([(rows[batch] @ own.T).max(axis=1) for own in atoms])
        for batch in gen_batches(len(rows), 256)
    ]
    n_views = min(n_views, max(1, SVM_ROWS // len(labels)))
    some = normalize(samples[:, :n_views].reshape(-1, size))
    svm = LinearSVC(C=10, tol=1e-2, random_state=0).fit(some, labels.repeat(n_views))
    return [-model.class_residuals(queries), np.vstack(nearest), svm.decision_function(rows)]


def accuracies(model: Recognizer, sides: Sides) -> list[float]:
    model.fit(sides.images, sides.labels)
    answers = (model.classes_[s.argmax(axis=1)] for s in class_scores(model, sides.queries))
    return [100 * np.mean(given == sides.answers) for given in answers]


def report(name: str, runs: list[list[float]], columns=METHODS, digits: int = 2) -> None:
    means = (f"{c} {mean:.{digits}f}" for c, mean in zip(columns, np.mean(runs, 0), strict=True))
    spread = f"  (first: {np.min(runs, 0)[0]:.{digits}f} to {np.max(runs, 0)[0]:.{digits}f})"
    print(f"{name:34}", "  ".join(means) + spread * (len(runs) > 1), flush=True)


def protocols(data: Path) -> None:
    for name in ("mstar-paper", "mstar-soc", "mstar-variants", "mstar-depression"):
        report(name, [accuracies(Recognizer("sar"), mstar(data, name))])


def shots(data: Path) -> None:
    sides = mstar(data)
    for count in (1, 5, 10):
        masks = (draw(sides.labels, count, seed) for seed in range(10))
        report(f"{count} shots", [accuracies(Recognizer("sar"), sides.only(m)) for m in masks])


def swap_clutter(chips: np.ndarray, seed: int) -> np.ndarray:
    """Keep each target and its shadow, and take the rest from the border of a random other chip."""
    side = 96
    levels = np.median(chips, axis=(1, 2), keepdims=True)
    chips = chips / levels
    # Strips beside the target, which hold neither it nor its shadow, tile the new background.
    strips = np.concatenate([chips[:, :side, :24], chips[:, :side, -24:]])
    picks = np.random.default_rng(seed).integers(len(strips), size=(len(chips), side // 24))
    swapped = np.concatenate([strips[column] for column in picks.T], axis=2)
    for chip, background in zip(Crop(side).transform(chips), swapped, strict=True):
        smooth = ndimage.gaussian_filter(np.sqrt(chip), 2)
        smooth /= np.median(smooth)
        kept = largest_region(smooth > 1.3) | largest_region(smooth < 0.8)
        np.copyto(background, chip, where=ndimage.binary_dilation(kept, iterations=2))
    return swapped


def largest_region(mask: np.ndarray) -> np.ndarray:
    regions, count = ndimage.label(mask)
    return regions == 1 + np.bincount(regions[mask] - 1, minlength=count + 1).argmax()


def controls(data: Path) -> None:
    sides = mstar(data)
    images, queries = (Crop(128).transform(side) for side in (sides.images, sides.queries))
    model = Recognizer("sar").fit(images, sides.labels)
    swapped = swap_clutter(queries, 0)
    changes = {
        "as they are": lambda: queries,
        "square root": lambda: np.sqrt(queries),
        "decibels, 8 bits": lambda: np.uint8(255 * np.log1p(queries) / np.log(256)),
        "4x gain, clipped": lambda: np.minimum(4 * queries, 255),
        "central 64x64 only": lambda: Crop(64).transform(queries),
        "4 pixels off centre": lambda: np.roll(queries, (4, 4), (1, 2)),
        "8 pixels off centre": lambda: np.roll(queries, (8, 8), (1, 2)),
        "clutter swapped": lambda: swapped,
    }
    for name, change in changes.items():
        report(f"queries: {name}", [[100 * model.score(change(), sides.answers)]], METHODS[:1])
    raw = load(data / "mstar-raw")
    targets = np.flatnonzero(raw.labels != "SLICY")
    score = model.score([raw.images[i] for i in targets], raw.labels[targets])
    report(f"{len(targets)} raw chips", [[100 * score]], METHODS[:1])
    score = model.fit(swap_clutter(images, 1), sides.labels).score(swapped, sides.answers)
    report("clutter swapped in both sets", [[100 * score]], METHODS[:1])


def faces(data: Path) -> None:
    for name, count, dimensions in [
        ("CroppedYale", 16, 150),
        ("CroppedYale", 16, 25),
        ("orl", 5, 150),
    ]:
        model = Recognizer("faces", dimensions=dimensions)
        runs = [accuracies(model, drawn(data / name, count, seed)) for seed in range(10)]
        report(f"{name}, {dimensions} dimensions", runs)


def occluded(data: Path) -> None:
    yale = whole(data / "CroppedYale")
    light = np.radians([(m["light_azimuth"], m["light_elevation"]) for m in yale.metadata])
    angle = np.degrees(np.arccos(np.cos(light).prod(axis=1))).round(6)
    images = Resample((96, 84), dtype=np.float32).transform(yale.images)
    train, test = angle <= 25, (angle > 25) & (angle <= 50)
    random = np.random.default_rng(1)
    for share in (0.5, 0.7):
        noise, places = random.random((2, *images[test].shape), np.float32)
        queries = np.where(places < share, 255 * noise, images[test])
        sides = Sides(images[train], yale.labels[train], queries, yale.labels[test])
        report(f"{share:.0%} of pixels corrupted", [accuracies(Recognizer("occluded"), sides)])


def auto(data: Path) -> None:
    """Also how well the probabilities and the false-reject rate hold on test images."""
    tasks = {
        "mstar-paper": [mstar(data)],
        "mstar-soc": [mstar(data, "mstar-soc")],
        "MSTAR's training chips, halved": [mstar(data).halved()],
        "mstar-paper, 5 shots": [
            mstar(data).only(draw(mstar(data).labels, 5, s)) for s in range(3)
        ],
        "CroppedYale": [drawn(data / "CroppedYale", 16, seed) for seed in range(10)],
        "orl": [drawn(data / "orl", 5, seed) for seed in range(10)],
        "overhead": [drawn(data / "overhead", 10, seed) for seed in range(3)],
    }
    for name, draws in tasks.items():
        runs, choices = [], set()
        for sides in draws:
            model = Recognizer(false_reject=0.05, deep=False).fit(sides.images, sides.labels)
            answers, probabilities = model.predict_with_proba(sides.queries)
            right = model.classes_[probabilities.argmax(axis=1)] == sides.answers
            confidence = probabilities.max(axis=1)
            error = np.abs(np.bincount(np.intp(9.999 * confidence), confidence - right)).sum()
            rejected = np.mean(answers == "unknown")
            runs.append(
                100 * np.array([right.mean(), confidence.mean(), error / len(right), rejected])
            )
            choices.add(model.choice_.split(" (")[0])
        report(name, runs, ("auto", "confidence", "calibration error", "rejected at 5%"))
        print(*sorted(choices), sep="\n")


TASKS = {t.__name__: t for t in (protocols, shots, controls, faces, occluded, auto)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(TASKS)}; by default all")
    arguments = parser.parse_args()
    for task in [TASKS[name] for name in arguments.tasks or TASKS]:
        task(arguments.data)

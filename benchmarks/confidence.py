"""Whether familiarity, confidence and the false-reject rate hold on images that were not learnt.

python benchmarks/confidence.py DATA [TASK ...]

DATA holds mstar/, scenes/mstar/, CroppedYale/, overhead/ and few-shot/.
"""

import argparse
import csv
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from samples import mstar, whole
from sparsight import Recognizer
from sparsight.datasets import Dataset, read_image
from sparsight.datasets.splits import draw
from sparsight.features._images import take
from timing import best_time

RATE = 0.05
# Seeds from here on, and the later half of the scenes, had no part in choosing any setting.
FIRST_SEED = 300
CHIP = 128
SIZES = (20, 40, 60, 80, 100, 200, 400)
# How many classes of each set are known, unless they have too few images for a size.
SWEPT = {"CroppedYale": 10, "digits": 7, "overhead": 10, "few-shot/flowers17": 10}


def seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


def auroc(known: np.ndarray, others: np.ndarray) -> float:
    return roc_auc_score(np.arange(len(known) + len(others)) < len(known), np.r_[known, others])


def clutter_windows(folder: Path) -> Iterator[np.ndarray]:
    """Every window of a half-overlapping grid that touches no target."""
    with (folder / "boxes.csv").open() as file:
        boxes = list(csv.DictReader(file))
    names = sorted({box["path"] for box in boxes})
    for name in names[len(names) // 2 :]:
        scene = read_image(folder / name)
        taken = np.zeros(scene.shape, bool)
        for box in (box for box in boxes if box["path"] == name):
            taken[int(box["ymin"]) : int(box["ymax"]), int(box["xmin"]) : int(box["xmax"])] = True
        for top in range(0, scene.shape[0] - CHIP, CHIP // 2):
            for left in range(0, scene.shape[1] - CHIP, CHIP // 2):
                if not taken[top : top + CHIP, left : left + CHIP].any():
                    yield scene[top : top + CHIP, left : left + CHIP]


def clutter(data: Path) -> None:
    sides, windows = mstar(data), list(clutter_windows(data / "scenes/mstar"))
    random, shape = np.random.default_rng(FIRST_SEED), (50, CHIP, CHIP)
    blanks = np.linspace(0, 255, 50)[:, None, None] + np.zeros(shape)
    empty = np.r_[blanks, random.random(shape), random.rayleigh(size=shape)]
    print(f"{len(windows):,} windows. Mean (worst) of:")
    for shots in (3, 10, None):
        runs = []
        for seed in seeds(10 if shots else 1):
            part = sides.only(draw(sides.labels, shots, seed)) if shots else sides
            model = Recognizer(deep=False).fit(part.images, part.labels)
            targets, ground, nothing = map(model.assess, (sides.queries, windows, empty))
            runs.append(
                {
                    "AUROC, clutter": auroc(targets.familiarity, ground.familiarity),
                    "AUROC, noise and blanks": auroc(targets.familiarity, nothing.familiarity),
                    "clutter under 0.5": np.mean(ground.probabilities.max(axis=1) < 0.5),
                    "noise under 0.5": np.mean(nothing.probabilities.max(axis=1) < 0.5),
                    "clutter unknown": ground.rejected.mean(),
                    "targets kept": 1 - targets.rejected.mean(),
                }
            )
        columns = {name: [run[name] for run in runs] for name in runs[0]}
        figures = (f"{name} {np.mean(own):.4f} ({min(own):.4f})" for name, own in columns.items())
        print(f"{shots or 'all'} a class:", "; ".join(figures), flush=True)


def unknowns(data: Path) -> None:
    """Three of mstar-paper's ten vehicles are strangers."""
    sides = mstar(data)
    for shots in (10, None):
        runs = []
        for seed in seeds(10):
            strangers = np.random.default_rng(seed).choice(np.unique(sides.labels), 3, False)
            chosen = draw(sides.labels, shots or 1, seed) | (shots is None)
            part = sides.only(chosen & ~np.isin(sides.labels, strangers))
            found = Recognizer(false_reject=RATE, deep=False).fit(*part[:2]).assess(sides.queries)
            known = ~np.isin(sides.answers, strangers)
            scores = found.familiarity, -found.residuals.min(axis=1)
            runs.append(
                [*(roc_auc_score(known, own) for own in scores), found.rejected[~known].mean()]
            )
        ours, plain, rejected = np.transpose(runs)
        print(
            f"{shots or 'all'} a class: AUROC {ours.mean():.3f} ({ours.min():.3f} to "
            f"{ours.max():.3f}), of the least residual {plain.mean():.3f}; strangers rejected "
            f"{rejected.mean():.1%}",
            flush=True,
        )


def sweep(data: Path, names: Sequence[str] = tuple(SWEPT)) -> None:
    """Percent of known images rejected, the same with copies, and percent of strangers rejected."""
    print(" " * 18, *(f"{size:14}" for size in SIZES))
    for name in names:
        images = whole(data / name) if name != "digits" else digits_as_images()
        _, counts = np.unique(images.labels, return_counts=True)
        cells = []
        for size in SIZES:
            shots = min(round(size / SWEPT[name]), int(0.9 * counts.min()))
            n_classes = min(round(size / shots), len(counts) - 2)
            draws = seeds(20 if size < 60 else 10 if size < 200 else 5)
            runs = [rejections(images, n_classes, shots, seed) for seed in draws]
            cells.append("{:5.1f}{:5.1f}{:4.0f}".format(*100 * np.mean(runs, axis=0)))
        print(f"{name:18}", *cells, flush=True)


def digits_as_images() -> Dataset:
    digits = load_digits()
    return Dataset.from_arrays(digits.images, digits.target)


def rejections(data: Dataset, n_classes: int, shots: int, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    is_known = np.isin(data.labels, random.choice(np.unique(data.labels), n_classes, False))
    chosen = draw(data.labels, shots, seed) & is_known
    known, strangers = (
        take(data.images, random.permutation(np.flatnonzero(mask))[:200])
        for mask in (is_known & ~chosen, ~is_known)
    )
    images, labels = list(take(data.images, np.flatnonzero(chosen))), list(data.labels[chosen])
    # Every image again: half of them as they are, and half mirrored.
    copies = [image[:, :: 1 - 2 * (i % 2)] for i, image in enumerate(images)]
    plain = Recognizer(false_reject=RATE, deep=False).fit(images, labels)
    copied = Recognizer(false_reject=RATE, deep=False).fit(images + copies, labels + labels)
    pairs = (plain, known), (copied, known), (plain, strangers)
    return [model.assess(queries).rejected.mean() for model, queries in pairs]


def rare(data: Path) -> None:
    """Three images of one digit against 500 of the others."""
    digits, runs = load_digits(), []
    for seed, digit in zip(seeds(10), range(10), strict=True):
        order = np.random.default_rng(seed).permutation(len(digits.target))
        is_rare = digits.target == digit
        train = np.r_[order[is_rare[order]][:3], order[~is_rare[order]][:500]]
        test = np.setdiff1d(order, train)
        balanced = LogisticRegression(class_weight="balanced", max_iter=5000)
        pairs = (
            (Recognizer(deep=False), digits.images),
            (KNeighborsClassifier(1), digits.data),
            (balanced, digits.data),
        )
        answers = [model.fit(X[train], is_rare[train]).predict(X[test]) for model, X in pairs]
        runs.append([[own[is_rare[test]].mean(), own[~is_rare[test]].mean()] for own in answers])
    for name, (found, wrongly) in zip(
        ("auto", "nearest", "logistic"), np.mean(runs, 0), strict=True
    ):
        print(f"{name}: finds {found:.1%} of the rare class, and {wrongly:.1%} of the others")


def adding(data: Path) -> None:
    """With a false-reject rate, from 510 images."""
    faces, chips = whole(data / "CroppedYale"), mstar(data)
    for name, images, labels, n_classes in [
        ("Yale B", faces.images, faces.labels, 34),
        ("MSTAR", chips.images, chips.labels, 10),
    ]:
        known = np.isin(labels, np.unique(labels)[:n_classes])
        chosen = draw(labels, 510 // n_classes, FIRST_SEED) & known
        first = take(images, np.flatnonzero(chosen)), labels[chosen]
        fit, model = best_time(
            lambda first=first: Recognizer(false_reject=RATE, deep=False).fit(*first)
        )
        seconds = []
        for position in np.random.default_rng(0).permutation(np.flatnonzero(known & ~chosen))[:60]:
            start = time.perf_counter()
            model.add([images[position]], labels[[position]])
            seconds.append(time.perf_counter() - start)
        print(
            f"{name}: fit {fit:.2f} s; each of 60 adds: median {np.median(seconds):.3f} s, mean "
            f"{np.mean(seconds):.3f} s, longest {max(seconds):.2f} s"
        )


TASKS = {task.__name__: task for task in (clutter, unknowns, sweep, rare, adding)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(TASKS)}; by default all")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "too few images")
    for task in [TASKS[name] for name in arguments.tasks or TASKS]:
        task(arguments.data)

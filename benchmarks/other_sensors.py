"""The default recipe on radar chips unlike its training ones, and on one drawing a class.

python benchmarks/other_sensors.py DATA [TASK ...]

DATA holds mstar/, sample/, few-shot/sar-acd/ and omniglot-runs/.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from sparsight import Recognizer
from sparsight.datasets import Dataset, load, split_by_protocol


def show(name: str, *shares: float) -> None:
    print(f"{name:52}", *(f"{100 * share:.2f}" for share in shares), flush=True)


def sides(data: Path, protocol: str) -> tuple[Dataset, Dataset]:
    split = split_by_protocol(data / "mstar", protocol)
    return Dataset.read(split.train), Dataset.read(split.test)


def some(labels: np.ndarray, shots: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    members = (np.flatnonzero(labels == own) for own in np.unique(labels))
    return np.concatenate([random.choice(own, shots, replace=False) for own in members])


def resized(images: list, side: int | None = None, zoom: float = 1) -> list[np.ndarray]:
    sizes = (
        [side] * 2 if side else [round(zoom * n) for n in image.shape[::-1]] for image in images
    )
    pairs = zip(images, sizes, strict=True)
    return [
        np.asarray(Image.fromarray(image).resize(size, Image.BILINEAR)) for image, size in pairs
    ]


def variants(data: Path) -> None:
    train, test = sides(data, "mstar-paper")
    model = Recognizer(pixel_size=0.2).fit(train.images, train.labels)
    right = model.predict(test.images) == test.labels
    show("mstar-paper", right.mean())
    show("T72 serial 812", right[[own.get("serial") == "812" for own in test.metadata]].mean())
    others = sides(data, "mstar-variants")[1]
    show("T72 A04 to A64", model.score(others.images, others.labels))
    coarse = resized(test.images, zoom=2 / 3)
    told = model.score(coarse, test.labels, pixel_size=0.3)
    show("queries at 0.3 m: with pixel_size, without", told, model.score(coarse, test.labels))
    train, test = sides(data, "mstar-depression")
    show(
        "mstar-depression",
        Recognizer().fit(train.images, train.labels).score(test.images, test.labels),
    )


def enlarged(data: Path) -> None:
    train, test = sides(data, "mstar-paper")
    for side in (128, 224):
        queries, scores = resized(test.images[::3], side), []
        for seed in range(3):
            own = some(train.labels, 20, seed)
            model = Recognizer().fit(
                resized([train.images[i] for i in own], side), train.labels[own]
            )
            scores.append(model.score(queries, test.labels[::3]))
        show(f"20 chips a class, all resized to {side}", np.mean(scores))


def sample(data: Path) -> None:
    train, test = (load(data / "sample" / name) for name in ("train", "test"))
    for name, look in (("found", None), ("wrongly given as up", "up")):
        draws = [some(train.labels, 5, seed) for seed in range(3)]
        models = (Recognizer(look=look).fit(train.images[own], train.labels[own]) for own in draws)
        show(
            f"SAMPLE, 5 a class, look {name}",
            np.mean([m.score(test.images, test.labels) for m in models]),
        )


def aircraft(data: Path) -> None:
    chips = load(data / "few-shot" / "sar-acd")
    for deep in (False, None):
        scores = []
        for seed in range(3):
            own = some(chips.labels, 40, seed)
            rest = np.setdiff1d(np.arange(len(chips)), own)
            model = Recognizer(deep=deep).fit([chips.images[i] for i in own], chips.labels[own])
            scores.append(model.score([chips.images[i] for i in rest], chips.labels[rest]))
        show(f"SAR-ACD, 40 a class, deep={deep}", np.mean(scores))


def drawings(data: Path) -> None:
    runs = [
        [load(run / side) for side in ("train", "test")]
        for run in sorted((data / "omniglot-runs").iterdir())
    ]
    for deep in (False, None):
        models = (
            (Recognizer(deep=deep).fit(train.images, train.labels), test) for train, test in runs
        )
        show(
            f"Omniglot's one-shot runs, deep={deep}",
            np.mean([m.score(t.images, t.labels) for m, t in models]),
        )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (variants, enlarged, sample, aircraft, drawings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(tasks))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.tasks:
        tasks[name](arguments.data)

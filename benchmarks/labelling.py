"""How much `suggest` saves over random labels, and how many wrong labels `audit` finds.

python benchmarks/labelling.py suggest SET... [--seeds 10] [--deep]
python benchmarks/labelling.py settings SET... [--seeds 10]
python benchmarks/labelling.py discover SET... [--seeds 10] [--deep]
python benchmarks/labelling.py audit SET... [--seeds 10] [--deep]

Each SET is a folder of class folders, or the MSTAR discs. A third of each class is for testing, or
for MSTAR the chips at 15 degrees. A model starts from one label a class and gets ten at a time.
"""

import argparse
import itertools
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA

from sparsight import Recognizer
from sparsight.audit import audit as run_audit
from sparsight.datasets import Dataset, scan, split_by_protocol
from sparsight.features._records import as_blocks, as_records
from sparsight.model import suggesting
from sparsight.recognizer import FeatureStore

BATCH, BUDGET = 10, 100
MOST_A_CLASS = 100
SETTINGS = {"_GAMMA": (0.5, 1.0), "_FOCUS": (1, 2, 3)}


@dataclass(frozen=True)
class Pile:
    images: list[np.ndarray]
    labels: np.ndarray
    is_test: np.ndarray | None  # if a protocol says so

    @classmethod
    def read(cls, folder: Path) -> "Pile":
        entries = scan(folder)
        sides = [entries]
        if "depression" in entries[0].metadata:
            split = split_by_protocol(folder, "mstar-soc")
            sides = [split.train, split.test]
        sides = [
            [side[i] for i in some_of_each([entry.label for entry in side], most)]
            for side, most in zip(sides, (MOST_A_CLASS, MOST_A_CLASS // 2), strict=False)
        ]
        data = Dataset.read(itertools.chain(*sides))
        images = list(data.images)
        if any(image.ndim == 3 for image in images):
            images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
        is_test = np.arange(len(data)) >= len(sides[0]) if len(sides) > 1 else None
        return cls(images, data.labels, is_test)

    def divide(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first labelled images, the others in a random order, and the test images."""
        random = np.random.default_rng(seed)
        order = random.permutation(len(self.labels))
        members = [order[self.labels[order] == own] for own in np.unique(self.labels)]
        thirds = np.concatenate([own[: len(own) // 3] for own in members])
        test = thirds if self.is_test is None else np.flatnonzero(self.is_test)
        pool = random.permutation(np.setdiff1d(order, test))
        first = np.unique(self.labels[pool], return_index=True)[1]
        return pool[first], np.delete(pool, first), test


def some_of_each(labels: list[str], most: int) -> np.ndarray:
    """The positions of a seeded sample of each class."""
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled = np.array(labels)[order]
    return np.concatenate([order[shuffled == own][:most] for own in np.unique(labels)])


def show(name: str, figures: dict[str, float]) -> None:
    print(f"{name:12}", *(f" {key}: {value:.1f}" for key, value in figures.items()), flush=True)


def labels_needed(curve: np.ndarray, goal: float) -> float:
    """Where a mean curve first reaches the goal. One that never does counts as 110."""
    if curve.max() < goal:
        return BUDGET + BATCH
    at = int(np.argmax(curve >= goal))
    return BATCH * float(np.interp(goal, curve[at - 1 : at + 1], [at - 1, at])) if at else 0


def rounds(
    store: FeatureStore, labels: np.ndarray, first: np.ndarray, pool: np.ndarray, deep: bool | None
) -> Iterator[Recognizer]:
    """The model at the start and after each batch of its suggestions, by the public methods."""
    model = Recognizer(deep=deep).fit(store.select(first), labels[first])
    yield model
    for _ in range(BUDGET // BATCH):
        picks = model.suggest(store.select(pool), BATCH)
        yield model.add(store.select(pool[picks]).images, labels[pool[picks]])
        pool = np.delete(pool, picks)


def suggest(options: argparse.Namespace) -> None:
    """Random labels are added to the same first model, whose recipe `add` keeps."""
    needs = []
    for folder in options.sets:
        pile, curves, randoms = Pile.read(folder), [], []
        store, labels = FeatureStore(pile.images), pile.labels
        for seed in range(options.seeds):
            first, pool, test = pile.divide(seed)
            asked = store.select(test), labels[test]
            curves.append(
                [own.score(*asked) for own in rounds(store, labels, first, pool, options.deep)]
            )
            start = Recognizer(deep=options.deep).fit(store.select(first), labels[first])
            draws = (pool[:count] for count in (30, BUDGET))
            models = (copy(start).add(store.select(own).images, labels[own]) for own in draws)
            randoms.append([own.score(*asked) for own in models])
        curve, random = 100 * np.mean(curves, axis=0), 100 * np.mean(randoms, axis=0)
        needs.append(labels_needed(curve, random[1]))
        figures = {"30 random": random[0], "30 suggested": curve[30 // BATCH]}
        figures |= {"100 random": random[1], "100 suggested": curve[-1], "needed": needs[-1]}
        show(folder.name, figures)
    show("mean", {"needed": np.mean(needs)})


def discover(options: argparse.Namespace) -> None:
    """The classes met in 20 labels, when only two are known and the others are five times rarer."""
    for folder in options.sets:
        pile, runs = Pile.read(folder), []
        store, labels = FeatureStore(pile.images), pile.labels
        for seed in range(options.seeds):
            first, pool, _ = pile.divide(seed)
            random = np.random.default_rng(seed)
            first = random.permutation(first)[:2]
            pool = pool[np.isin(labels[pool], labels[first]) | (random.random(len(pool)) < 0.2)]
            *_, model = itertools.islice(rounds(store, labels, first, pool, options.deep), 3)
            runs.append([len(set(labels[np.r_[first, pool[: 2 * BATCH]]])), len(model.classes_)])
        show(folder.name, dict(zip(("random", "suggested"), np.mean(runs, axis=0), strict=True)))


def quick_features(pile: Pile) -> tuple[Callable[[np.ndarray], np.ndarray], object]:
    """A function from the labelled images to samples (n, views, d) of all, and their classifier.

    What learns without labels is fitted once. The blend has plain views and shortened blocks.
    """
    some = some_of_each(pile.labels, 3)
    model = Recognizer("sar" if pile.is_test is not None else "blend")
    stages = model.fit([pile.images[i] for i in some], pile.labels[some]).model_.stages
    prepared = stages.prepare_images(pile.images)
    if stages.radar:
        samples = stages.transform_views(prepared, 150)
        return lambda _: samples, stages.classify
    codes, weights = stages.project
    blocks = as_blocks(codes.transform(stages.describe_views(prepared, [0])))
    rows = as_records(
        {
            name: PCA(min(128, block.shape[1]), random_state=0).fit_transform(block)
            for name, block in blocks.items()
        }
    )

    def weighed(known: np.ndarray) -> np.ndarray:
        return clone(weights).fit(rows[known], pile.labels[known]).transform(rows)[:, None]

    return weighed, clone(stages.classify).set_params(sparsity=0, ridge=0.015)


def quick_curve(pile: Pile, features: Callable, classifier: object, seed: int, rule: str) -> list:
    known, pool, test = pile.divide(seed)
    curve = []
    for _ in range(BUDGET // BATCH + 1):
        samples = features(known)
        plain, rows = samples[:, 0], np.concatenate(samples[known])
        fitted = clone(classifier).fit(rows, pile.labels[known].repeat(samples.shape[1]))
        curve.append(100 * fitted.score(plain[test], pile.labels[test]))
        picks = np.arange(BATCH)
        if rule != "random":
            margins = suggesting.margins_of(fitted.class_residuals(plain[pool]))
            picks = margins.argsort()[:BATCH]
        if rule == "suggest":
            picks = suggesting.pick(fitted, plain[pool], margins, plain[known], BATCH)
        known, pool = np.r_[known, pool[picks]], np.delete(pool, picks)
    return curve


def settings(options: argparse.Namespace) -> None:
    """The labels that each set needs with the settings that are best on the others."""
    grid = [dict(zip(SETTINGS, own, strict=True)) for own in itertools.product(*SETTINGS.values())]
    shipped = {name: getattr(suggesting, name) for name in SETTINGS}
    table = []
    for folder in options.sets:
        pile, curves = Pile.read(folder), []
        parts = quick_features(pile)
        for rule, own in [
            ("random", shipped),
            ("margin", shipped),
            *(("suggest", g) for g in grid),
        ]:
            with mock.patch.multiple(suggesting, **own):
                runs = [quick_curve(pile, *parts, seed, rule) for seed in range(options.seeds)]
            curves.append(np.mean(runs, axis=0))
        table.append([labels_needed(curve, curves[0][-1]) for curve in curves[1:]])
        print(folder.name, np.round(table[-1], 1), flush=True)
    margin, needs = np.array(table)[:, 0], np.array(table)[:, 1:]
    left_out = needs[np.arange(len(needs)), (needs.sum(axis=0) - needs).argmin(axis=1)]
    columns = {"margin": margin, "left out": left_out, "shipped": needs[:, grid.index(shipped)]}
    for row, folder in enumerate(options.sets):
        show(folder.name, {name: own[row] for name, own in columns.items()})
    show("mean", {name: own.mean() for name, own in columns.items()})


def audit(options: argparse.Namespace) -> None:
    """With 5% of labels changed at random, over all seeds; and with none changed."""
    for folder in options.sets:
        pile = Pile.read(folder)
        kept = (
            np.flatnonzero(~pile.is_test) if pile.is_test is not None else range(len(pile.labels))
        )
        images = [pile.images[i] for i in kept]
        classes, truths = np.unique(pile.labels[kept], return_inverse=True)

        def named(labels: np.ndarray, images: list = images) -> list[int]:
            found = run_audit(Dataset.from_arrays(images, labels), deep=options.deep)
            return [own.position for own in found.suspects]

        counts = np.zeros(3)
        for seed in range(options.seeds):
            random, labels = np.random.default_rng(seed), truths.copy()
            wrong = random.permutation(len(labels))[: round(0.05 * len(labels))]
            labels[wrong] = (labels[wrong] + random.integers(1, len(classes), len(wrong))) % len(
                classes
            )
            suspects = named(labels)
            counts += np.isin(suspects, wrong).sum(), len(wrong), len(suspects)
        accuracy = Recognizer(deep=options.deep).fit(images, truths).expected_accuracy_
        figures = {"model right": 100 * accuracy, "wrong named": 100 * counts[0] / counts[1]}
        figures["named wrong"] = 100 * counts[0] / max(counts[2], 1)
        show(folder.name, figures | {"named when clean": len(named(truths))})


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (suggest, settings, discover, audit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--deep", action="store_const", const=None, default=False)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    tasks[arguments.task](arguments)

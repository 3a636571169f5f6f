"""The default recipe on many kinds of image, beside the released one and the DINOv2 script.

python benchmarks/few_shot.py accuracy SET... [--released PYTHON] [--shots 1 5 20] [--draws 3]
python benchmarks/few_shot.py unlabelled SET...
python benchmarks/few_shot.py settings SET...
python benchmarks/few_shot.py speed SET...

Each SET is a folder of class folders. PYTHON is an interpreter that has the release installed.
"""

import argparse
import itertools
import json
import subprocess
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import dinov2_script
from sparsight import Recognizer
from sparsight.classifiers import KernelCRC
from sparsight.datasets import Dataset, load
from sparsight.features import BlockWeights, Frame, PatchCodes, weighing
from sparsight.recipes.named.blend import NETWORK_SIDE, blend_stages, network_of
from sparsight.recognizer import FeatureStore
from timing import best_time

MOST_A_CLASS = 60
MOST_UNLABELLED = 300
RELEASED = """
import json, sys, sparsight
train, labels, test = json.load(sys.stdin)
json.dump(sparsight.Recognizer().fit(train, labels).predict(test).tolist(), sys.stdout)
"""
SETTINGS = {"selectivity": (2, 5, 10), "shrinkage": (0.3, 100), "gamma": (0.05, 0.15, 0.4)}


def read(folder: Path) -> tuple[list[str], np.ndarray, list[np.ndarray]]:
    """Paths, labels and images: a seeded sample of any large class, all grey or all colour."""
    data: Dataset = load(folder)
    kept = draw(data.labels, MOST_A_CLASS, 99, spare=0)[0]
    images = [data.images[i] for i in kept]
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    return [str(data.paths[i]) for i in kept], data.labels[kept], images


def draw(labels: np.ndarray, shots: int, seed: int, spare: int = 5) -> list[np.ndarray]:
    """Training and test positions. A small class keeps `spare` of its images for the test."""
    random = np.random.default_rng([seed, shots])
    members = [random.permutation(np.flatnonzero(labels == own)) for own in np.unique(labels)]
    train = np.sort(np.concatenate([own[: min(shots, len(own) - spare)] for own in members]))
    return [train, random.permutation(np.setdiff1d(np.arange(len(labels)), train))]


def show(name: str, figures: dict[str, float]) -> None:
    print(
        f"{name:22}", "  ".join(f"{key} {value:.1f}" for key, value in figures.items()), flush=True
    )


def released_answers(python: str, train: list[str], labels: list[str], test: list[str]) -> list:
    job = json.dumps([train, labels, test])
    done = subprocess.run(
        [python, "-c", RELEASED], input=job, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def unlabelled_gains(store: FeatureStore, labels: np.ndarray, seed: int, deep: bool | None) -> dict:
    """Points gained from 5 a class. The pool is apart from the test, as it comes or made hostile.

    For the hostile one a quarter of the classes become strangers, and half of the rest are rare.
    """
    train, rest = draw(labels, 5, seed)
    pool, test = rest[: len(rest) // 2][:MOST_UNLABELLED], rest[len(rest) // 2 :]
    random = np.random.default_rng(seed)
    classes = random.permutation(np.unique(labels))
    known = classes[max(1, len(classes) // 4) :]
    skewed = pool[~np.isin(labels[pool], known[::2]) | (random.random(len(pool)) < 0.15)]
    only_known = [own[np.isin(labels[own], known)] for own in (train, test)]
    gains = {}
    for name, (own, others), unlabelled in (
        ("even", (train, test), pool),
        ("hostile", only_known, skewed),
    ):
        scores = [
            Recognizer(deep=deep)
            .fit(store.select(own), labels[own], given)
            .score(store.select(others), labels[others])
            for given in (None, store.select(unlabelled).images)
        ]
        gains[f"{name} pool{', no torch' * (deep is False)}"] = 100 * (scores[1] - scores[0])
    return gains


def accuracy(options: argparse.Namespace) -> None:
    results: dict[int, list[dict[str, float]]] = {shots: [] for shots in options.shots}
    for folder in options.sets:
        paths, labels, images = read(folder)
        embeddings = dinov2_script.embed(paths)
        stores = {None: FeatureStore(images), False: FeatureStore(images)}
        for shots in options.shots:
            runs = []
            for seed in range(options.draws if shots == 5 else -(-options.draws // 2)):
                train, test = draw(labels, shots, seed)
                script = dinov2_script.classifier(embeddings[train], labels[train])
                answers = {"script": script.predict(embeddings[test])}
                if options.released:
                    sides = (
                        [paths[i] for i in train],
                        labels[train].tolist(),
                        [paths[i] for i in test],
                    )
                    answers["released"] = np.array(released_answers(options.released, *sides))
                for name, deep in (("no torch", False), ("default", None)):
                    model = Recognizer(deep=deep).fit(stores[deep].select(train), labels[train])
                    answers[name] = model.predict(stores[deep].select(test))
                runs.append(
                    {name: 100 * np.mean(own == labels[test]) for name, own in answers.items()}
                )
            results[shots].append({name: np.mean([run[name] for run in runs]) for name in runs[0]})
            show(f"{folder.name}, {shots}", results[shots][-1])
    for shots, rows in results.items():
        show(f"mean, {shots}", {name: np.mean([row[name] for row in rows]) for name in rows[0]})


def unlabelled(options: argparse.Namespace) -> None:
    rows = []
    for folder in options.sets:
        _, labels, images = read(folder)
        row: dict[str, float] = {}
        for deep in (False,) if options.no_deep else (False, None):
            store = FeatureStore(images)
            runs = [unlabelled_gains(store, labels, seed, deep) for seed in range(options.draws)]
            row |= {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        rows.append(row)
        show(folder.name, row)
    show("mean", {name: np.mean([row[name] for row in rows]) for name in rows[0]})


def settings(options: argparse.Namespace) -> None:
    """Each set's accuracy with the settings that are best on the others. Views are plain."""
    grid = [
        dict(zip(SETTINGS, values, strict=True)) for values in itertools.product(*SETTINGS.values())
    ]
    table = np.zeros((len(options.sets), len(grid)))
    for row, folder in zip(table, options.sets, strict=True):
        _, labels, images = read(folder)
        frame = Frame(NETWORK_SIDE).suited_to(images[::10])
        stages = blend_stages(frame, None if options.no_deep else network_of(), None)
        described = FeatureStore(images).described(replace(stages, views=None))
        for seed in range(options.draws):
            train, test = draw(labels, 5, seed)
            blocks = PatchCodes().fit(described[train]).transform(described)
            for column, own in enumerate(grid):
                with mock.patch.multiple(
                    weighing, _SELECTIVITY=own["selectivity"], _SHRINKAGE=own["shrinkage"]
                ):
                    rows = (
                        BlockWeights(stages.project[1].prior)
                        .fit(blocks[train], labels[train])
                        .transform(blocks)
                    )
                coder = KernelCRC(gamma=own["gamma"]).fit(rows[train], labels[train])
                row[column] += 100 * coder.score(rows[test], labels[test]) / options.draws
    shipped = grid.index({"selectivity": 5, "shrinkage": 0.3, "gamma": 0.15})
    chosen = (table.sum(axis=0) - table).argmax(axis=1)
    for folder, row, column in zip(options.sets, table, chosen, strict=True):
        show(folder.name, {"left out": row[column], "shipped": row[shipped]})
        print(" " * 22, grid[column])
    means = {
        "left out": table[np.arange(len(table)), chosen].mean(),
        "shipped": table[:, shipped].mean(),
    }
    show("mean", means | {"worst setting": table.mean(axis=0).min()})


def speed(options: argparse.Namespace) -> None:
    """Images a second from files to labels. The script gets its better batch size."""
    for folder in options.sets:
        paths, labels, _ = read(folder)
        train, test = draw(labels, 2, 0)
        queries = [paths[i] for i in test[:96]]
        runs = [partial(dinov2_script.embed, queries, batch) for batch in (4, dinov2_script.BATCH)]
        rates = {"script": len(queries) / min(best_time(run, 1)[0] for run in runs)}
        for name, deep in (("network", True), ("no torch", False)):
            model = Recognizer(deep=deep).fit([paths[i] for i in train], labels[train])
            rates[name] = (
                len(queries) / best_time(partial(model.predict, queries), 1 if deep else 3)[0]
            )
        show(folder.name, rates)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (accuracy, unlabelled, settings, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--released")
    parser.add_argument("--shots", nargs="+", type=int, default=[1, 5, 20])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--no-deep", action="store_true", help="for unlabelled and settings")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    tasks[arguments.task](arguments)

"""The default recipe on many kinds of image, beside the released one and the DINOv2 script.

python benchmarks/few_shot.py accuracy SET... [--released PYTHON] [--shots 1 5 20] [--draws 3]
python benchmarks/few_shot.py steps SET... [--no-deep] [--draws 3]
python benchmarks/few_shot.py speed SET...

Each SET is a folder of class folders. PYTHON is an interpreter that has the release installed.
"""

import argparse
import itertools
import json
import subprocess
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import dinov2_script
from sparsight import Recognizer
from sparsight.classifiers import KernelCRC
from sparsight.datasets import Dataset, load
from sparsight.features import BlockWeights, Frame, PatchCodes, SemiSupervisedWhitening, weighing
from sparsight.recipes.named.blend import NETWORK_SIDE, blend_stages, network_of
from sparsight.recognizer import FeatureStore
from timing import best_time

MOST_A_CLASS = 40
RELEASED = """
import json, sys, sparsight
train, labels, test = json.load(sys.stdin)
json.dump(sparsight.Recognizer().fit(train, labels).predict(test).tolist(), sys.stdout)
"""
SETTINGS = {"selectivity": (2, 5), "shrinkage": (0.3, 100), "gamma": (0.05, 0.15, 0.4)}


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
        f"{name:22}", "  ".join(f"{key} {value:.2f}" for key, value in figures.items()), flush=True
    )


def released_answers(python: str, train: list[str], labels: list[str], test: list[str]) -> list:
    job = json.dumps([train, labels, test])
    done = subprocess.run(
        [python, "-c", RELEASED], input=job, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def unlabelled_gains(blocks: np.ndarray, labels: np.ndarray, prior: dict, seed: int) -> dict:
    """Points gained at 5 a class. The pool is apart from the test, as it comes or made hostile.

    For the hostile one a quarter of the classes become strangers, and half of the rest are rare.
    """
    train, rest = draw(labels, 5, seed)
    pool, test = np.split(rest, [2 * len(rest) // 3])
    random = np.random.default_rng(seed)
    classes = random.permutation(np.unique(labels))
    known = classes[max(1, len(classes) // 4) :]
    skewed = pool[~np.isin(labels[pool], known[::2]) | (random.random(len(pool)) < 0.15)]
    few, others = (own[np.isin(labels[own], known)] for own in (train, test))
    gains = {}
    for name, own, given, asked in (("even", train, pool, test), ("hostile", few, skewed, others)):
        rows = BlockWeights(prior).fit(blocks[own], labels[own]).transform(blocks)
        step = SemiSupervisedWhitening().fit(rows[own], labels[own], unlabelled=rows[given])
        before, after = (
            KernelCRC().fit(each[own], labels[own]).score(each[asked], labels[asked])
            for each in (rows, step.transform(rows))
        )
        gains[name] = 100 * (after - before)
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


def steps(options: argparse.Namespace) -> None:
    """The blend's steps at 5 a class, with plain views, on features that are computed once.

    It gives each set's accuracy with the settings that are best on the others, and the gains from
    unlabelled images.
    """
    grid = [dict(zip(SETTINGS, own, strict=True)) for own in itertools.product(*SETTINGS.values())]
    table, gains = np.zeros((len(options.sets), len(grid))), []
    for row, folder in zip(table, options.sets, strict=True):
        _, labels, images = read(folder)
        frame = Frame(NETWORK_SIDE).suited_to(images[::10])
        stages = blend_stages(frame, None if options.no_deep else network_of(), None)
        described, prior, runs = FeatureStore(images).described(stages), stages.project[1].prior, []
        for seed in range(options.draws):
            train, test = draw(labels, 5, seed)
            blocks = PatchCodes().fit(described[train]).transform(described)
            runs.append(unlabelled_gains(blocks, labels, prior, seed))
            for column, own in enumerate(grid):
                constants = {"_SELECTIVITY": own["selectivity"], "_SHRINKAGE": own["shrinkage"]}
                with mock.patch.multiple(weighing, **constants):
                    rows = BlockWeights(prior).fit(blocks[train], labels[train]).transform(blocks)
                coder = KernelCRC(gamma=own["gamma"]).fit(rows[train], labels[train])
                row[column] += 100 * coder.score(rows[test], labels[test]) / options.draws
        gains.append({name: np.mean([run[name] for run in runs]) for name in runs[0]})
    shipped = grid.index({"selectivity": 5, "shrinkage": 0.3, "gamma": 0.15})
    chosen = (table.sum(axis=0) - table).argmax(axis=1)
    rows = [
        {"left out": row[column], "shipped": row[shipped], **gain}
        for row, column, gain in zip(table, chosen, gains, strict=True)
    ]
    for folder, row in zip(options.sets, rows, strict=True):
        show(folder.name, row)
    means = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    show("mean", means | {"worst setting": table.mean(axis=0).min()})


def speed(options: argparse.Namespace) -> None:
    """Images a second from files to labels. The script gets its better batch size."""
    for folder in options.sets:
        paths, labels, _ = read(folder)
        train, test = draw(labels, 2, 0)
        queries = [paths[i] for i in test[:48]]
        runs = [partial(dinov2_script.embed, queries, batch) for batch in (4, dinov2_script.BATCH)]
        rates = {"script": len(queries) / min(best_time(run, 1)[0] for run in runs)}
        for name, deep in (("network", True), ("no torch", False)):
            model = Recognizer(deep=deep).fit([paths[i] for i in train], labels[train])
            rates[name] = (
                len(queries) / best_time(partial(model.predict, queries), 1 if deep else 3)[0]
            )
        show(folder.name, rates)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (accuracy, steps, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--released")
    parser.add_argument("--shots", nargs="+", type=int, default=[1, 5, 20])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--no-deep", action="store_true", help="for steps")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    tasks[arguments.task](arguments)

"""What penalties, masks and looks gain in recognition: python benchmarks/coding_options.py DATA

DATA holds mstar/, CroppedYale/ and orl/. Features are plain pixels. Options are chosen by
three-fold cross-validation on the training images. Figures are percent right, over three draws.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV

from sparsight import SRC
from sparsight.datasets import Dataset, load, split_by_protocol
from sparsight.features import Resample

PENALTIES = [0.003, 0.015, 0.05, 0.15]
GRIDS = {
    "Lasso": (SRC(), {"penalty": PENALTIES}),
    "Elastic net": (SRC(), {"penalty": PENALTIES[:3], "l2_penalty": [0.01, 0.1, 1]}),
    "Locality": (SRC(), {"penalty": PENALTIES, "locality": [1, 3]}),
    "Groups by class": (SRC("group"), {"penalty": [*PENALTIES[1:], 0.5]}),
    "OMP": (SRC("omp"), {"n_nonzero": [3, 10, 30]}),
    "Positive OMP": (SRC("omp", positive=True), {"n_nonzero": [3, 10, 30]}),
}
N_DRAWS = 3
MOST_QUERIES = 900


@dataclass(frozen=True)
class Draw:
    train: np.ndarray
    labels: np.ndarray
    queries: np.ndarray  # images, in random order within each class
    truth: np.ndarray


def draws(
    images: np.ndarray, labels: np.ndarray, may_train: np.ndarray, count: int
) -> Iterator[Draw]:
    """`count` training images a class. Queries are those that may not train, or else the rest."""
    rng = np.random.default_rng(0)
    for _ in range(N_DRAWS):
        pools = (np.flatnonzero(may_train & (labels == label)) for label in np.unique(labels))
        train = np.concatenate([rng.choice(pool, count, replace=False) for pool in pools])
        rest = (
            np.flatnonzero(~may_train)
            if not may_train.all()
            else np.delete(np.arange(len(labels)), train)
        )
        test = rng.permutation(rest)[:MOST_QUERIES]
        test = test[np.argsort(labels[test], kind="stable")]
        yield Draw(flat(images[train]), labels[train], images[test], labels[test])


def flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)


def data_sets(data: Path) -> Iterator[tuple[str, list[Draw]]]:
    split = split_by_protocol(data / "mstar", "mstar-paper")
    chips = Dataset.read([*split.train, *split.test])
    images = Resample(20, crop=80, dtype=np.float32).transform(chips.images)
    yield (
        "MSTAR, 30",
        list(
            draws(images, np.asarray(chips.labels), np.arange(len(images)) < len(split.train), 30)
        ),
    )
    for name, folder, count in (("Yale B", "CroppedYale", 8), ("ORL", "orl", 3)):
        faces = load(data / folder)
        images = Resample((24, 21), dtype=np.float32).transform(faces.images)
        yield (
            f"{name}, {count}",
            list(draws(images, np.asarray(faces.labels), np.ones(len(images), bool), count)),
        )


def answers(draw: Draw) -> Iterator[tuple[str, np.ndarray]]:
    queries, models = flat(draw.queries), {}
    for name, (model, grid) in GRIDS.items():
        models[name] = GridSearchCV(model, grid, cv=3).fit(draw.train, draw.labels).best_estimator_
        yield name, models[name].predict(queries)

    starts = np.searchsorted(draw.truth, draw.truth)
    sets = starts + (np.arange(len(starts)) - starts) // 3
    yield "Three looks, lasso", models["Lasso"].predict_sets(queries, sets)
    yield "Three looks, OMP", models["OMP"].predict_sets(queries, sets)
    yield (
        "Three looks, OMP with shared atoms",
        models["OMP"].predict_sets(queries, sets, shared_atoms=True),
    )

    rng = np.random.default_rng(0)
    seen = np.ones(draw.queries.shape, bool)
    height, width = (side // 2 for side in seen.shape[1:])
    for own, top, left in zip(
        seen, *rng.integers((height + 1, width + 1), size=(len(seen), 2)).T, strict=True
    ):
        own[top : top + height, left : left + width] = False
    covered = np.where(flat(seen), queries, rng.random(queries.shape, np.float32) * queries.max())
    yield "A quarter covered, lasso", models["Lasso"].predict(covered)
    yield (
        "A quarter covered, lasso with its mask",
        models["Lasso"].predict(covered, mask=flat(seen)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    titles, rows = [], {}
    for title, each in data_sets(parser.parse_args().data):
        titles.append(title)
        for draw in each:
            for name, labels in answers(draw):
                rows.setdefault(name, []).append(100 * np.mean(labels == draw.truth))
    print(f"| Training images a class | {' | '.join(titles)} |\n{'|---' * (1 + len(titles))}|")
    for name, scores in rows.items():
        means = np.reshape(scores, (-1, N_DRAWS)).mean(axis=1)
        print(f"| {name} | {' | '.join(f'{mean:.1f}' for mean in means)} |")


if __name__ == "__main__":
    main()

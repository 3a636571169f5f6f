"""What could explain the differences from the papers: one choice is changed in each row.

    python benchmarks/paper_differences.py sar MSTAR      # every fifth test chip
    python benchmarks/paper_differences.py faces YALE_B   # the first split

None of this feeds back into `sparsight reproduce`.
"""

import argparse
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from sparsight import SRC
from sparsight.datasets import Dataset, split_by_protocol
from sparsight.evaluation.cache import Cache
from sparsight.features import PCA, Crop, Flatten, Resample
from sparsight.reproduce import mixed_trials, sar_trials
from sparsight.reproduce.mixed_splits import choose_study

SPACES = {
    "Down-sample": (100, 400, 1600),
    "PCA": (25, 100, 400),
    "Crop": (44, 64, 80),
}
Sides = list[np.ndarray]


def show(*cells: object) -> None:
    texts = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def sar_spaces(chips: Sides) -> dict[str, Sides]:
    pca = PCA(max(SPACES["PCA"])).fit(chips[0])
    steps = {f"Down-sample {n}": Resample(round(n**0.5)) for n in SPACES["Down-sample"]}
    steps |= {f"Crop {side}": Crop(side) for side in SPACES["Crop"]}
    spaces = {name: flat(step, chips) for name, step in steps.items()}
    coordinates = [pca.transform(side) for side in chips]
    return spaces | {f"PCA {n}": [side[:, :n] for side in coordinates] for n in SPACES["PCA"]}


def flat(step: Crop | Resample, chips: Sides) -> Sides:
    return [Flatten().transform(step.transform(side)) for side in chips]


def sar(data: Path) -> None:
    split = split_by_protocol(data, "mstar-paper")
    train, test = Dataset.read(split.train), Dataset.read(split.test[::5])
    chips = [Crop(80).transform(side.images).astype(np.float32) for side in (train, test)]
    usual = sar_spaces(chips)
    columns = [f"{kind} {size}" for kind, sizes in SPACES.items() for size in sizes]

    def row(
        title: str, spaces: dict[str, Sides], build: Callable[..., Any], names: Iterable[str]
    ) -> None:
        scores = {}
        for name in names:
            atoms, queries = spaces[name]
            model = build(atoms, sar_trials.Space(*name.split()))
            scores[name] = float(model.fit(atoms, train.labels).score(queries, test.labels))
        show(title, *(scores.get(name, "") for name in columns))

    def src(atoms: np.ndarray, space: sar_trials.Space) -> SRC:
        return sar_trials.build_src(atoms)

    def svm(atoms: np.ndarray, space: sar_trials.Space) -> Any:
        return sar_trials.build_svm(atoms, space, normalised=True)

    standardised = partial(make_pipeline, StandardScaler())
    small, components = columns[:3], columns[3:6]
    aliased = {
        name: flat(Resample(round(size**0.5), antialias=False), chips)
        for name, size in zip(small, SPACES["Down-sample"], strict=True)
    }
    # The paper does not say how its chips were rendered.
    powers = sar_spaces([side**2 for side in chips])
    show("Change", *columns)
    row("SRC, unchanged", usual, src, columns)
    row("SRC, error bound 0.01", usual, lambda *_: sar_trials.DenseSRC(max_error=0.01), columns)
    row("SRC, two-by-two interpolation", aliased, src, small)
    row("SRC, squared magnitudes", powers, src, small + components)
    row("SRC, standardised", usual, lambda *given: standardised(src(*given)), components)
    row("SVM, unchanged", usual, svm, small + components)
    row("SVM, two-by-two interpolation", aliased, svm, small)
    row("SVM, squared magnitudes", powers, svm, small + components)
    row(
        "SVM, standardised", usual, lambda *given: standardised(svm(*given)[-1]), small + components
    )
    defaults = make_pipeline(MinMaxScaler((-1, 1)), SVC(gamma="auto"))
    row("SVM, LIBSVM's default scaling and width", usual, lambda *_: defaults, components)


def faces(data: Path) -> None:
    study = choose_study(data, None, [0])
    images, dimensions = Dataset.read(study.entries), study.published.dimensions
    kinds = mixed_trials.extractors("vgg16", 2, None)

    def features(kind: mixed_trials.Extractor) -> mixed_trials.Features:
        return mixed_trials.extract(kind, images, Cache(None), lambda count: None)

    def row(title: str, method: mixed_trials.Method, *used: mixed_trials.Features) -> None:
        found = mixed_trials.run_split(method, used, images.labels, study.splits[0], dimensions)
        show(title, *found["accuracy"], found["variance"][0])

    methods, pixels = mixed_trials.METHODS, features(kinds["pixels"])
    show("Change", *dimensions, "Variance in 25")
    row("SRC, unchanged", methods["SRC"], pixels)
    row("SRC, no whitening", replace(methods["SRC"], pca=PCA()), pixels)
    row("M-JSR's classifier on pixels", methods["M-JSR"], pixels)
    for name in ("DLRR", "SDD"):
        cleaner = methods[name].cleaner
        row(f"{name}, unchanged", methods[name], pixels)
        for title, change in (("tolerance 1e-6", {"tol": 1e-6}), ("ridge 0.1", {"ridge": 0.1})):
            changed = replace(methods[name], cleaner=replace(cleaner, **change))
            row(f"{name}, {title}", changed, pixels)
        row(f"{name}, after PCA", replace(methods["SRC"], classifier=cleaner), pixels)
    for title, n_steps in (("unchanged", 2), ("no logarithm", 1)):
        gabor, deep = (
            features(replace(own, stages=replace(own.stages, prepare=own.stages.prepare[:n_steps])))
            for own in (kinds["gabor"], kinds["deep"])
        )
        row(f"D-AJSR, {title}", methods["D-AJSR"], deep)
        row(f"M-JSR, {title}", methods["M-JSR"], gabor, deep)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paper", choices=("sar", "faces"))
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    {"sar": sar, "faces": faces}[arguments.paper](arguments.data)


if __name__ == "__main__":
    main()

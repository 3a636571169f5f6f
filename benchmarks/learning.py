"""Time dictionary learning beside SPAMS: python benchmarks/learning.py DATA

DATA holds kodak/. The goal is the objective, on other photographs, that SPAMS reaches with 100
batches of 512 patches. Each side gets the batch size and number of batches that reach it soonest.
"""

from kernels import INSTRUCTION_SET  # isort: skip

import argparse
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import spams
import threadpoolctl

from solver_peers import THREADS
from solver_problems import photograph_patches
from sparsight.learning import DictionaryLearning
from sparsight.solvers import lasso
from timing import best_time

PENALTY = 0.15
BATCH_SIZES = (256, 512, 1024)
COUNTS = [1024 * count for count in (15, 18, 21, 25, 30, 35, 42, 50, 60, 70, 85, 100)]

#: From the number of atoms, the batch size and the patches, to the atoms.
Learner = Callable[[int, int, np.ndarray], np.ndarray]


def by_sparsight(n_atoms: int, batch_size: int, patches: np.ndarray) -> np.ndarray:
    return DictionaryLearning(n_atoms, PENALTY, batch_size).fit(patches).components_


def by_spams(n_atoms: int, batch_size: int, patches: np.ndarray) -> np.ndarray:
    steps = {"batchsize": batch_size, "iter": len(patches) // batch_size, "numThreads": THREADS}
    return spams.trainDL(patches.T, K=n_atoms, lambda1=PENALTY, verbose=False, **steps).T


def objective(atoms: np.ndarray, patches: np.ndarray) -> float:
    codes = lasso(atoms, patches, PENALTY)
    return np.mean(codes.residual_norm**2 / 2 + PENALTY * abs(codes.coef).sum(axis=1))


def soonest(
    learn: Learner, n_atoms: int, train: np.ndarray, test: np.ndarray, goal: float
) -> tuple[float, str]:
    """The least time to the goal, and the setting that gives it."""
    results = [(np.inf, "never")]
    for size in BATCH_SIZES:
        run = partial(learn, n_atoms, size)
        found = bisect_left(
            COUNTS, True, key=lambda n, run=run: objective(run(train[:n]), test) <= goal
        )
        if found < len(COUNTS):
            seconds, _ = best_time(partial(run, train[: COUNTS[found]]), 2)
            results.append((seconds, f"{COUNTS[found] // size} batches of {size}"))
    return min(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--atoms", type=int, nargs="+", default=[256, 1024])
    arguments = parser.parse_args()

    threadpoolctl.threadpool_limits(THREADS)
    train, test = photograph_patches(arguments.data)
    print(f"{INSTRUCTION_SET}, {THREADS} threads, float32\n")
    print("| Atoms | Goal | sparsight | SPAMS | Ratio |\n|---|---|---|---|---|")
    for n_atoms in arguments.atoms:
        seconds, atoms = best_time(partial(by_spams, n_atoms, 512, train[:51200]), 2)
        goal = objective(atoms, test)
        ours = soonest(by_sparsight, n_atoms, train, test, goal)
        theirs = min((seconds, "100 batches of 512"), soonest(by_spams, n_atoms, train, test, goal))
        cells = " | ".join(f"{time:.2f} s, {setting}" for time, setting in (ours, theirs))
        print(f"| {n_atoms:,} | {goal:.4f} | {cells} | {theirs[0] / ours[0]:.1f}x |", flush=True)


if __name__ == "__main__":
    main()

"""Time the elastic net, weights, masks, groups and sets: python benchmarks/solver_penalties.py DATA

DATA holds mstar/ and kodak/. A ratio is printed only once the objectives agree.
"""

from kernels import INSTRUCTION_SET  # isort: skip

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skglm
import spams
import threadpoolctl
from sklearn.linear_model import ElasticNet

import solver_problems as problems
from solver_peers import THREADS, Lasso, Omp, Solver
from solver_problems import Problem
from solver_race import TOLERANCE, ratio_text, time_solver
from sparsight.solvers import group_lasso, lasso, omp, simultaneous_omp

#: Each signal's objective, from the leading signals' dense codes.
Objective = Callable[[np.ndarray], np.ndarray]
LOOSEST_FIRST = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6)
FEWEST_FIRST = (10, 15, 20, 30, 45, 70, 100, 150, 250, 400, 700, 1200, 2000)
# These run on one thread, and are credited with a perfect use of the others.
SERIAL = ("skglm", "scikit-learn")


@dataclass(frozen=True)
class Contest:
    problem: Problem
    ours: Solver
    objective: Objective
    #: Each peer's settings, from the cheapest up. It gets the first that reaches our objective.
    peers: dict[str, list[Solver]]
    tolerance: float = TOLERANCE[Lasso]


def squared_errors(
    problem: Problem, coef: np.ndarray, mask: np.ndarray | None = None
) -> np.ndarray:
    residuals = problem.signals[: len(coef)] - coef @ problem.atoms
    return np.sum(residuals**2 * (1 if mask is None else mask[: len(coef)]), axis=1)


def one_by_one(atoms: np.ndarray, make: Callable[..., Any]) -> list[Solver]:
    """`make(row, tol)` gives a regression for the signal of that row."""

    def solve(tol: float, signals: np.ndarray) -> np.ndarray:
        models = (make(row, tol).set_params(fit_intercept=False) for row in range(len(signals)))
        return np.array(
            [each.fit(atoms.T, y).coef_ for each, y in zip(models, signals, strict=True)]
        )

    return [partial(solve, tol) for tol in LOOSEST_FIRST]


def elastic_net(problem: Problem, penalty: float, ridge: float) -> Contest:
    atoms, m = problem.atoms, problem.atoms.shape[1]
    scaled = {"alpha": (penalty + ridge) / m, "l1_ratio": penalty / (penalty + ridge)}
    options = {"lambda1": penalty, "lambda2": ridge, "numThreads": THREADS}
    return Contest(
        problem,
        lambda signals: lasso(atoms, signals, penalty, ridge).coef,
        lambda x: squared_errors(problem, x) / 2 + np.sum(penalty * abs(x) + ridge / 2 * x**2, 1),
        {
            "SPAMS": [lambda signals: spams.lasso(signals.T, D=atoms.T, **options).T],
            "skglm": one_by_one(atoms, lambda _, tol: skglm.ElasticNet(**scaled, tol=tol / m)),
            "scikit-learn": one_by_one(
                atoms, lambda _, tol: ElasticNet(**scaled, tol=tol, max_iter=10**4)
            ),
        },
    )


def weighted(problem: Problem, penalty: float) -> Contest:
    atoms, m = problem.atoms, problem.atoms.shape[1]
    shape = (len(problem.signals), len(atoms))
    weights = np.random.default_rng(0).uniform(0.5, 1.5, shape).astype(atoms.dtype)

    def by_spams(signals: np.ndarray) -> Any:
        own = weights[: len(signals)].T
        return spams.lassoWeighted(signals.T, atoms.T, own, lambda1=penalty, numThreads=THREADS).T

    def by_skglm(row: int, tol: float) -> Any:
        return skglm.WeightedLasso(penalty / m, weights[row].astype(float), tol=tol / m)

    return Contest(
        problem,
        lambda signals: lasso(atoms, signals, penalty, weights=weights[: len(signals)]).coef,
        lambda x: squared_errors(problem, x) / 2 + penalty * np.sum(weights[: len(x)] * abs(x), 1),
        {"SPAMS": [by_spams], "skglm": one_by_one(atoms, by_skglm)},
    )


def random_mask(problem: Problem) -> np.ndarray:
    """Three quarters of each signal's features."""
    order = np.random.default_rng(0).random(problem.signals.shape).argsort(axis=1)
    return order < 0.75 * problem.signals.shape[1]


def masked_lasso(problem: Problem, penalty: float) -> Contest:
    atoms, mask = problem.atoms, random_mask(problem)
    # SPAMS scales its penalty by the share of features that are observed.
    options = {"lambda1": penalty / mask.mean(), "numThreads": THREADS}
    return Contest(
        problem,
        lambda y: lasso(atoms, y, penalty, mask=mask[: len(y)]).coef,
        lambda x: squared_errors(problem, x, mask) / 2 + penalty * np.sum(abs(x), 1),
        {"SPAMS": [lambda y: spams.lassoMask(y.T, atoms.T, mask[: len(y)].T, **options).T]},
    )


def masked_omp(problem: Problem) -> Contest:
    atoms, mask = problem.atoms, random_mask(problem)
    options = {"L": 10, "eps": 0, "numThreads": THREADS}
    return Contest(
        problem,
        lambda y: omp(atoms, y, 10, mask=mask[: len(y)], selection="residual").coef,
        lambda x: squared_errors(problem, x, mask) + 1e-6,
        {"SPAMS": [lambda y: spams.ompMask(y.T, atoms.T, mask[: len(y)].T, **options).T]},
        TOLERANCE[Omp],
    )


def sets_of(problem: Problem, size: int) -> Contest:
    atoms = problem.atoms

    def by_spams(signals: np.ndarray) -> Any:
        starts = np.arange(0, len(signals), size, dtype=np.int32)
        return spams.somp(signals.T, atoms.T, starts, L=10, eps=0, numThreads=THREADS).T

    return Contest(
        problem,
        lambda y: (
            simultaneous_omp(atoms, y, np.arange(len(y)) // size, 10, selection="residual").coef
        ),
        lambda x: squared_errors(problem, x),
        {"SPAMS": [by_spams]},
        TOLERANCE[Omp],
    )


def groups_of(problem: Problem, size: int, penalty: float) -> Contest:
    atoms, m = problem.atoms[: len(problem.atoms) // size * size], problem.atoms.shape[1]
    problem = Problem(problem.name, atoms, problem.signals[:500])

    def by_spams(n_iter: int, signals: np.ndarray) -> np.ndarray:
        start = np.zeros((len(atoms), len(signals)), atoms.dtype, order="F")
        model = {
            "loss": "square",
            "regul": "group-lasso-l2",
            "size_group": size,
            "lambda1": penalty,
        }
        steps = {"max_it": n_iter, "tol": 0, "it0": 10**6, "L0": 1.0, "numThreads": THREADS}
        return spams.fistaFlat(signals.T, atoms.T, start, **model, **steps).T

    def objective(coef: np.ndarray) -> np.ndarray:
        norms = np.linalg.norm(coef.reshape(len(coef), -1, size), axis=2)
        return squared_errors(problem, coef) / 2 + penalty * norms.sum(axis=1)

    return Contest(
        problem,
        lambda signals: group_lasso(atoms, signals, np.arange(len(atoms)) // size, penalty).coef,
        objective,
        {
            "SPAMS": [partial(by_spams, n_iter) for n_iter in FEWEST_FIRST],
            "skglm": one_by_one(
                atoms, lambda _, tol: skglm.GroupLasso(size, penalty / m, tol=tol / m)
            ),
        },
    )


def contests(data: Path, dtype: str) -> Iterator[tuple[str, Callable[[], Contest]]]:
    mstar, patches = (make(data).astype(dtype) for make in (problems.mstar, problems.patches))
    gaussian = problems.grouped_gaussian().astype(dtype)
    for ridge in (0.01, 0.1):
        yield f"elastic net, MSTAR, ridge {ridge}", partial(elastic_net, mstar, 0.05, ridge)
    yield "weighted lasso, MSTAR", partial(weighted, mstar, 0.05)
    for problem, penalty in ((mstar, 0.04), (patches, 0.1)):
        yield f"masked lasso, {problem.name}", partial(masked_lasso, problem, penalty)
        yield f"masked OMP, {problem.name}", partial(masked_omp, problem)
        for size in (2, 8):
            yield f"sets of {size}, {problem.name}", partial(sets_of, problem, size)
    cases = [(mstar, 274, 0.05), (mstar, 10, 0.05), (patches, 4, 0.15), (patches, 8, 0.15)]
    for problem, size, penalty in [*cases, (gaussian, 8, 0.1), (gaussian, 8, 0.03)]:
        yield (
            f"groups of {size}, {problem.name}, penalty {penalty}",
            partial(groups_of, problem, size, penalty),
        )


def race(contest: Contest, budget: float, only: list[str] | None) -> str:
    """Our time, and each peer's as a multiple of it."""
    problem = contest.problem
    own = time_solver(contest.ours, problem, budget, len(problem.signals))
    reached = contest.objective(own.coef.toarray().astype(float))

    def excess(solve: Solver, count: int) -> float:
        coef = solve(problem.signals[:count])
        theirs = contest.objective(
            np.asarray(coef.toarray() if hasattr(coef, "nnz") else coef, float)
        )
        return theirs.sum() / reached[:count].sum() - 1

    cells = []
    for name, settings in contest.peers.items():
        if only and name not in only:
            continue
        count = 200 if len(settings) == 1 else 8
        for solve in settings:
            if (worse := excess(solve, count)) <= contest.tolerance:
                break
        if worse < -contest.tolerance:
            raise AssertionError(f"{name} beats our objective by {-worse:.1e} on {problem}")
        timing = time_solver(solve, problem, budget, 2 if name in SERIAL else 24)
        ratio = timing.seconds / own.seconds / (THREADS if name in SERIAL else 1)
        cells.append(ratio_text(name, ratio, timing.extrapolated, worse > contest.tolerance))
    return f"{own.seconds * 1e3:,.0f} | {', '.join(cells)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", default="", help="only cases whose name contains this")
    parser.add_argument("--peers", nargs="+", help="only these peers, such as SPAMS")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--budget", type=float, default=3, help="seconds for one timed run")
    arguments = parser.parse_args()

    threadpoolctl.threadpool_limits(THREADS)
    warnings.filterwarnings("ignore", module="sklearn|skglm|numba")
    print(f"{INSTRUCTION_SET}, {THREADS} threads, {arguments.dtype}\n")
    print("| Case | ms | Peers |\n|---|---|---|")
    for name, make in contests(arguments.data, arguments.dtype):
        if arguments.cases in name:
            print(f"| {name} | {race(make(), arguments.budget, arguments.peers)} |", flush=True)


if __name__ == "__main__":
    main()

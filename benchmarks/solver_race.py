"""Times one task for sparsight and its peers, and checks that they reach the same objectives."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

import solver_peers
from solver_peers import THREADS, Lasso, Omp, Solver
from solver_problems import Problem
from sparsight.solvers import Dictionary, lasso, omp
from timing import best_time

# Mean relative difference at which two solvers' objectives count as equal. OMP in float32 takes
# different turns at near ties, which moves its residual either way.
TOLERANCE = {Lasso: 1e-4, Omp: 1e-2}
CHECKED_SIGNALS = 200


@dataclass(frozen=True)
class Timing:
    seconds: float
    coef: sparse.csr_array  # of the leading signals
    extrapolated: bool


def _as_matrix(coef: Any, n_atoms: int) -> sparse.csr_array:
    if isinstance(coef, list):
        return sparse.csr_array(sparse.vstack(coef))
    return sparse.csr_array(coef if sparse.issparse(coef) else np.reshape(coef, (-1, n_atoms)))


def time_solver(solve: Solver, problem: Problem, budget: float, first: int) -> Timing:
    """The time for all signals, set-up included. If a run would take much over `budget` seconds,
    it is extrapolated along the line through two smaller runs."""
    total, count = len(problem.signals), min(first, len(problem.signals))
    earlier_count, earlier_seconds = 0, 0.0
    while True:
        signals = problem.signals[:count]
        seconds, coef = best_time(lambda signals=signals: solve(signals), 1)
        if seconds < budget / 4 and (count == total or earlier_count == 0):
            repeats = min(50, int(budget / (2 if count == total else 20) / seconds))
            seconds = min(seconds, best_time(lambda s=signals: solve(s), max(1, repeats))[0])
        each = max(seconds - earlier_seconds, seconds / 20) / (count - earlier_count)
        affordable = count + int((budget - seconds) / each)
        if count == total or (earlier_count > 0 and affordable < min(total, 3 * count)):
            matrix = _as_matrix(coef, len(problem.atoms))[:CHECKED_SIGNALS]
            return Timing(seconds + each * (total - count), matrix, count < total)
        earlier_count, earlier_seconds = count, seconds
        count = min(total, max(2 * count, affordable))


def objectives(problem: Problem, task: Lasso | Omp, coef: sparse.csr_array) -> np.ndarray:
    atoms, coef = problem.atoms.astype(np.float64), coef.astype(np.float64)
    residuals = problem.signals[: coef.shape[0]] - coef @ atoms
    norms, l1_norms = np.linalg.norm(residuals, axis=1), abs(coef).sum(axis=1)
    if isinstance(task, Omp):
        return norms + 1e-3  # so that exact fits compare as equal
    if task.max_error is None:
        return norms**2 / 2 + task.penalty * l1_norms
    # A residual beyond the bound is charged at its Lagrange multiplier.
    multipliers = norms / np.abs(residuals @ atoms.T).max(axis=1)
    return l1_norms + multipliers * np.maximum(norms - task.max_error, 0)


def _contestants(problem: Problem, task: Lasso | Omp, singly: bool) -> tuple[Solver, Any]:
    atoms = problem.atoms
    solve = omp if isinstance(task, Omp) else lasso
    options = {**asdict(task), "n_threads": THREADS}

    def ours(signals: np.ndarray) -> Any:
        return solve(atoms, signals, **options).coef

    if isinstance(task, Omp):
        return ours, solver_peers.omp_peers(atoms, task)
    if singly:
        prepared = Dictionary(atoms)
        lasso(prepared, problem.signals[:1], **options)
        return (
            lambda signals: [lasso(prepared, y, **options).coef for y in signals[:, None]],
            solver_peers.one_signal_peers(atoms, task),
        )
    if task.method == "admm":
        sample = problem.signals[:24]
        optimum = objectives(problem, task, lasso(atoms, sample, task.penalty).coef)
        # Both sides stop as early as the sample allows; our tolerance is a bound, not an estimate.
        for tol in 1e-2 * 0.7 ** np.arange(14):
            options["tol"] = tol
            if np.mean(objectives(problem, task, ours(sample)) / optimum) <= 1 + 1e-4:
                break
        return ours, solver_peers.admm_peers(atoms, task, sample, optimum)
    return ours, solver_peers.lasso_peers(atoms, task)


def ratio_text(name: str, ratio: float, extrapolated: bool, worse: bool) -> str:
    figure = f"{'about ' * extrapolated}{ratio:,.{0 if ratio >= 20 else 1}f}x"
    return f"{name} {figure}{' (worse)' if worse else ''}"


def race(
    problem: Problem, task: Lasso | Omp, budget: float, singly: bool, only: list[str] | None
) -> tuple[str, str]:
    """Our time, and each peer's as a multiple of it, fastest first."""
    ours, peers = _contestants(problem, task, singly)
    # With ADMM each side is about the tolerance away from the optimum.
    tolerance = TOLERANCE[type(task)] * (2 if getattr(task, "method", "") == "admm" else 1)
    own = time_solver(ours, problem, budget, len(problem.signals))
    own_objectives = objectives(problem, task, own.coef)

    best: dict[str, tuple[float, str]] = {}
    for name, solve in peers:
        if only and name not in only:
            continue
        with warnings.catch_warnings(action="ignore"):
            # SPAMS changes its method above ten signals.
            timing = time_solver(solve, problem, budget, 24 if name in ("SPAMS", "SPORCO") else 2)
        theirs = objectives(problem, task, timing.coef)
        shared = min(len(theirs), len(own_objectives))
        excess = np.mean(theirs[:shared] / own_objectives[:shared]) - 1
        if excess < -tolerance:
            raise AssertionError(
                f"{name} beats our objective by {-excess:.1e} on {problem}, {task}"
            )
        ratio = timing.seconds / own.seconds
        text = ratio_text(name, ratio, timing.extrapolated, excess > tolerance)
        best[name] = min(best.get(name, (np.inf, "")), (ratio, text))

    seconds = own.seconds / (len(problem.signals) if singly else 1)
    time = f"{'about ' * own.extrapolated}{seconds * 1e3:,.{0 if seconds >= 0.02 else 2}f}"
    return time, ", ".join(text for _, text in sorted(best.values()))

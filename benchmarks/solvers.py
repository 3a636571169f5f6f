"""Time the solvers beside their peers: python benchmarks/solvers.py DATA [--untuned]

DATA holds mstar/, CroppedYale/ and kodak/. A ratio is printed only once the objectives agree.
"""

from kernels import INSTRUCTION_SET  # isort: skip

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import threadpoolctl
import torch

import resample
import solver_problems as problems
from solver_peers import THREADS, Lasso, Omp
from solver_race import race

RULES = ("residual", "correlation")
Case = tuple[str, problems.Problem, Any]


def main_cases(data: Path) -> Iterator[Case]:
    mstar = problems.mstar(data)
    for method, prefix in (("auto", "lasso"), ("homotopy", "homotopy")):
        for penalty in (0.05, 0.01, 0.003):
            yield f"{prefix}, penalty {penalty}", mstar, Lasso(penalty, method=method)
        for error in (0.3, 0.15, 0.05):
            yield f"{prefix}, max_error {error}", mstar, Lasso(max_error=error, method=method)
    yield "lasso, patches", problems.patches(data), Lasso(0.15)
    for rule in RULES:
        for count in (10, 30, 60):
            yield f"OMP by {rule}, {count} atoms", mstar, Omp(count, rule)
        yield f"OMP by {rule}, tall", problems.faces(data, (96, 84)), Omp(30, rule)
    some = problems.Problem(mstar.name, mstar.atoms, mstar.signals[::16])
    yield "one signal a call, penalty 0.01", some, Lasso(0.01)
    yield "ADMM, penalty 0.01", mstar, Lasso(0.01, method="admm")
    yield "shifted, non-negative", problems.shifted_mstar(data), Lasso(0.05, positive=True)


def untuned_cases(data: Path) -> Iterator[Case]:
    shapes = [(100, 25, 1), (100, 25, 100000), (600, 25, 2000), (256, 64, 20000), (1000, 300, 1)]
    shapes += [(1000, 300, 30), (2048, 512, 1000), (100, 8000, 1000), (2000, 8000, 10)]
    shapes += [(10000, 100, 1000), (100000, 25, 200), (100000, 200, 1), (100000, 200, 100)]
    every = [problems.gaussian(*shape) for shape in shapes]
    every += [problems.faces(data, size) for size in ((5, 5), (24, 21), (96, 84))]
    for problem in every:
        n_features = problem.atoms.shape[1]
        penalty = 0.05 if problem.name == "Gaussian" else 0.003
        yield f"{problem}: lasso", problem, Lasso(penalty)
        if n_features <= 64:
            yield f"{problem}: lasso, full support", problem, Lasso(1e-5)
        for rule in RULES:
            yield f"{problem}: OMP by {rule}", problem, Omp(min(20, n_features // 2), rule)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--untuned", action="store_true", help="other shapes, in place of the table"
    )
    parser.add_argument("--cases", default="", help="only cases whose name contains this")
    parser.add_argument("--peers", nargs="+", help="only these peers, such as SPAMS")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    parser.add_argument("--budget", type=float, default=3, help="seconds for one timed run")
    arguments = parser.parse_args()

    threadpoolctl.threadpool_limits(THREADS)
    torch.set_num_threads(THREADS)
    libraries = threadpoolctl.threadpool_info()
    kernels = {library["architecture"] for library in libraries if "architecture" in library}
    print(f"{INSTRUCTION_SET}, {THREADS} threads, OpenBLAS kernels: {', '.join(kernels)}\n")
    print("| Case |", " | ".join(f"{dtype}, ms | Peers" for dtype in arguments.dtypes), "|")
    print("|---" * (1 + 2 * len(arguments.dtypes)) + "|")
    for name, problem, task in (untuned_cases if arguments.untuned else main_cases)(arguments.data):
        if arguments.cases not in name:
            continue
        # The peers do not depend on our method, so the homotopy rows repeat only the fastest.
        only = ["SPAMS"] if name.startswith("homotopy") else arguments.peers
        singly = name.startswith("one signal")
        cells = [name]
        for dtype in arguments.dtypes:
            cells += race(problem.astype(dtype), task, arguments.budget, singly, only)
        print("|", " | ".join(cells), "|", flush=True)

    if not arguments.untuned and arguments.cases in "resampling":
        cells = ["resampling, 80x80 to 20x20"]
        for case in resample.MAIN:
            if case.dtype in arguments.dtypes:
                _, time, *ratios = resample.measure(case)
                named = zip(resample.PEERS, ratios, strict=True)
                cells += [time, ", ".join(f"{peer} {ratio}" for peer, ratio in named)]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

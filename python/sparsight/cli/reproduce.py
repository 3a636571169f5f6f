"""``sparsight reproduce``."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from sparsight._text import printable
from sparsight.cli import options, outputs

if TYPE_CHECKING:
    from sparsight.reproduce import Reproduction

_SECONDS_BETWEEN_LINES = 10

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and its tables.")]
Quick = Annotated[bool, Option("--quick", help="A reduced run, of under a minute.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed of random draws.")]
Cached = Annotated[
    bool, Option("--cache/--no-cache", help="Keep finished work in DIR/cache, and resume from it.")
]

reproduce = Typer(help="Run a paper's experiments, and print its figures beside ours.")


@reproduce.command("src-paper")
def src_paper(
    data: options.Data,
    out: Out = Path("results/src-paper"),
    quick: Quick = False,
    seed: Seed = 0,
    cache: Cached = True,
    force: outputs.Force = False,
) -> None:
    """SRC against an SVM on MSTAR's ten targets."""
    from sparsight.reproduce import src_paper

    _run(src_paper, data, out, cache, force, quick=quick, seed=seed)


@reproduce.command("m-jsr")
def m_jsr(
    data: options.Data,
    out: Out = Path("results/m-jsr"),
    backbone: Annotated[
        str, Option(metavar="NAME", help="The network: vgg19 as in the paper, or such as vgg16.")
    ] = "vgg19",
    block: options.Block = None,
    weights: options.Weights = None,
    deep: Annotated[
        bool, Option("--deep/--no-deep", help="Run M-JSR and D-AJSR, which need torch and weights.")
    ] = True,
    shots: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Run the aircraft experiment with N images a class."),
    ] = None,
    quick: Quick = False,
    seed: Seed = 0,
    cache: Cached = True,
    force: outputs.Force = False,
) -> None:
    """M-JSR against seven methods, on Yale B, AR or any class folders."""
    from sparsight.reproduce import m_jsr

    network = {"backbone": backbone if deep else None, "block": block, "weights": weights}
    _run(m_jsr, data, out, cache, force, shots=shots, quick=quick, seed=seed, **network)


def _run(
    paper: Callable[..., "Reproduction"],
    data: Path,
    out: Path,
    cached: bool,
    force: bool,
    **settings: Any,
) -> None:
    from sparsight.cli.display import progress_bar, show_table

    report = outputs.ReportFolder(out, [data], force=force)
    progress = progress_bar if sys.stderr.isatty() else _progress_lines
    result = paper(data, cache=out / "cache" if cached else None, progress=progress, **settings)
    try:
        path = report.write(result.save)
    finally:
        for table in result.tables():
            show_table(table)
        for line in filter(None, (result.lead, result.reduction, result.headline)):
            print(printable(line))
    print(f"Wrote {printable(path)}, with results.json and tables/ beside it")


@contextmanager
def _progress_lines(stage: str, total: int) -> Iterator[Callable[[int], None]]:
    """For a log: a line as the stage starts, and then no more than one every few seconds."""
    done, last = 0, -float("inf")

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    advance(0)
    yield advance

"""``sparsight predict``."""

import csv
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Option, TyperException

from sparsight._text import printable, spreadsheet_text
from sparsight._warnings import each_warning_once
from sparsight.cli import options, outputs
from sparsight.cli.loading import load_model
from sparsight.cli.sorting import Sorter

if TYPE_CHECKING:
    from sparsight.recognizer.streaming import Answer

Paths = Annotated[
    list[Path],
    Argument(metavar="PATH...", help="Images, folders, manifests, or NumPy or MATLAB files."),
]

_ANSWERS = outputs.text_kind("a table that predict wrote", "path,label,confidence,runner_up,")


class SomeImagesFailed(TyperException):
    """The output is complete, but has rows with an error."""

    exit_code = 3


@options.with_sample_layout
def predict(
    model: options.Model,
    paths: Paths,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.csv", help="In place of standard output.")
    ] = None,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Also copy each image into DIR/LABEL.")
    ] = None,
    link: Annotated[bool, Option("--link", help="Sort symbolic links, not copies.")] = False,
    false_reject: options.FalseReject = None,
    pixel_size: options.PixelSize = None,
    look: options.Look = None,
    bands: options.Bands = None,
    weights: options.Weights = None,
    scheduler: options.Scheduler = None,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Label images, and write CSV with each one's label, confidence, runner-up and familiarity.

    A blank frame, noise or clutter is 'unknown'. With --false-reject, so are strangers.
    A broken image gets a row with its error, and the command then exits with status 3.
    """
    from sparsight.cli.display import progress_bar
    from sparsight.datasets import find_queries
    from sparsight.model.ground import given_ground
    from sparsight.recognizer.streaming import answer_stream

    ground = given_ground(pixel_size, look)
    if out is not None:
        outputs.require_writable(out, _ANSWERS, [model, *paths, weights], force=force)
    if link and sort_into is None:
        raise ValueError("--link is for --sort-into")
    sorter = sort_into and Sorter(sort_into, paths, link)
    with options.cluster_at(scheduler) as cluster, each_warning_once():
        recognizer = load_model(model, weights, bands, false_reject)
        like = recognizer.sample_shape_
        files = chain.from_iterable([find_queries(path, like, **layout) for path in paths])
        sort = sorter.sort if sorter else list
        answer = cluster.answers if cluster else answer_stream
        with (
            closing(answer(recognizer, files, ground)) as batches,
            outputs.text_output(out) as stream,
        ):
            with progress_bar("Classifying", None, outputs.is_file_output(out)) as advance:
                n_rows, n_failed, first_error = _write(map(sort, batches), stream, advance)
            # A list of errors alone is not worth an old file's answers.
            if n_failed == n_rows and out and outputs.is_file_output(out) and out.is_file():
                raise ValueError(f"no image could be labelled, so {out} is kept: {first_error}")
    outputs.announce(out, f"{n_rows:,} images")
    if sorter:
        print(f"Sorted {sorter.n_sorted:,} images into {printable(sort_into)}", file=sys.stderr)
    if n_failed:
        raise SomeImagesFailed(
            f"{n_failed:,} of {n_rows:,} images have an error in place of a label; the first: "
            f"{first_error}"
        )


def _write(
    batches: Iterable[list["Answer"]], stream: TextIO, advance: Callable[[int], None]
) -> tuple[int, int, str]:
    """Returns the number of rows, the number with an error, and the first error."""
    writer = csv.writer(stream, lineterminator="\n")
    text = lru_cache(4096)(spreadsheet_text)
    n_rows, n_failed, first_error = 0, 0, ""
    for batch in batches:
        if n_rows == 0:
            writer.writerow(batch[0]._fields)
        for path, label, confidence, runner_up, error, familiarity in batch:
            answer = text(label), _rounded(confidence), text(runner_up)
            writer.writerow((spreadsheet_text(path), *answer, text(error), _rounded(familiarity)))
            if error:
                n_failed += 1
                first_error = first_error or (error if path in error else f"{path}: {error}")
        stream.flush()
        n_rows += len(batch)
        advance(len(batch))
    return n_rows, n_failed, first_error


def _rounded(number: float | None) -> str | None:
    return None if number is None else f"{number:.4f}"

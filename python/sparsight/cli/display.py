"""Progress bars and tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Column, Table

from sparsight import report
from sparsight._text import printable, shares_in_words

if TYPE_CHECKING:
    from sparsight.evaluation import Evaluation
    from sparsight.recognizer import Explanation, Recognizer

_CLASSES_SHOWN = 5
_IMAGES_SHOWN = 10
_UNBOUNDED_WIDTH = 10_000


@contextmanager
def progress_bar(
    stage: str, total: int | None, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal's standard error; yield the function that advances it."""
    console = Console(stderr=True)
    columns = (stage, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, disable=not (shown and console.is_terminal)
    ) as progress:
        yield partial(progress.advance, progress.add_task(stage, total=total))


def show_table(table: report.Table) -> None:
    """Print a table. Cells fold to fit a terminal; elsewhere, lines are as long as they need be."""
    columns = (
        Column(printable(name), justify="right" if numeric else "left", overflow="fold")
        for name, numeric in zip(table.columns, table.numeric_columns(), strict=True)
    )
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in table.shown_rows():
        shown.add_row(*row)
    console = _plain_console()
    if not console.is_terminal:
        console.width = _UNBOUNDED_WIDTH
    console.print(printable(table.title), style="bold", soft_wrap=True)
    console.print(shown)
    console.print(f"{printable(table.note)}\n" if table.note else "", soft_wrap=True)


def show_evaluation(evaluation: "Evaluation") -> None:
    # Here, so that the commands that evaluate nothing do not load the baselines.
    from sparsight.evaluation import presentation

    print(f"Recipe: {evaluation.choice}\n")
    show_table(presentation.class_table(evaluation))
    if evaluation.baselines:
        show_table(replace(presentation.method_table(evaluation), note=""))
    if evaluation.open_set:
        show_table(presentation.open_set_table(evaluation.open_set))
    console = _plain_console()
    console.print(presentation.headline(evaluation), style="bold", soft_wrap=True)
    console.print(presentation.summary(evaluation), soft_wrap=True)


def show_explanation(explanation: "Explanation") -> None:
    classes = Table(
        Column("Class", overflow="fold"),
        *(Column(name, justify="right") for name in ("Residual", "Probability")),
        box=box.SIMPLE_HEAD,
    )
    for k in explanation.residuals.argsort(kind="stable")[:_CLASSES_SHOWN]:
        residual, probability = explanation.residuals[k], explanation.probabilities[k]
        classes.add_row(printable(explanation.classes[k]), f"{residual:.3f}", f"{probability:.4f}")
    console = _plain_console()
    console.print(f"Answer: {printable(explanation.label)}", style="bold")
    console.print(f"Familiarity: {explanation.familiarity:.3f}")
    console.print(f"Decided by: {shares_in_words(explanation.kinds)}")
    console.print(classes)
    # Not a table, which would fold the paths that users want to copy.
    console.print("The training images with most weight:", style="bold")
    for part in explanation.contributions[:_IMAGES_SHOWN]:
        name = printable(part.path or f"image {part.index}")
        console.print(f"{part.weight:7.3f}  {printable(part.label)}  {name}", soft_wrap=True)


def size_in_words(model: "Recognizer") -> str:
    return f"{len(model.labels_):,} images in {len(model.classes_):,} classes"


def accuracy_in_words(model: "Recognizer") -> str:
    if (accuracy := model.expected_accuracy_) is None:
        return "The accuracy is not known, since no image can be held out"
    count = model.model_.calibration.get().n_held_out
    return f"Expect about {accuracy:.0%} right on images like these, judging by {count:,} held out"


def show_saved(model: "Recognizer", path: object) -> None:
    print(f"Recipe: {model.choice_}")
    print(accuracy_in_words(model))
    print(f"Wrote {printable(path)}: {size_in_words(model)}")


def _plain_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)

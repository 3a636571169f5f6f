"""``sparsight info``."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sparsight._text import printable
from sparsight.cli import options

if TYPE_CHECKING:
    from sparsight import Recognizer


def info(
    model: options.Model,
    images: Annotated[
        bool, Option("--images", help="Also list the training images, as remove takes them.")
    ] = False,
    weights: options.Weights = None,
) -> None:
    """Show a model's classes, their counts, the input that it expects and its accuracy."""
    from sparsight import load
    from sparsight.cli.display import accuracy_in_words, show_table, size_in_words
    from sparsight.report import Table

    recognizer = load(model, weights=weights)
    labels = recognizer.labels_.tolist()
    counts = [(str(label), count) for label, count in sorted(Counter(labels).items())]
    show_table(Table("classes", "Classes", ["Class", "Images"], counts))
    if images:
        names = [
            path or f"#{i}" for i, path in zip(recognizer.ids_, recognizer.paths_, strict=True)
        ]
        rows = list(zip(names, map(str, labels), strict=True))
        show_table(Table("images", "Training images", ["Image", "Class"], rows))
    print(f"Learnt: {size_in_words(recognizer)}")
    if count := len(recognizer.model_.background.examples):
        print(f"Background examples: {count:,}")
    print(f"Input: {_input_in_words(recognizer)}")
    print(f"Recipe: {printable(recognizer.choice_)}")
    if recognizer.false_reject is not None:
        print(f"False-reject rate: {recognizer.false_reject:g}")
    print(accuracy_in_words(recognizer))


def _input_in_words(recognizer: "Recognizer") -> str:
    form, window = recognizer.model_.form, recognizer.model_.stages.window
    if form.is_table:
        return f"vectors of {form.shape[0]:,} values"
    size = "{}x{}".format(*form.typical_size)
    kind = {1: "grey", 3: "colour"}.get(form.n_bands, f"{form.n_bands}-band")
    parts = [f"{kind} images, like its own of {'' if form.shape else 'about '}{size} pixels"]
    if isinstance(form.bands, tuple):
        parts.append(f"from the stored bands {', '.join(map(str, form.bands))}")
    if window is not None:
        parts.append("only the middle {}x{} is seen".format(*window))
    if form.pixel_size is not None:
        parts.append(f"{form.pixel_size:g} m a pixel")
    if form.look is not None:
        parts.append(f"shadows at {form.look:g} degrees clockwise from up")
    return "; ".join(parts)

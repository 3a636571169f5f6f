"""``sparsight fit``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sparsight._text import printable
from sparsight.cli import options, outputs


@options.with_layout
@options.with_recipe
def fit(
    data: options.Data,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    false_reject: options.FalseReject = None,
    protocol: options.Protocol = None,
    background: options.Background = None,
    unlabelled: Annotated[
        Path | None, Option(metavar="PATH", help="Images without labels to learn from as well.")
    ] = None,
    group: options.Group = None,
    skip_broken: options.SkipBroken = False,
    force: outputs.Force = False,
    *,
    method: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Learn the images under DATA and write a model file.

    If DATA has a train/ folder or the like, or a protocol is given, only those images are used.
    """
    from sparsight import Recognizer
    from sparsight.cli.display import progress_bar
    from sparsight.datasets import Dataset, choose_training
    from sparsight.datasets.training import find_groups
    from sparsight.recognizer.inputs import MOST_UNLABELLED

    inputs = data, background, unlabelled, method.get("weights")
    outputs.require_writable(out, outputs.MODEL, inputs, force=force)
    entries = choose_training(data, protocol=protocol, **layout)
    with progress_bar("Reading", len(entries)) as advance:
        train = Dataset.read(entries, skip_broken=skip_broken, progress=advance)
    others = options.read_beside(background, train, skip_broken)
    pool = options.read_beside(unlabelled, train, skip_broken, MOST_UNLABELLED)
    model, groups = Recognizer(**method, false_reject=false_reject), find_groups(train, group)
    with progress_bar("Fitting", None):
        model.fit(
            train.images,
            train.labels,
            pool,
            paths=train.paths,
            groups=groups,
            background=others,
            root=data,
        )
        model.save(out)
    print(f"Recipe: {model.choice_}")
    if (accuracy := model.expected_accuracy_) is not None:
        count = model.model_.calibration.get().n_held_out
        print(
            f"Expect about {accuracy:.0%} right on images like these, judging by {count:,} held out"
        )
    print(f"Wrote {printable(out)}: {len(train):,} images in {len(model.classes_):,} classes")

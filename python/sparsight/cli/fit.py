"""``sparsight fit``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sparsight.cli import options, outputs


@options.with_layout
@options.with_recipe
def fit(
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA...", help="Folders of images, CSV manifests, or NumPy or MATLAB files."
        ),
    ],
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
    DATA may also be scenes with boxes, as Pascal VOC, COCO, YOLO or CSV.
    """
    from sparsight import Recognizer
    from sparsight.cli.display import progress_bar, show_saved
    from sparsight.cli.scenes import are_scenes, fit_scenes
    from sparsight.cli.training import read_training
    from sparsight.datasets.training import find_groups
    from sparsight.recognizer.inputs import MOST_UNLABELLED

    inputs = *data, background, unlabelled, method.get("weights")
    outputs.require_writable(out, outputs.MODEL, inputs, force=force)
    model = Recognizer(**method, false_reject=false_reject)
    chips_only = {"unlabelled": unlabelled, "background": background}
    if protocol is None and are_scenes(data, layout, **chips_only, group=group):
        fit_scenes(model, data)
        model.save(out)
        show_saved(model, out)
        return
    train, marked = read_training(data, layout, skip_broken, model, protocol=protocol)
    others = options.read_beside(background, train, skip_broken)
    if marked:
        others = marked if others is None else [*others, *marked]
    pool = options.read_beside(unlabelled, train, skip_broken, MOST_UNLABELLED)
    groups = find_groups(train, group)
    with progress_bar("Fitting", None):
        model.fit(
            train.images,
            train.labels,
            pool,
            paths=train.paths,
            groups=groups,
            background=others,
            root=data[0] if len(data) == 1 else None,
        )
        model.save(out)
    show_saved(model, out)

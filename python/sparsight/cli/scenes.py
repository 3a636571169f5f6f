"""``sparsight fit`` and ``evaluate``, for scenes with boxes."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsight._text import printable
from sparsight.cli import options, outputs
from sparsight.cli.detect import detect_all
from sparsight.cli.display import progress_bar, show_table

if TYPE_CHECKING:
    from sparsight import Recognizer
    from sparsight.datasets import Scene


def are_scenes(sources: Sequence[Path], layout: Mapping[str, Any], **others: Any) -> bool:
    """An option of the layout says that labels are for whole images. `others` suit only those."""
    from sparsight.datasets.boxes import has_boxes

    boxed = [] if layout else [source for source in sources if has_boxes(source)]
    if boxed and (rest := [source for source in sources if source not in boxed]):
        raise ValueError(
            f"{boxed[0]} holds scenes with boxes and {rest[0]} does not; give one kind"
        )
    if boxed and (given := [name for name, value in others.items() if value]):
        raise ValueError(
            f"{boxed[0]} holds scenes with boxes, to which --{given[0].replace('_', '-')} does not "
            "apply"
        )
    return bool(boxed)


def fit_scenes(model: "Recognizer", sources: Sequence[Path]) -> None:
    from sparsight.datasets import load_boxes

    scenes = [scene for source in sources for scene in _side(load_boxes(source), "train")]
    with progress_bar("Fitting", None):
        model.fit_scenes(scenes)


def evaluate_on_scenes(
    model: "Recognizer",
    data: Path,
    test: Path | None,
    report: outputs.ReportFolder,
    *,
    shots: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    **ground: Any,
) -> None:
    """A fitted model is only tested. `ground` has the pixel size and look of its test scenes."""
    from sparsight.datasets import load_boxes
    from sparsight.evaluation import evaluate_scenes, split_scenes

    scenes = load_boxes(data)
    if hasattr(model, "model_"):
        tested = _side(scenes, "test")
    else:
        given = None if test is None else _side(load_boxes(test), "test")
        train, tested = split_scenes(scenes, shots, seed, given)
        ground = {"pixel_size": model.pixel_size, "look": model.look}
        with progress_bar("Fitting  ", None):
            model.fit_scenes(train)
    with options.cluster_at(scheduler) as cluster, progress_bar("Searching", None) as advance:
        search = partial(detect_all, cluster=cluster, advance=advance)
        result = evaluate_scenes(model, tested, **ground, detect_all=search)
    print(f"Recipe: {model.choice_}\n")
    show_table(result.table())
    print(result.headline, result.summary, sep="\n")
    print(f"Wrote {printable(report.write(result.save))}, with results.json and detections.csv")


def _side(scenes: list["Scene"], split: str) -> list["Scene"]:
    return [scene for scene in scenes if scene.split == split] or scenes

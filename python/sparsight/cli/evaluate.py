"""``sparsight evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sparsight._text import printable
from sparsight.cli import options, outputs
from sparsight.cli.loading import load_model

if TYPE_CHECKING:
    from sparsight import Recognizer
    from sparsight.evaluation import Evaluation

_ONLY_TESTED = (
    "a saved model is only tested, on one DATA; leave out the options that divide images, train, "
    "or add unknown images or a cluster"
)


@options.with_layout
@options.with_recipe
def evaluate(
    data: Annotated[
        Path, Argument(metavar="DATA|MODEL", help="Labelled images, or a model that fit wrote.")
    ],
    images: Annotated[
        Path | None, Argument(metavar="[DATA]", help="After a model: the images to test it on.")
    ] = None,
    protocol: options.Protocol = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="A second data set, to test on.")
    ] = None,
    shots: Annotated[
        int | None, Option(metavar="N", min=1, help="Train on N random images of each class.")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", min=2, help="Cross-validate over K folds.")
    ] = None,
    repeats: Annotated[int, Option(metavar="N", min=1, help="Draw the random split N times.")] = 1,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the first draw.")] = 0,
    group: options.Group = None,
    keep_duplicates: Annotated[
        bool, Option("--keep-duplicates", help="Treat copies of an image as unrelated.")
    ] = False,
    unknown_classes: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Hold N random classes out, to be answered 'unknown'."),
    ] = None,
    unknown_class: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Hold this class out. Repeatable.")
    ] = None,
    negatives: Annotated[
        Path | None, Option(metavar="PATH", help="Images of no class, to be answered 'unknown'.")
    ] = None,
    false_reject: options.FalseReject = None,
    background: options.Background = None,
    baselines: Annotated[bool, Option(help="Run the baselines and the background control.")] = True,
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Also train on 1, 2, 5, 10... images a class.")
    ] = False,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path(
        "results"
    ),
    cache: Annotated[bool, Option(help="Keep finished rounds in DIR/cache, to resume.")] = True,
    skip_broken: options.SkipBroken = False,
    scheduler: options.Scheduler = None,
    force: outputs.Force = False,
    *,
    method: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Train on some images, test on others, and write a report.

    Without options, DATA's train/ and test/ folders divide it, or else half of each class trains.
    A saved MODEL is only tested, on the images of DATA that it has not learnt.
    For scenes with boxes it measures detection, and --shots counts scenes.
    """
    from sparsight import Recognizer, evaluation
    from sparsight.cli.display import progress_bar
    from sparsight.cli.scenes import are_scenes, evaluate_on_scenes

    report = outputs.ReportFolder(out, [data, images, test, negatives, background], force=force)
    is_saved = images is not None or (data.is_file() and outputs.MODEL.recognises(data))
    chips_only: dict[str, Any] = {"folds": folds, "repeats": repeats > 1, "group": group}
    chips_only |= {"unknown_classes": unknown_classes, "unknown_class": unknown_class}
    chips_only |= {
        "negatives": negatives,
        "background": background,
        "learning_curve": learning_curve,
    }
    sources = [own for own in (images if is_saved else data, test) if own is not None]
    if protocol is None and are_scenes(sources, layout, **chips_only):
        if not is_saved:
            model = Recognizer(**method, false_reject=false_reject)
            evaluate_on_scenes(
                model, data, test, report, shots=shots, seed=seed, scheduler=scheduler
            )
        elif shots or len(sources) > 1:
            raise ValueError(_ONLY_TESTED)
        else:
            model, ground = _load(data, false_reject, method)
            evaluate_on_scenes(model, sources[0], None, report, scheduler=scheduler, **ground)
        return
    if is_saved:
        if any((*(chips_only | {"group": None}).values(), shots, scheduler, images and test)):
            raise ValueError(_ONLY_TESTED)
        settings = {"data": images or test, "protocol": protocol, "seed": seed, "group": group}
        settings |= {"keep_duplicates": keep_duplicates, "skip_broken": skip_broken}
        _show(_of_saved(data, settings, false_reject, method, layout), report)
        return
    if unknown_classes and unknown_class:
        raise ValueError("give --unknown-classes or --unknown-class, not both")
    model = Recognizer(**method, false_reject=false_reject)
    with progress_bar("Reading    ", None) as advance:
        experiment = evaluation.plan_experiment(
            data,
            protocol=protocol,
            test=test,
            shots=shots,
            folds=folds,
            repeats=repeats,
            seed=seed,
            group=group,
            keep_duplicates=keep_duplicates,
            unknown_classes=unknown_classes or unknown_class or None,
            negatives=negatives,
            skip_broken=skip_broken,
            progress=advance,
            model=model,
            **layout,
        )
    others = options.read_beside(background, experiment.data, skip_broken)
    with (
        options.cluster_at(scheduler) as cluster,
        progress_bar("Classifying", experiment.n_steps) as advance,
    ):
        result = evaluation.evaluate(
            model,
            experiment,
            baselines=baselines,
            learning_curve=learning_curve,
            background=others,
            cache=out / "cache" if cache else None,
            progress=advance,
            mapper=cluster.map if cluster else map,
        )
    _show(result, report)


def _load(
    path: Path, false_reject: float | None, method: dict[str, Any]
) -> tuple["Recognizer", dict[str, Any]]:
    """A saved model, and the pixel size and look of its test images."""
    ground = {name: method.pop(name, None) for name in ("pixel_size", "look")}
    weights, bands = method.pop("weights", None), method.pop("bands", None)
    if method != {"recipe": "auto", "options": None}:
        raise ValueError(_ONLY_TESTED)
    return load_model(path, weights, bands, false_reject), ground


def _of_saved(
    path: Path,
    settings: dict[str, Any],
    false_reject: float | None,
    method: dict[str, Any],
    layout: dict[str, Any],
) -> "Evaluation":
    from sparsight.cli.display import progress_bar
    from sparsight.datasets import Dataset, scan, split_by_protocol
    from sparsight.evaluation.saved import evaluate_fitted
    from sparsight.evaluation.sources import side_of

    data, protocol = settings["data"], settings["protocol"]
    model, ground = _load(path, false_reject, method)
    if data is None:
        raise ValueError(f"{path} is a model; name the labelled images to test it on, after it")
    if protocol is None:
        entries = side_of(scan(data, **layout), "test")
    else:
        entries = split_by_protocol(data, protocol, settings["seed"], **layout).test
    with progress_bar("Reading    ", len(entries)) as advance:
        test = Dataset.read(
            entries,
            bands="all",
            side=model.model_.form.side,
            skip_broken=settings["skip_broken"],
            progress=advance,
        )
    with progress_bar("Classifying", None) as advance:
        return evaluate_fitted(model, test, settings | layout, **ground, progress=advance)


def _show(result: "Evaluation", report: outputs.ReportFolder) -> None:
    from sparsight.cli.display import show_evaluation

    try:
        page = report.write(result.save)
    finally:
        show_evaluation(result)
    print(f"Wrote {printable(page)}, with results.json, predictions.csv and tables/")

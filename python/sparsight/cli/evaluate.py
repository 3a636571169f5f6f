"""``sparsight evaluate``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sparsight._text import printable
from sparsight.cli import options, outputs


@options.with_layout
@options.with_recipe
def evaluate(
    data: options.Data,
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
    """
    from sparsight import Recognizer, evaluation
    from sparsight.cli.display import progress_bar, show_evaluation

    if unknown_classes and unknown_class:
        raise ValueError("give --unknown-classes or --unknown-class, not both")
    model = Recognizer(**method, false_reject=false_reject)
    report = outputs.ReportFolder(out, [data, test, negatives, background], force=force)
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
    try:
        page = report.write(result.save)
    finally:
        show_evaluation(result)
    print(f"Wrote {printable(page)}, with results.json, predictions.csv and tables/")

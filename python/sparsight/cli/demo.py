"""``sparsight demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sparsight._text import printable
from sparsight.cli import options, outputs

_SHOTS = 20


def demo(
    out: options.OptionalReport = None,
    scene: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="Instead, search a simulated radar scene, and draw it."),
    ] = None,
    force: outputs.Force = False,
) -> None:
    """Learn handwritten digits from a few examples, offline."""
    report = None if out is None else outputs.ReportFolder(out, force=force)
    if scene is None:
        _digits(report)
    else:
        outputs.require_writable(scene, outputs.PICTURE, force=force)
        _scene(scene, report)


def _scene(picture: Path, report: outputs.ReportFolder | None) -> None:
    from sparsight.cli.detect import save_picture
    from sparsight.evaluation import evaluate_scenes
    from sparsight.recognizer import Recognizer
    from sparsight.scenes.exports import draw
    from sparsight.scenes.simulation import simulate_chips, simulate_scene

    title = f"A simulated radar scene, from {_SHOTS} simulated chips of each of three vehicles"
    print(title)
    model, scene = Recognizer("sar").fit(*simulate_chips(_SHOTS)), simulate_scene()
    result = evaluate_scenes(model, [scene])
    print(result.headline, result.summary, sep="\n")
    save_picture(draw(scene.source, model.detect(scene.source), model.model_.form), picture)
    print(f"Wrote {printable(picture)}")
    if report:
        print(f"Wrote {printable(report.write(lambda folder: result.save(folder, title)))}")
    print("For your own scenes: sparsight detect MODEL SCENE --picture FOLDER")


def _digits(report: outputs.ReportFolder | None) -> None:
    from sklearn.datasets import load_digits

    from sparsight.cli.display import progress_bar, show_evaluation
    from sparsight.datasets import Dataset
    from sparsight.evaluation import evaluate, plan_experiment
    from sparsight.recognizer import Recognizer

    digits = load_digits()
    title = f"scikit-learn's 8x8 digits, {_SHOTS} examples of each"
    print(title)
    experiment = plan_experiment(Dataset.from_arrays(digits.images, digits.target), shots=_SHOTS)
    with progress_bar("Classifying", experiment.n_steps) as advance:
        result = evaluate(Recognizer(), experiment, learning_curve=bool(report), progress=advance)
    show_evaluation(result)
    if report:
        print(f"Wrote {printable(report.write(lambda folder: result.save(folder, title)))}")
    print("For your own images, one folder a class: sparsight fit FOLDER -o MODEL")

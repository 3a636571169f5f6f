"""``sparsight demo``."""

from sparsight._text import printable
from sparsight.cli import options, outputs

_SHOTS = 20


def demo(out: options.OptionalReport = None, force: outputs.Force = False) -> None:
    """Learn handwritten digits from a few examples, offline."""
    from sklearn.datasets import load_digits

    from sparsight.cli.display import progress_bar, show_evaluation
    from sparsight.datasets import Dataset
    from sparsight.evaluation import evaluate, plan_experiment
    from sparsight.recognizer import Recognizer

    report = out and outputs.ReportFolder(out, force=force)
    digits = load_digits()
    title = f"scikit-learn's 8x8 digits, {_SHOTS} examples of each"
    print(title)
    experiment = plan_experiment(Dataset.from_arrays(digits.images, digits.target), shots=_SHOTS)
    with progress_bar("Classifying", experiment.n_steps) as advance:
        result = evaluate(Recognizer(), experiment, learning_curve=bool(out), progress=advance)
    show_evaluation(result)
    if report:
        print(f"Wrote {printable(report.write(lambda folder: result.save(folder, title)))}")
    print("For your own images, one folder a class: sparsight fit FOLDER -o MODEL")

"""An evaluation as sentences, tables, curves and pictures."""

import numpy as np

from sparsight._config import get_config
from sparsight.evaluation.baselines import NAMES
from sparsight.evaluation.naming import source_name
from sparsight.evaluation.open_set import ROC_RATES, OpenSet, Rejection
from sparsight.evaluation.outcome import Outcome
from sparsight.evaluation.rounds import MISTAKES_SHOWN
from sparsight.evaluation.scores import Score
from sparsight.report import Confusion, Curves, Facts, Picture, Pictures, Section, Table

_RANKS_SHOWN = 10
_CLASSES_IN_ORDER = 20
_COVERAGES = np.arange(10, 101, 2)


def title(result: Outcome) -> str:
    return f"Evaluation of {source_name(result.experiment.settings.get('data'))}"


def headline(result: Outcome) -> str:
    low, high = result.interval
    return f"Accuracy {result.accuracy:.2%} (95% interval {low:.2%} to {high:.2%})"


def summary(result: Outcome) -> str:
    experiment = result.experiment
    n_rounds = len(experiment.rounds)
    counts = (
        f"{result.right.sum():,} of {len(result.right):,} answers right"
        + f" over {n_rounds} rounds" * (n_rounds > 1)
        + f", after training on {result.n_train:,} images in {len(experiment.labels):,} classes."
    )
    means = (
        f" Means over the classes: balanced accuracy {result.balanced_accuracy:.2%}, precision "
        f"{result.precision:.2%}, F1 {result.f1:.2%}."
    )
    return counts + means + f" Split: {experiment.description}." * bool(experiment.description)


def sections(result: Outcome) -> list[Section]:
    resumed = f"{result.n_resumed} round(s) came from the cache, with the times they took then."
    seconds = {name: f"{value:.2f} s" for name, value in result.seconds.items() if value}
    settings = {name: value for name, value in result.settings.items() if value is not False}
    optional = (*_curves(result), _mistakes(result), _round_table(result))
    return [
        method_table(result),
        *(_open_set_sections(result.open_set) if result.open_set else ()),
        class_table(result),
        _confusion(result),
        *filter(None, optional),
        Facts("Timings", seconds, resumed if result.n_resumed else ""),
        Facts("Settings", settings),
        Facts("Versions", get_config()),
    ]


def method_table(result: Outcome) -> Table:
    recipe = result.model.recipe if isinstance(result.model.recipe, str) else "own pipeline"
    scores = {f"sparsight, {recipe}": Score(result.accuracy, result.interval), **result.baselines}
    if result.control:
        scores["Background only"] = result.control.score
    rows: list[list] = [
        [name, 100 * own.accuracy, *(100 * end for end in own.interval)]
        for name, own in scores.items()
    ]
    rows.append(["Commonest class", 100 * result.experiment.chance, None, None])
    repeated = result.experiment.rounds[-1].repeat > 0
    notes = (
        "The baselines use the recipe's features, untuned." * bool(result.baselines),
        "Background only is nearest neighbour on the images' borders." * bool(result.control),
        "The 95% intervals allow for the choice of test images"
        + (" and the spread between repeats." if repeated else ", but not of training images."),
    )
    columns = ["Method", "Accuracy %", "From", "To"]
    return Table("methods", "Beside the baselines", columns, rows, " ".join(filter(None, notes)))


def open_set_table(found: OpenSet) -> Table:
    rows: list[list] = [["Known classes", None, 100 * (1 - found.false_rejects), None]]
    rows += [
        [name, own.n_images, 100 * own.false_accepts, own.auroc]
        for name, own in _unwanted(found).items()
    ]
    note = (
        f"A false-reject rate of {100 * found.rate:g}% was asked for, and "
        f"{found.false_rejects:.1%} of the known images were rejected."
    )
    note += " Any other image that is accepted is a false accept." * (len(rows) > 1)
    columns = ["Images of", "Count", "Accepted %", "AUROC"]
    return Table("open-set", "Unknown images", columns, rows, note, digits=3)


def class_table(result: Outcome) -> Table:
    scores = result.per_class()
    if many := len(scores) > _CLASSES_IN_ORDER:
        scores.sort(key=lambda own: 2 if own.accuracy is None else own.accuracy)
    rows = [
        [
            str(own.label),
            own.n_train,
            own.n_test,
            own.n_correct,
            _percent(own.accuracy),
            next((f"{label} ({count})" for label, count in own.mistaken_for.items()), ""),
            _percent(own.precision),
            _percent(own.f1),
        ]
        for own in scores
    ]
    columns = ["Class", "Train", "Test", "Correct", "Accuracy %", "Most often taken for"]
    columns += ["Precision %", "F1 %"]
    several = len(result.experiment.rounds) > 1
    note = "Train is the mean of the rounds; Test and Correct are their sums." * several
    return Table("classes", "Classes" + ", weakest first" * many, columns, rows, note)


def predictions(result: Outcome) -> Table:
    experiment = result.experiment
    rounds, tested = experiment.rounds, experiment.tested
    labels = experiment.labels
    sizes = [len(each.test) for each in rounds]
    others = zip(NAMES, result.pooled("baselines").T, strict=False)
    columns = {
        "path": np.array(experiment.names, object)[tested],
        "label": labels[experiment.classes[tested]],
        "prediction": result.predictions,
        "correct": result.right.astype(int),
        "runner_up": labels[result.pooled("runners_up")],
        "margin": result.pooled("margins").round(4),
        "repeat": np.repeat([each.repeat for each in rounds], sizes),
        "fold": np.repeat([each.fold for each in rounds], sizes),
        **{name.lower().replace(" ", "_"): labels[answers] for name, answers in others},
    }
    if result.open_set:
        columns["familiarity"] = result.pooled("familiarity").round(4)
        columns["rejected"] = result.pooled("rejected").astype(int)
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    return Table("predictions", "Predictions", list(columns), rows)


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _unwanted(found: OpenSet) -> dict[str, Rejection]:
    kinds = {"Classes held out": found.strangers, "Negatives": found.negatives}
    return {name: own for name, own in kinds.items() if own is not None}


def _open_set_sections(found: OpenSet) -> list[Section]:
    lines = {name: [100 * share for share in own.roc] for name, own in _unwanted(found).items()}
    axes = "False accepts %", "Known images accepted %", (100 * ROC_RATES).round(1).tolist()
    note = "As the threshold on familiarity falls. With several rounds, the mean of their curves."
    return [open_set_table(found), *[Curves("roc", "ROC curve", *axes, lines, note)] * bool(lines)]


def _confusion(result: Outcome) -> Confusion:
    experiment = result.experiment
    counts = np.zeros((len(experiment.labels),) * 2, int)
    np.add.at(counts, (experiment.classes[experiment.tested], result.pooled("answers")), 1)
    note = "Rows are the true classes and columns the answers."
    return Confusion("confusion", "Confusion matrix", experiment.labels.tolist(), counts, note)


def _curves(result: Outcome) -> list[Curves]:
    curves = []
    if result.learning_curve:
        line = {"Accuracy": [100 * own.accuracy for own in result.learning_curve.values()]}
        axes = "Training images a class", "Accuracy %", list(result.learning_curve)
        curves.append(Curves("learning", "Learning curve", *axes, line, log_x=True))
    margins, ranks = result.pooled("margins"), result.pooled("ranks")
    # A classifier that only gives labels leaves nothing to rank by.
    if np.ptp(margins) == 0:
        return curves
    right = result.right[np.argsort(-margins, kind="stable")].cumsum()
    kept = -(-_COVERAGES * len(right) // 100)
    axes = "Share answered %", "Accuracy %", _COVERAGES.tolist()
    line = {"Accuracy": list(100 * right[kept - 1] / kept)}
    note = "Only the answers with the widest margins over their runners-up are given."
    curves.append(Curves("coverage", "When the unsure are set aside", *axes, line, note))
    if (n_classes := len(result.experiment.labels)) > 2:
        tops = list(range(1, min(n_classes, _RANKS_SHOWN) + 1))
        line = {"Found": [100 * np.mean((ranks > 0) & (ranks <= top)) for top in tops]}
        note = "How often the true class is among the best few."
        curves.append(Curves("ranks", "Cumulative match", "Rank", "Found %", tops, line, note))
    return curves


def _mistakes(result: Outcome) -> Pictures | None:
    experiment = result.experiment
    data, labels = experiment.data, experiment.labels

    def picture(position: int, *lines: str) -> Picture:
        image = data.images[position]
        heading, name = str(data.labels[position]), experiment.names[position]
        return Picture(image if image.ndim > 1 else None, heading, lines, name)

    candidates = [
        (found["margins"][at], each.test[at], found["answers"][at], sources, weights)
        for each, found in zip(experiment.rounds, result.findings, strict=True)
        for at, sources, weights in zip(
            found["worst"], found["sources"], found["weights"], strict=True
        )
    ]
    rows: dict[int, list[Picture]] = {}
    for margin, position, answer, sources, weights in sorted(candidates, key=lambda c: -c[0]):
        if position not in rows and len(rows) < MISTAKES_SHOWN:
            causes = zip(sources[weights != 0], weights[weights != 0], strict=True)
            rows[position] = [
                picture(position, f"taken for {labels[answer]}", f"margin {margin:.2f}"),
                *(picture(source, f"weight {weight:.2f}") for source, weight in causes),
            ]
    note = (
        "The wrong answers with the widest margins. Each test image, framed in red, stands beside "
        "the training images that weighed most for its answer."
    )
    return Pictures("Worst mistakes", list(rows.values()), note) if rows else None


def _round_table(result: Outcome) -> Table | None:
    keys = "repeat", "fold", "n_train", "n_test"
    rows = [
        [*(own[key] for key in keys), 100 * own["accuracy"], own["choice"]]
        for own in result.per_round()
    ]
    columns = ["Repeat", "Fold", "Train", "Test", "Accuracy %", "Recipe"]
    return Table("rounds", "Rounds", columns, rows) if len(rows) > 1 else None

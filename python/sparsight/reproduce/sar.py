"""The tables and figures of the SAR paper."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix

from sparsight._paths import last_name
from sparsight.datasets import Dataset, split_by_protocol
from sparsight.evaluation.cache import Cache
from sparsight.report import Confusion
from sparsight.reproduce.progress import Progress, silent
from sparsight.reproduce.results import Comparison, Reproduction, percent
from sparsight.reproduce.sar_published import ACCURACY, CONFUSION, COUNTS, TARGETS
from sparsight.reproduce.sar_trials import MAX_ERROR, MOST_COMPONENTS, Space, Trials

_CLASSIFIERS = ("SRC", "SVM")
_MAIN_SPACE = Space("Down-sample", 400)
_SHARES = (10, 20, 40, 60, 80, 100)
_VARIANCE = 0.8
_PLOT_ONLY = "The paper has only a plot, and its text gives none of the values"
_RIGHT = "% right"

_QUICK_STEP = 10
_QUICK_SHARES = (20, 100)
_REDUCTION = (
    "This is a reduced run (--quick), not a reproduction: one test chip in ten, a fifth of the "
    "training chips in Table 2, and two points of Figure 6."
)


def src_paper(
    data: str | os.PathLike[str],
    *,
    quick: bool = False,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Run the SAR paper's experiments on the MSTAR chips under `data`.

    Parameters
    ----------
    quick : bool
        Run a reduced form, in a tenth of the time.
    seed : int
        It draws the shares of the training chips.
    cache : path, optional
        A folder for features and answers, from which an interrupted run resumes.
    progress : callable, optional
        Given a stage's name and number of steps, it returns a context manager that yields the
        function to tell each further count.
    """
    split = split_by_protocol(data, "mstar-paper")
    sides = (split.train, split.test[:: _QUICK_STEP if quick else 1])
    with progress("Reading", sum(map(len, sides))) as advance:
        train, test = (Dataset.read(side, progress=advance) for side in sides)
    settings = {"data": last_name(data), "quick": quick, "seed": seed, "max_error": MAX_ERROR}
    return Experiments(Trials(train, test, Cache(cache), seed), progress, quick).run(settings)


@dataclass(frozen=True)
class Experiments:
    trials: Trials
    progress: Progress = silent
    quick: bool = False

    def run(self, settings: dict[str, object]) -> Reproduction:
        # Table 2 takes most of the time, so it comes last and a mistake elsewhere shows early.
        spaces, small, shares = self.table_3(), self.figure_4(), self.figure_6()
        confusions, rates, crops = self.table_4(), self.figure_7(), self.table_2()
        accuracy = self._accuracy("SRC", _MAIN_SPACE)
        published = ACCURACY["SRC"][str(_MAIN_SPACE)]
        return Reproduction(
            "Sparse Representation-Based SAR Image Target Classification on the 10-Class MSTAR "
            "Data Set",
            headline=f"SRC on 400 down-sampled pixels: {accuracy:.2%}"
            f"{' in a reduced run' * self.quick} (paper: {published}%)",
            lead=f"Trained on {len(self.trials.train_labels):,} chips at 17 degrees and tested on "
            f"{len(self.trials.test_labels):,} at 15. The paper gives neither SRC's error bound "
            f"nor the SVM's settings; ours are {MAX_ERROR} and C = 1 in every table.",
            accuracy=accuracy,
            reduction=_REDUCTION * self.quick,
            settings=settings,
            comparisons=[
                *(self.table_1(), crops, small, spaces, shares),
                *(comparison for comparison, _ in confusions),
                rates,
            ],
            confusions=[counts for _, counts in confusions],
        )

    def table_1(self) -> Comparison:
        sides = {"Train": self.trials.train_labels, "Test": self.trials.test_labels}
        ours = {side: [int(np.sum(own == t)) for t in TARGETS] for side, own in sides.items()}
        return Comparison("table-1", "Table 1: chips of each target", "Set", TARGETS, ours, COUNTS)

    def table_2(self) -> Comparison:
        spaces = [Space("Crop", side, 20 if self.quick else 100) for side in (44, 64, 80)]
        return Comparison(
            "table-2",
            f"Table 2: {_RIGHT} on the pixels of a central crop",
            "Classifier",
            [f"{space.size}x{space.size}" for space in spaces],
            self._accuracies("Table 2", ["SRC"], spaces),
            {"SRC": [ACCURACY["SRC"][str(space)] for space in spaces]},
            "Where no code meets the error bound, the closest fit is used.",
        )

    def figure_4(self) -> Comparison:
        sizes, ours = (16, 36, 81), {}
        kinds = ("Baseline", "Down-sample", "PCA")
        spaces = [Space(kind, size) for kind in kinds for size in sizes]
        for name, row in self._accuracies("Figure 4", _CLASSIFIERS, spaces, False).items():
            for kind, part in zip(kinds, np.reshape(row, (len(kinds), -1)).tolist(), strict=True):
                ours[f"{name}, {kind}"] = part
        return Comparison(
            "figure-4",
            f"Figure 4: {_RIGHT} in few dimensions",
            "Classifier, features",
            sizes,
            ours,
            {},
            f"{_PLOT_ONLY}. Nor does it define its baseline features: ours are standardised "
            "measures of the target and its shadow.",
            axes=("Dimensions", _RIGHT),
        )

    def table_3(self) -> Comparison:
        spaces = [Space("Down-sample", size) for size in (100, 400, 1600)]
        spaces += [Space("PCA", size) for size in (25, 100, 125, 400)]
        ours = self._accuracies("Table 3", _CLASSIFIERS, spaces)
        return Comparison(
            "table-3",
            f"Table 3 and Figure 5: {_RIGHT} in seven feature spaces",
            "Classifier",
            list(map(str, spaces)),
            ours,
            {name: [ACCURACY[name][str(space)] for space in spaces] for name in _CLASSIFIERS},
            f"125 components hold {self.trials.variance(125):.1%} of the variance here, and about "
            "80% in the paper.",
            axes=("Features", _RIGHT),
        )

    def figure_6(self) -> Comparison:
        shares = _QUICK_SHARES if self.quick else _SHARES
        spaces = [Space("PCA", _VARIANCE, share) for share in shares]
        ours = self._accuracies("Figure 6", _CLASSIFIERS, spaces)
        sizes = ", ".join(str(self.trials.run("SRC", space)["dimensions"]) for space in spaces)
        return Comparison(
            "figure-6",
            f"Figure 6: {_RIGHT} by the percent of training chips used",
            "Classifier",
            shares,
            ours,
            {name: [*[None] * (len(shares) - 1), ACCURACY[name]["PCA 125"]] for name in ours},
            f"{_PLOT_ONLY}; those for all chips are from its Table 3. Ours are of one draw, with "
            f"PCA fitted anew to {_VARIANCE:.0%} of the variance: {sizes} dimensions.",
            axes=("% of training chips", _RIGHT),
        )

    def table_4(self) -> list[tuple[Comparison, Confusion]]:
        results = []
        for space in (_MAIN_SPACE, Space("PCA", 400), Space("PCA", 100)):
            for classifier in _CLASSIFIERS:
                counts = self._confusion(classifier, space)
                name = f"table-4-{classifier}-{space}".lower().replace(" ", "-")
                title = f"Table 4: {classifier}, {space}"
                shares = percent(counts / counts.sum(axis=1, keepdims=True))
                comparison = Comparison(
                    name,
                    f"{title}, % of each target that got each answer",
                    "Target",
                    TARGETS,
                    dict(zip(TARGETS, shares, strict=True)),
                    dict(zip(TARGETS, CONFUSION[classifier, str(space)], strict=True)),
                    digits=1,
                )
                title += ", our counts" + " in a reduced run" * self.quick
                results.append((comparison, Confusion(f"{name}-counts", title, TARGETS, counts)))
        return results

    def figure_7(self) -> Comparison:
        spaces = [Space("PCA", size) for size in (100, 400, 900, MOST_COMPONENTS)]
        overall = self._accuracies("Figure 7", ["SRC"], spaces)["SRC"]
        counts = np.array([self._confusion("SRC", space) for space in spaces])
        rates = percent((counts.diagonal(axis1=1, axis2=2) / counts.sum(axis=2)).T)
        matrices = [CONFUSION.get(("SRC", str(space))) for space in spaces]
        paper = {t: [rows and rows[i][i] for rows in matrices] for i, t in enumerate(TARGETS)}
        return Comparison(
            "figure-7",
            f"Figure 7: {_RIGHT} for each target, by SRC on principal components",
            "Target",
            [space.size for space in spaces],
            dict(zip(TARGETS, rates, strict=True)) | {"All": overall},
            {**paper, "All": [ACCURACY["SRC"].get(str(space)) for space in spaces]},
            f"{_PLOT_ONLY}; those for 100 and 400 dimensions are from its Tables 3 and 4.",
            axes=("Dimensions", _RIGHT),
            digits=1,
        )

    def _accuracies(
        self, stage: str, names: Sequence[str], spaces: Sequence[Space], normalised: bool = True
    ) -> dict[str, list[float]]:
        rows: dict[str, list[float]] = {name: [] for name in names}
        with self.progress(stage, len(names) * len(spaces)) as advance:
            for name, row in rows.items():
                for space in spaces:
                    row.append(percent(self._accuracy(name, space, normalised)))
                    advance(1)
        return rows

    def _accuracy(self, classifier: str, space: Space, normalised: bool = True) -> float:
        answers = self.trials.run(classifier, space, normalised)["answers"]
        return float(np.mean(answers == self.trials.test_labels))

    def _confusion(self, classifier: str, space: Space) -> np.ndarray:
        answers = self.trials.run(classifier, space)["answers"]
        return confusion_matrix(self.trials.test_labels, answers, labels=TARGETS)

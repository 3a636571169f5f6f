"""An evaluation's result, and its files."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sparsight._config import get_config
from sparsight.evaluation import presentation
from sparsight.evaluation.outcome import Outcome
from sparsight.report import write_report


class Evaluation(Outcome):
    """What `evaluate` returns. Scores pool the answers of all rounds.

    Attributes
    ----------
    accuracy : float
        Over the test images of known classes, each given its likeliest class.
    interval : (float, float)
        The accuracy's 95% confidence interval.
    balanced_accuracy, precision, f1 : float
        Means over the classes.
    open_set : OpenSet or None
        False rejects, and for classes held out and for negatives, false accepts and a ROC curve.
    predictions : ndarray
        The answer for each image of ``experiment.tested``.
    baselines : dict of Score
    control : Control or None
        How well the images' borders alone do.
    learning_curve : dict of Score
        By the number of training images a class.
    warnings : list of str
    seconds : dict of float
    n_resumed : int
        How many rounds came from the cache.
    """

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        return {
            "accuracy": self.accuracy,
            "interval": self.interval,
            "balanced_accuracy": self.balanced_accuracy,
            "precision": self.precision,
            "f1": self.f1,
            "n_train": self.n_train,
            "n_test": len(self.right),
            "n_correct": int(self.right.sum()),
            "choice": self.choice,
            "open_set": self.open_set and asdict(self.open_set),
            "baselines": {name: asdict(own) for name, own in self.baselines.items()},
            "background_control": self.control and self.control.to_dict(),
            "learning_curve": {shots: asdict(own) for shots, own in self.learning_curve.items()},
            "warnings": self.warnings,
            "per_class": [asdict(own) for own in self.per_class()],
            "rounds": self.per_round(),
            "seconds": self.seconds,
            "settings": self.settings,
            "environment": get_config(),
        }

    def save(self, folder: str | os.PathLike[str], title: str | None = None) -> Path:
        """Write report.html, results.json, predictions.csv and tables/; return the page's path."""
        return write_report(
            folder,
            title=title or presentation.title(self),
            headline=presentation.headline(self),
            lead=f"{presentation.summary(self)} Recipe: {self.choice}.",
            warnings=self.warnings,
            sections=presentation.sections(self),
            results=self.to_dict(),
            listings=[presentation.predictions(self)],
        )

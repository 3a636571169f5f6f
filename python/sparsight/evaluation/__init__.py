"""Training a recogniser on some images and scoring it on others."""

from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.open_set import OpenSet, Rejection
from sparsight.evaluation.planning import plan_experiment
from sparsight.evaluation.results import Evaluation
from sparsight.evaluation.run import evaluate

__all__ = [
    "Evaluation",
    "Experiment",
    "OpenSet",
    "Rejection",
    "Round",
    "evaluate",
    "plan_experiment",
]

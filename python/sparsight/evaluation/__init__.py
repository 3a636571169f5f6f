"""Training a recogniser on some images and scoring it on others."""

from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.open_set import OpenSet, Rejection
from sparsight.evaluation.planning import plan_experiment
from sparsight.evaluation.results import Evaluation
from sparsight.evaluation.run import evaluate
from sparsight.evaluation.scenes import SceneEvaluation, evaluate_scenes, split_scenes

__all__ = [
    "Evaluation",
    "Experiment",
    "OpenSet",
    "Rejection",
    "Round",
    "SceneEvaluation",
    "evaluate",
    "evaluate_scenes",
    "plan_experiment",
    "split_scenes",
]

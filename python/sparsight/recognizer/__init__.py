"""The classifier over images, and its recipes."""

from sparsight.model.explanation import Contribution, Explanation
from sparsight.model.store import FeatureStore
from sparsight.recipes import RECIPES, Recipe, build_recipe
from sparsight.recognizer.answers import Assessment
from sparsight.recognizer.recognizer import Recognizer, load

__all__ = [
    "RECIPES",
    "Assessment",
    "Contribution",
    "Explanation",
    "FeatureStore",
    "Recipe",
    "Recognizer",
    "build_recipe",
    "load",
]

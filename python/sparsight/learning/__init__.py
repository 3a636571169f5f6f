"""Learning a dictionary in which signals are sparse."""

from sparsight.learning.estimator import DictionaryLearning

__all__ = ["DictionaryLearning"]

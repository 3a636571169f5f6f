"""From a `Recognizer`'s parameters and examples to a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sparsight.model.blending import Blending, choose_blend_again, pinned
from sparsight.model.choosing import choose
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Examples
from sparsight.model.model import Model
from sparsight.model.planning import Choice, Task, Wishes
from sparsight.model.radar import choose_sar, choose_sar_again
from sparsight.model.store import FeatureStore, networks_in
from sparsight.recipes import RECIPES, Stages
from sparsight.recipes.parsing import estimators_in, parse_pipeline
from sparsight.recipes.registry import AUTO, check_recipe

#: The recipes' options that are parameters of `Recognizer` too. Any other goes in its `options`.
COMMON_OPTIONS = ("dimensions", "backbone", "block", "weights")

_BLENDS = {"blend": False, "deep": True}  # and whether each has a network


def build_stages(parameters: Mapping[str, Any]) -> Stages | None:
    """New stages for a `Recognizer`'s parameters, or None if they have yet to be chosen."""
    recipe, options, deep = parameters["recipe"], _options(parameters), parameters["deep"]
    if not isinstance(deep, bool | np.bool_ | None):
        raise ValueError(f"deep must be None, True or False, got {deep!r}")
    if not isinstance(recipe, Pipeline):
        given = check_recipe(recipe, **options)
        if recipe == AUTO:
            if given and deep is not None and not deep:
                raise ValueError(f"{min(given)} is for a network, which deep=False keeps out")
            return None
        stages = RECIPES[recipe].stages(**given)
    elif options:
        raise ValueError(f"{min(options)} applies to named recipes; set it on the pipeline's step")
    else:
        stages = parse_pipeline(clone(recipe))
        for step in estimators_in(stages.pipeline):
            # Each stage hands arrays to the next, whatever the pipeline was set to give.
            if hasattr(step, "set_output") and hasattr(step, "_sklearn_output_config"):
                step.set_output(transform="default")
    networks = networks_in(stages.pipeline)
    if deep is not None and bool(deep) != bool(networks):
        has = "has a" if networks else "has no"
        raise ValueError(f"deep={deep} contradicts the recipe, which {has} network; use auto")
    for network in networks:
        pinned(network)
    return stages


def fit_model(
    parameters: Mapping[str, Any],
    stages: Stages | None,
    form: Form,
    examples: Examples,
    store: FeatureStore | None,
) -> Model:
    """`stages` are what `build_stages` gave, and a `store` holds the examples' images."""
    recipe, task = parameters["recipe"], Task(form, examples, store, _wishes(parameters))
    if isinstance(recipe, Pipeline) and stages is not None:
        choice = Choice(task.fit(stages), "a pipeline of your own")
    elif form.is_table and (stages is not None or task.wishes.deep):
        raise ValueError(
            f"{'a network' if stages is None else f'recipe {recipe!r}'} takes images, not vectors "
            f"of {form.shape[0]:,} values; use auto, or if they are pixels, load them with "
            "shape=(h, w) (--shape HxW)"
        )
    elif stages is None:
        choice = choose(task)
    elif recipe in _BLENDS:
        choice = Blending.of(task).choose(next(iter(networks_in(stages.describe)), None))
    else:
        choice = choose_sar(task) if recipe == "sar" else Choice(task.fit(stages), recipe)
    return Model.of_choice(choice, form)


def choose_again(parameters: Mapping[str, Any], family: str, fitted: FittedRecipe) -> Choice:
    """For a model of this family, whose gallery has changed much."""
    again = choose_sar_again if family == "sar" else choose_blend_again
    wishes = _wishes(parameters)
    if networks_in(fitted.stages.describe):  # Whatever this process would choose for a new model.
        wishes = replace(wishes, deep=True)
    return again(fitted, wishes)


def _wishes(parameters: Mapping[str, Any]) -> Wishes:
    recipe, deep = parameters["recipe"], parameters["deep"]
    options = {name: value for name, value in _options(parameters).items() if value is not None}
    deep = _BLENDS.get(recipe, deep) if isinstance(recipe, str) else deep
    return Wishes(options, None if deep is None else bool(deep), parameters["n_threads"])


def _options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    more = parameters["options"] or {}
    if not isinstance(more, Mapping):
        raise ValueError(f"options must map names to values, got {more!r}")
    options = {name: parameters[name] for name in COMMON_OPTIONS if parameters[name] is not None}
    if twice := options.keys() & more.keys():
        raise ValueError(f"{min(twice)} is given twice, by itself and among the options")
    return options | dict(more)

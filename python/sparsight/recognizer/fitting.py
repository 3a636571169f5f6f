"""From a `Recognizer`'s parameters and examples to a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sparsight.features._images import take
from sparsight.model.choosing import choose
from sparsight.model.fitted import FittedRecipe
from sparsight.model.form import Form
from sparsight.model.gallery import Examples
from sparsight.model.model import Model
from sparsight.model.store import FeatureStore, networks_in
from sparsight.recipes import RECIPES, Stages
from sparsight.recipes.parsing import estimators_in, parse_pipeline
from sparsight.recipes.registry import AUTO, check_recipe

#: The recipes' options that are parameters of `Recognizer` too. Any other goes in its `options`.
COMMON_OPTIONS = ("dimensions", "backbone", "block", "weights")


def build_stages(parameters: Mapping[str, Any]) -> Stages | None:
    """New stages for a `Recognizer`'s parameters, or None if they have yet to be chosen."""
    recipe, more = parameters["recipe"], parameters["options"] or {}
    if not isinstance(more, Mapping):
        raise ValueError(f"options must map names to values, got {more!r}")
    options = {name: parameters[name] for name in COMMON_OPTIONS if parameters[name] is not None}
    if twice := options.keys() & more.keys():
        raise ValueError(f"{min(twice)} is given twice, by itself and among the options")
    options |= more
    if not isinstance(recipe, Pipeline):
        given = check_recipe(recipe, **options)
        stages = None if recipe == AUTO else RECIPES[recipe].stages(**given)
    elif options:
        raise ValueError(f"{min(options)} applies to named recipes; set it on the pipeline's step")
    else:
        stages = parse_pipeline(clone(recipe))
        for step in estimators_in(stages.pipeline):
            # Each stage hands arrays to the next, whatever the pipeline was set to give.
            if hasattr(step, "set_output") and hasattr(step, "_sklearn_output_config"):
                step.set_output(transform="default")
    for network in networks_in(stages and stages.pipeline):
        # So that its copies use the same weights, whatever becomes of the folder or the hub.
        identity = network.identify()
        network.set_params(weights=identity.file, revision=identity.revision)
    return stages


def fit_model(
    recipe: str | Pipeline,
    stages: Stages | None,
    form: Form,
    examples: Examples,
    store: FeatureStore | None,
    n_threads: int | None,
) -> Model:
    """`stages` are what `build_stages` gave, and a `store` holds the examples' images."""

    def fit(stages: Stages, chosen: np.ndarray | None) -> FittedRecipe:
        if n_threads is not None:
            set_threads(stages, n_threads)
        if chosen is None:
            return FittedRecipe.fit(stages, examples, store)
        some = replace(
            examples,
            images=take(examples.images, chosen),
            labels=examples.labels[chosen],
            paths=[None] * len(chosen),
            groups=examples.groups and [examples.groups[position] for position in chosen],
        )
        return FittedRecipe.fit(stages, some, store and store.select(chosen))

    if stages is None:
        choice = choose(form, examples.labels, fit)
        return Model.of(choice.fitted, form, choice.words, choice.verdict)
    if isinstance(recipe, Pipeline):
        return Model.of(fit(stages, None), form, "a pipeline of your own")
    if form.is_table:
        raise ValueError(
            f"recipe {recipe!r} takes images, not vectors of {form.shape[0]:,} values; "
            "use auto, or if they are pixels, load them with shape=(h, w) (--shape HxW)"
        )
    return Model.of(fit(stages, None), form, recipe)


def set_threads(stages: Stages, n_threads: int | None) -> None:
    """The one thing about fitted steps that may change, since it has no bearing on results."""
    for step in estimators_in(stages.pipeline):
        if hasattr(step, "n_threads"):
            step.n_threads = n_threads

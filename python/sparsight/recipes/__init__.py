"""What is done to an image on its way to a label, stage by stage, and the named ways to do it."""

import pkgutil
from importlib import import_module

from sparsight.recipes import named
from sparsight.recipes.registry import RECIPES, Recipe, build_recipe, recipe
from sparsight.recipes.stages import Stages

for _module in pkgutil.iter_modules(named.__path__):
    import_module(f"{named.__name__}.{_module.name}")

__all__ = ["RECIPES", "Recipe", "Stages", "build_recipe", "recipe"]

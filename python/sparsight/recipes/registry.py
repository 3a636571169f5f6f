"""The register of named recipes, and their options."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

from sparsight.recipes.parsing import parse_pipeline
from sparsight.recipes.stages import Stages

AUTO = "auto"
_AUTO_OPTIONS = ("backbone", "weights")

Statement = TypeVar("Statement", bound=Callable[..., Stages])


@dataclass(frozen=True)
class Recipe:
    """`build` returns a new pipeline, and its parameters are the recipe's options.

    `Recognizer` sets the steps' ``n_threads``.
    """

    summary: str
    build: Callable[..., Pipeline]
    statement: Callable[..., Stages] | None = field(default=None, repr=False)

    @property
    def options(self) -> list[str]:
        """The names of its options."""
        return list(inspect.signature(self.build).parameters)

    def stages(self, **options: Any) -> Stages:
        """New stages: as the recipe states them, or else as its pipeline implies."""
        if self.statement is None:
            return parse_pipeline(self.build(**options))
        return self.statement(**options)


RECIPES: dict[str, Recipe] = {}


def recipe(name: str, summary: str) -> Callable[[Statement], Statement]:
    """Register a function that returns new stages. Its parameters are the recipe's options."""

    def register(statement: Statement) -> Statement:
        @wraps(statement)
        def build(*arguments: Any, **options: Any) -> Pipeline:
            return statement(*arguments, **options).pipeline

        RECIPES[name] = Recipe(summary, build, statement)
        return statement

    return register


def check_recipe(name: object, /, **options: Any) -> dict[str, Any]:
    """Refuse an unknown recipe, or an option that it lacks. Returns those that are not None."""
    if not isinstance(name, str) or name not in (AUTO, *RECIPES):
        raise ValueError(f"there is no recipe {name!r}; choose from {AUTO}, {', '.join(RECIPES)}")
    given = {option: value for option, value in options.items() if value is not None}
    for option in given:
        takers = [AUTO] * (option in _AUTO_OPTIONS)
        takers += [key for key, other in RECIPES.items() if option in other.options]
        if not takers:
            own = ", ".join(RECIPES[name].options) if name in RECIPES else ", ".join(_AUTO_OPTIONS)
            raise ValueError(f"no recipe has an option {option!r}; {name} has {own or 'none'}")
        if name not in takers:
            raise ValueError(
                f"{option} does not apply to recipe {name!r}, only to {', '.join(takers)}"
            )
    return given


def build_recipe(name: str, **options: object) -> Pipeline:
    """A new pipeline for the recipe of that name. Options that are None keep their defaults."""
    given = check_recipe(name, **options)
    if name == AUTO:
        raise ValueError("auto has no pipeline until it has seen images; use Recognizer().fit")
    return RECIPES[name].build(**given)

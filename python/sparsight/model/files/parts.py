"""What reading a file of any version gives, before it is checked."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sparsight._paths import PathLike
from sparsight.features import DeepFeatures
from sparsight.model.fitted import FittedRecipe
from sparsight.model.model import Model


class Network(NamedTuple):
    """A step, and what the file says of its weights."""

    step: DeepFeatures
    file: PathLike | None
    revision: str | None
    digest: str


class Parts(NamedTuple):
    fitted: FittedRecipe  # whose classifier is yet to be fitted
    networks: list[Network]
    # From the recipe with its classifier and weights, the model and its `Recognizer`'s parameters.
    assemble: Callable[[FittedRecipe], tuple[Model, dict[str, Any]]]

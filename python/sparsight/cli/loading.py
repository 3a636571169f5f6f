"""Opening a model to label images with."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsight import Recognizer


def load_model(
    path: Path,
    weights: Path | None,
    bands: Any,
    false_reject: float | None = None,
    root: Path | None = None,
) -> "Recognizer":
    """The bands and the rate, if they are given, take the place of the model's own."""
    from sparsight import load

    given = {"bands": bands, "false_reject": false_reject}
    model = load(path, weights=weights, root=root)
    return model.set_params(**{name: own for name, own in given.items() if own is not None})

"""Labels that were typed or read as text, for a model whose own may be numbers."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from sparsight._text import printable


def label_text(label: object) -> str:
    """A label as it is shown, and as a manifest gives it back."""
    return " ".join(unicodedata.normalize("NFC", printable(label)).split())


def labels_like(classes: np.ndarray, labels: Sequence[object]) -> np.ndarray:
    """Each label as the class that is written alike, or else as a new one of the same type."""
    known = {label_text(own): own for own in classes.tolist()}
    kind = str if isinstance(classes.item(0), str) else int
    typed = []
    for label in labels:
        try:
            typed.append(known[text] if (text := label_text(label)) in known else kind(str(label)))
        except ValueError:
            raise ValueError(f"the model's labels are whole numbers, and {text!r} is not") from None
    return np.array(typed)

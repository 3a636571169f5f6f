"""What a protocol makes of the images that it is shown."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

#: The metadata of each image.
Records = Sequence[Mapping[str, Any]]


class Selection(NamedTuple):
    """Positions among the records."""

    label_key: str
    train: list[int]
    test: list[int]
    shots: int | None = None  # if so many a class are drawn from `train`, and the rest test
    fault: str = ""  # how the images differ from the published set

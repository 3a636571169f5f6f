"""What tells one set of weights from another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    """Which weights a network has, and where to find them again.

    Attributes
    ----------
    digest : str
        SHA-256 of the checkpoint's tensors. It depends neither on the kind of file nor on the
        processor.
    revision : str or None
        The hub commit that the weights came from, if they came from the hub.
    file : str or None
        The absolute path of the weights, if they came from the user's own file.
    """

    digest: str
    revision: str | None
    file: str | None

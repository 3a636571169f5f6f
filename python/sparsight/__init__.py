"""Image recognition from a few labelled examples by sparse representation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsight._config import get_config, show_config
    from sparsight.classifiers import (
        CRC,
        DLRR,
        LR,
        SDD,
        SRC,
        ExtendedSRC,
        JointSRC,
        KernelCRC,
        PartsSRC,
        RobustSRC,
    )
    from sparsight.recognizer import Recognizer, load

# Names are imported on first use: scikit-learn alone takes longer to load than --help may.
_HOMES = {
    **dict.fromkeys(
        ("CRC", "DLRR", "LR", "SDD", "SRC", "ExtendedSRC", "JointSRC", "RobustSRC"), "classifiers"
    ),
    **dict.fromkeys(("KernelCRC", "PartsSRC"), "classifiers"),
    "Recognizer": "recognizer",
    "load": "recognizer",
    "get_config": "_config",
    "show_config": "_config",
}
_SUBPACKAGES = (
    "audit",
    "classifiers",
    "cluster",
    "datasets",
    "evaluation",
    "features",
    "io",
    "learning",
    "recipes",
    "recognizer",
    "reproduce",
    "scenes",
    "solvers",
)

__all__ = [
    "CRC",
    "DLRR",
    "LR",
    "SDD",
    "SRC",
    "ExtendedSRC",
    "JointSRC",
    "KernelCRC",
    "PartsSRC",
    "Recognizer",
    "RobustSRC",
    "get_config",
    "load",
    "show_config",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_SUBPACKAGES})

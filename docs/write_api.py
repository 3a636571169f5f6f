"""Writes api.md from the package's signatures and docstrings: python docs/write_api.py."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

GUIDES = {
    "sparsight": "[Recognizer](recognizer.md), [Solvers](solvers.md#src) and [Methods](methods.md)",
    "sparsight.solvers": "[Solvers](solvers.md)",
    "sparsight.learning": "[Learning a dictionary](learning.md)",
    "sparsight.features": "[Images](images.md) and [Features](features.md)",
    "sparsight.recognizer": "[Recognizer](recognizer.md)",
    "sparsight.recipes": "[Recognizer](recognizer.md#your-own)",
    "sparsight.datasets": "[Data](data.md) and [Formats](formats.md)",
    "sparsight.scenes": "[Scenes](scenes.md)",
    "sparsight.io": "[Formats](formats.md)",
    "sparsight.evaluation": "[Evaluating](evaluation.md#from-python)",
    "sparsight.audit": "[Auditing](evaluation.md#sparsight-audit-data)",
    "sparsight.reproduce": "[The papers reproduced](results.md)",
    "sparsight.cluster": "[Clusters](cluster.md#from-python)",
}
INTRODUCTION = """# API reference

Every public name, with its signature. `help()` on any of them gives the parameters and shapes in
full. Rows are samples. Classifiers and transformers also have scikit-learn's usual methods. The C++
interface is documented in [its headers](../cpp/include/sparsight).
`python docs/write_api.py` writes this page.
"""
_FIRST = ("Recognizer", "SRC")
_USUAL = ("fit", "transform", "fit_transform")


def page() -> str:
    lines, homes = [INTRODUCTION], {}
    for module_name, guide in GUIDES.items():
        module = import_module(module_name)
        lines.append(f"## `{module_name}`\n\nSee {guide}.\n")
        for name in sorted(module.__all__, key=lambda name: (name not in _FIRST, name.lower())):
            value = getattr(module, name)
            if homes.setdefault(id(value), module_name) == module_name:
                lines += _entry(name, value, homes)
        lines.append("")
    return "\n".join(lines)


def _entry(name: str, value: Any, homes: dict[int, str]) -> Iterator[str]:
    """`homes` tells where each thing was first listed."""
    if isinstance(value, dict):
        yield f"- **`{name}`** has the keys {', '.join(f'`{key}`' for key in value)}."
        return
    yield f"- **`{name}`**`{_signature(value)}`\\\n  {_summary(value)}"
    shared = defaultdict(list)
    for title, method in inspect.getmembers(value, _is_documented):
        if name == "Stages":  # Users build them; only models call them.
            break
        if title.startswith("_") or (title in _USUAL and name != "Recognizer"):
            continue
        if (home := homes.setdefault(id(method.__code__), name)) == name:
            yield f"  - `{title}{_signature(method)}`: {_summary(method)}"
        else:
            shared[home].append(f"`{title}`")
    yield from (f"  - As for `{home}`: {', '.join(titles)}." for home, titles in shared.items())


def _is_documented(member: Any) -> bool:
    ours = str(getattr(member, "__module__", "")).startswith("sparsight.")
    return ours and inspect.isroutine(member) and bool(member.__doc__)


def _signature(function: Any) -> str:
    """Without annotations, which are long and are spelt differently by each version of Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    text = str(inspect.Signature(bare)).replace("<factory>", "...")
    return re.sub(r"<(?:class '|function )(\w+)[^>]*>", r"\1", text)


def _summary(value: Any) -> str:
    return " ".join(inspect.cleandoc(value.__doc__).split("\n\n")[0].split())


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")

"""Reading the labelled images of several sources as one set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sparsight._paths import absolute
from sparsight.cli.display import progress_bar
from sparsight.datasets import Dataset, Entry, choose_training, find_queries
from sparsight.datasets.names import spelt_as
from sparsight.recognizer import Recognizer
from sparsight.recognizer.reading import reading_options
from sparsight.review.manifest import marked_background


def read_training(
    sources: list[Path],
    layout: dict[str, Any],
    skip_broken: bool,
    model: Recognizer,
    *,
    protocol: str | None = None,
    label: str | None = None,
) -> tuple[Dataset, list[Any]]:
    """Training images for a model, and any that a review marked background. `label` is for all."""
    entries: list[Entry] = []
    earlier: dict[str, tuple[Path, Entry]] = {}
    for source in sources:
        if label is None:
            own = choose_training(source, protocol=protocol, **layout)
        else:
            own = [_entry(query, label) for query in find_queries(source, **layout)]
        known = [*getattr(model, "classes_", ()), *(entry.label for entry in entries)]
        labels = spelt_as(known, [entry.label for entry in own])
        own = [replace(entry, label=text) for entry, text in zip(own, labels, strict=True)]
        entries += [entry for entry in own if _is_new(entry, source, earlier)]
    if hasattr(model, "model_"):
        reading: dict[str, Any] = {"bands": "all", "side": model.model_.form.side}
    else:
        reading = reading_options(model.get_params(deep=False), entries)
    reading["skip_broken"] = skip_broken
    with progress_bar("Reading", len(entries)) as advance:
        train = Dataset.read(entries, **reading, progress=advance)
    marked = [entry for source in sources for entry in marked_background(source)]
    return train, list(Dataset.read(marked, **reading).images) if marked else []


def _entry(query: Any, label: str) -> Entry:
    name, content = query if isinstance(query, tuple) else (query, None)
    return Entry(Path(name), label, {}, content)


def _is_new(entry: Entry, source: Path, earlier: dict[str, tuple[Path, Entry]]) -> bool:
    """Two sources may list one file, but not under two labels."""
    other, first = earlier.setdefault(absolute(entry.path), (source, entry))
    if first.label != entry.label:
        raise ValueError(
            f"{entry.path} is {first.label!r} in {other} but {entry.label!r} in {source}; keep one"
        )
    return first is entry

"""What a path holds for a model to label: image files, or the samples of an array file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from sparsight.datasets.arrays import Shape, array_file_of, read_samples, with_variable
from sparsight.datasets.columns import named_label_columns
from sparsight.datasets.finder import Finder
from sparsight.datasets.layout import Layout
from sparsight.datasets.manifests import read_rows
from sparsight.datasets.tables import is_table, read_table
from sparsight.datasets.walk import find_images
from sparsight.io.batches import Outcome
from sparsight.io.images import PathLike

#: A file that is still to be decoded, or a name with its sample or with what is wrong with it.
Query = PathLike | tuple[Path, Outcome]


def find_queries(path: PathLike, like: Shape = (), **layout: Any) -> Iterator[Query]:
    """The queries of an image, a folder, a manifest, an array file or one sample of that.

    A path that is not there raises at once. A file that cannot be read is one query, with its
    error. `like` is the model's `sample_shape_`; for `layout`, see `scan`.
    """
    source, options = Path(path), Layout(**layout)

    def samples(name: Path) -> Iterator[Query]:
        return _or_error(name, lambda: read_samples(name, like, options))

    def listed() -> list[Query]:
        finder = Finder(source.parent)
        table = read_table(source, finder, options.images_from)
        rows = read_rows(table, next(iter(named_label_columns(table)), None), finder)
        return [row.path if row.content is None else (row.path, row.content) for _, row in rows]

    def named(file: Path) -> Query:
        content = with_variable(file, options.images_from)
        return file if content is None else (file, content)

    array_file = array_file_of(source)
    files = find_images(array_file or source)
    if array_file:
        return samples(source)
    queries = _or_error(source, listed) if is_table(source) else files
    if len(like) != 1:
        return queries if is_table(source) else map(named, files)
    # To a model of vectors, a .npy file is no image.
    return (
        sample
        for query in queries
        for sample in (
            samples(query) if isinstance(query, Path) and array_file_of(query) else [query]
        )
    )


def _or_error(name: Path, read: Callable[[], Iterable[Query]]) -> Iterator[Query]:
    try:
        yield from read()
    except (ValueError, OSError) as error:
        yield name, error

"""``sparsight review``."""

import os
import sys
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sparsight._files import stamp
from sparsight._text import printable
from sparsight.cli import options, outputs

if TYPE_CHECKING:
    from sparsight import Recognizer
    from sparsight.review.manifest import Manifest
    from sparsight.review.student import Student

_GROUND = "pixel_size", "look"
# Reading it tells whether it is one.
_MANIFEST = outputs.Kind("a review's manifest", lambda _: True)


@options.with_recipe
def review(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="The model to teach. It need not exist yet.")
    ],
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Images, folders, manifests, or what detect wrote."),
    ],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE.csv", help="For the answers; MODEL.labels.csv if not."),
    ] = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="The page's port; 0 for any free one.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page, if run from a terminal.")] = True,
    *,
    method: dict[str, Any],
) -> None:
    """Label the images most worth labelling in a local page, and teach the model.

    Each answer is saved at once. The same command resumes, and Ctrl-C writes the model.
    """
    try:
        from sparsight.review.server import Server
    except ModuleNotFoundError as error:
        raise ImportError(f'review needs {error.name}; pip install "sparsight[review]"') from None
    from sparsight.cli.display import show_saved
    from sparsight.datasets.names import some_of
    from sparsight.review.advisor import Advisor
    from sparsight.review.session import Session

    out = out or model.with_name(f"{model.name.removesuffix('.model')}.labels.csv")
    if out.suffix.lower() != ".csv" or out.resolve() == model.resolve():
        raise ValueError(f"the answers need a .csv file of their own, not {out}")
    outputs.require_writable(model, outputs.MODEL, force=True)  # Loading tells whether it is one.
    outputs.require_writable(out, _MANIFEST, paths)
    before = stamp(model)
    first, manifest = _start(model, paths, out, method)
    advisor = Advisor(first, manifest.answers)
    server = Server(Session(advisor, manifest), port)
    print(f"Review at {server.address}")
    print(f"Answers go to {printable(out)}. Finish in the page, or with Ctrl-C.", flush=True)
    try:
        with advisor, _opening(server.address, browser):
            server.run()
    finally:
        taught = advisor.student.finished(manifest.answers)
        if broken := list(first.pool.broken.values()):
            warnings.warn(f"left out {len(broken):,} image(s): {some_of(broken)}", stacklevel=1)
        if taught is None:
            print(f"{printable(model)} is not written, since a model needs two classes")
        elif taught is not first.model:
            if stamp(model) != before:
                raise OSError(f"another program has changed {model}; review again to teach it")
            taught.save(model)
            show_saved(taught, model)


def _start(
    path: Path, sources: list[Path], out: Path, method: dict[str, Any]
) -> tuple["Student", "Manifest"]:
    from sparsight import Recognizer
    from sparsight.datasets.boxes import has_boxes
    from sparsight.datasets.tables import is_table
    from sparsight.review.detections import Detected
    from sparsight.review.manifest import Manifest
    from sparsight.review.pool import Pool
    from sparsight.review.student import Student

    are_boxes = [is_table(source) and has_boxes(source) for source in sources]
    if any(are_boxes) and not (all(are_boxes) and path.exists()):
        raise ValueError("detections are reviewed by themselves, with the model that found them")
    if not path.exists():
        return Student(Pool.of_files(sources), Recognizer(**method)), Manifest(out)
    model, ground = _saved_model(path, method)
    if any(are_boxes):  # The detector brings their chips to the model's ground.
        pool: Pool = Detected(sources, model.detector(**ground))
        manifest, ground = Manifest(out, pool.items), {}
    else:
        pool, manifest = Pool.of_files(sources), Manifest(out)
    return Student.of(pool, model, ground, manifest.answers), manifest


def _saved_model(path: Path, method: dict[str, Any]) -> tuple["Recognizer", dict[str, Any]]:
    """With the images' pixel size and look. Other options may only repeat the model's own."""
    from sparsight import Recognizer, load

    model = load(path, weights=method.pop("weights", None))
    if model.model_.form.is_table:
        raise ValueError(f"{path} is a model of feature vectors, and a review shows images")
    own, defaults = model.get_params(), Recognizer().get_params()
    differing = {name: value for name, value in method.items() if value != own[name]}
    for name, value in differing.items():
        if value != defaults[name] and name not in _GROUND:
            raise ValueError(f"{name}={value} is for a new model, and {path} was fitted without it")
    return model, {name: value for name, value in differing.items() if name in _GROUND}


@contextmanager
def _opening(address: str, is_wanted: bool) -> Iterator[None]:
    """By way of a private file, since other users can read a browser's command line."""
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    with TemporaryDirectory() as folder:
        if is_wanted and has_screen and sys.stdout.isatty():
            page = Path(folder, "review.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            webbrowser.open(page.as_uri())
        yield

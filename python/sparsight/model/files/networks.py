"""Finding again the weights that a model was made with. They are not in its file."""

import os
from pathlib import Path, PurePath
from typing import Any

from sparsight._paths import PathLike, is_under, relative
from sparsight.backbones import weights_path
from sparsight.features import DeepFeatures


def record(network: DeepFeatures) -> dict[str, Any]:
    """A file under the user's home is named from there, which says nothing of who they are."""
    identity, home = network.identify(), os.path.expanduser("~")  # noqa: PTH111 (it cannot fail)
    file = identity.file
    if file is not None and is_under(file, home):
        file = f"~/{relative(file, home)}"
    return {"file": file, "revision": identity.revision, "sha256": identity.digest}


def locate(model: PathLike, file: PathLike | None) -> str | None:
    """Where a recorded file is: in its old place, or else beside the model."""
    if file is None:
        return None
    places = weights_path(file), weights_path(Path(model).with_name(PurePath(file).name))
    return next((place for place in places if Path(place).is_file()), places[0])


def fetch(network: DeepFeatures, revision: str | None) -> None:
    """Load the weights. If the hub has dropped their commit, its latest may have the same ones."""
    try:
        network.set_params(revision=revision).fit([])
    except OSError:
        if revision is None or network.weights is not None:
            raise
        network.set_params(revision=None).fit([])

"""What a model file gives away."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from reference.files import open_model
from reference.scenes import patterns
from sparsight import Recognizer, load

IMAGES, LABELS = patterns(4, 4, 0)


def saved_paths(model, folder):
    model.save(folder / "model")
    assert b"secret" not in (folder / "model").read_bytes()
    return load(folder / "model").paths_


@pytest.mark.parametrize(
    ("files", "root", "expected"),
    [
        (["/secret/set/c0/a", "/secret/set/c1/b"], None, ["c0/a", "c1/b"]),
        (["/secret/set/a", "/secret/set/b"], None, ["a", "b"]),
        (["/secret/c0/a", "/secret/c0/b"], None, ["c0/a", "c0/b"]),
        (["/secret/c0/a", "/also-secret/deep/c1/b"], None, ["c0/a", "c1/b"]),
        (["secret/train/c0/a", "secret/train/c1/b"], "secret", ["train/c0/a", "train/c1/b"]),
        (["secret/c0/a", "/other/secret/c1/b"], "secret", ["c0/a", "c1/b"]),
    ],
)
def test_paths_are_saved_from_the_datas_root(tmp_path, monkeypatch, files, root, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").mkdir()
    model = Recognizer("pixels").fit(IMAGES[:2], LABELS[:2], paths=files, root=root)
    assert saved_paths(model, tmp_path) == expected


def test_added_images_give_away_no_more(tmp_path):
    model = Recognizer("pixels").fit(IMAGES[:2], LABELS[:2], paths=["/secret/c0/a", "/secret/c1/b"])
    model.add(IMAGES[2:3], ["c2"], paths=["/secret/more/c2/c"])
    model.add(IMAGES[3:4], ["c3"], paths=["/home/secret/c3/d"])
    assert saved_paths(model, tmp_path) == ["c0/a", "c1/b", "more/c2/c", "c3/d"]


def test_a_saved_model_owes_nothing_to_images_that_were_removed(unfitted, tmp_path):
    """Whatever the removed images showed, the file is the same."""
    others = patterns(8, 2, 5)[0][[4, 5, 6, 12]]
    for name, images in [("first", IMAGES[LABELS == "c3"]), ("second", others)]:
        changed = IMAGES.copy()
        changed[LABELS == "c3"] = np.clip(images, IMAGES.min(), IMAGES.max())
        model = clone(unfitted).set_params(false_reject=0.2).fit(changed, LABELS)
        model.remove("c3").save(tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    clone(model).fit(IMAGES[LABELS != "c3"], LABELS[LABELS != "c3"]).save(tmp_path / "never")
    (_, removed), (_, never) = open_model(tmp_path / "first"), open_model(tmp_path / "never")
    assert removed.keys() == never.keys()
    for name in removed.keys() - {"images.ids"}:
        assert_allclose(removed[name], never[name], atol=1e-3, err_msg=name)

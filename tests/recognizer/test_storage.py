import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reference.files import open_model, seal_model
from reference.scenes import patterns
from sparsight import SRC, Recognizer, _native, classifiers, features, load
from sparsight.features import Flatten
from sparsight.model.files import container, steps

IMAGES, LABELS = patterns(3, 4, 0)
QUERIES = patterns(5, 1, 1)[0]


@pytest.fixture
def saved(tmp_path):
    Recognizer("faces").fit(IMAGES, LABELS).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, content=("", ""), **changes):
    """Change a file's metadata as another program might, with a right checksum."""
    parsed, arrays = open_model(path)
    text = json.dumps(parsed)
    assert content[0] in text
    seal_model(path, text.replace(*content), arrays, **changes)


def test_every_recipe_comes_back_whole(unfitted, tmp_path):
    model = unfitted.set_params(false_reject=0.2).fit(IMAGES, LABELS)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict(QUERIES), model.predict(QUERIES))
    assert_array_equal(loaded.explain(QUERIES[0]).occlusion, model.explain(QUERIES[0]).occlusion)
    for each in (loaded, model):
        each.add(QUERIES[3:], ["new", "newer"])
    assert_array_equal(loaded.predict_proba(QUERIES), model.predict_proba(QUERIES))


@pytest.mark.parametrize("labels", [[3, 1], [True, False], ["é", "007"], np.array(["a", "b"], "O")])
def test_labels_keep_their_type(labels, tmp_path):
    Recognizer("pixels").fit(IMAGES[:2], labels).save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(IMAGES[:2]), labels, strict=True)


def test_the_oldest_instruction_set_gives_the_same_probabilities(saved, tmp_path):
    np.save(tmp_path / "queries.npy", QUERIES)
    script = (
        "import numpy, sparsight\n"
        "print(sparsight.load('model').predict_proba(numpy.load('queries.npy')).tolist())"
    )
    environment = os.environ | {"SPARSIGHT_ISA": _native.instruction_sets()[-1]}
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert_allclose(json.loads(out), load(saved).predict_proba(QUERIES), atol=1e-3)


def test_other_backbone_weights_are_refused_and_moved_ones_accepted(vgg19_file, tmp_path):
    weights = load_file(vgg19_file)
    save_file(weights, tmp_path / "first.safetensors")
    model = Recognizer("d-ajsr", weights=tmp_path / "first.safetensors").fit(IMAGES, LABELS)
    model.save(tmp_path / "model")
    expected = model.predict_proba(QUERIES)
    save_file({name: 2 * array for name, array in weights.items()}, tmp_path / "first.safetensors")
    with pytest.raises(ValueError, match="other weights for vgg19"):
        load(tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model", weights=vgg19_file).predict_proba(QUERIES), expected
    )


@pytest.mark.parametrize("given", ["~/w.safetensors", "w.safetensors"])
def test_weights_are_found_again_from_elsewhere(vgg19_file, tmp_path, monkeypatch, given):
    home = tmp_path / "alice"
    home.mkdir()
    shutil.copy(vgg19_file, home / "w.safetensors")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(home)
    model = Recognizer("d-ajsr", weights=given).fit(IMAGES, LABELS)
    monkeypatch.chdir(tmp_path)
    model.save("model")
    assert b"alice" not in Path("model").read_bytes()
    expected = model.class_residuals(QUERIES)
    assert_array_equal(load("model").class_residuals(QUERIES), expected)
    assert_array_equal(load("model").fit(IMAGES, LABELS).class_residuals(QUERIES), expected)
    (home / "w.safetensors").rename("w.safetensors")  # Beside the model.
    assert_array_equal(load("model").class_residuals(QUERIES), expected)


def test_the_same_model_has_the_same_bytes(unfitted, tmp_path):
    """Whenever it was calibrated, and however often it has been saved and loaded."""
    first, second = (clone(unfitted).fit(IMAGES, LABELS) for _ in range(2))
    second.predict_proba(QUERIES)
    for number, model in enumerate([first, second]):
        model.add(QUERIES[:1], LABELS[:1]).save(tmp_path / f"{number}")
    load(tmp_path / "0").save(tmp_path / "2")
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


def test_the_schema_has_every_step_and_every_setting_that_shapes_results():
    ours = [getattr(home, name) for home in (features, classifiers) for name in home.__all__]
    kinds = {kind.type: set(kind.settings.split()) for kind in steps.KINDS.values()}
    for step in ours:
        elsewhere = {"n_threads", "device", "weights", "revision"}
        assert kinds[step] == step().get_params(deep=False).keys() - elsewhere


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-9],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content.replace(b"c1", b"c7"),
    ],
)
def test_damage_is_named(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match="model is damaged"):
        load(saved)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "3"}, "newer"),
        ({"format": "pt"}, "not a sparsight model"),
        ({"content": ('"resample"', '"FunctionTransformer"')}, "valid model"),
        ({"content": ('"mean"', '"transform"')}, "valid model"),
        ({"content": ('["logarithm"', '[["logarithm"]')}, "steps' names"),
        ({"content": ('"paths": [', '"paths": [null, ')}, "differ in length"),
        ({"content": ('"grid": 12', '"grid": 11')}, "valid model"),
        ({"content": ('"inverse_temperature": ', '"inverse_temperature": -')}, "temperature"),
        ({"content": ('"n_learnt": ', '"n_learnt": ' + "9" * 400)}, "64 bits"),
    ],
)
def test_foreign_content_is_refused(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        load(saved)


def test_a_vast_array_of_nothing_is_refused(saved):
    content, arrays = open_model(saved)
    seal_model(saved, content, arrays | {"images.ids": np.empty((12, 2**30, 0))})
    with pytest.raises(ValueError, match="empty array"):
        load(saved)


def test_a_file_can_neither_print_nor_start_processes(saved, capsys):
    rewrite(saved, ('"transformer_list"', '"verbose": true, "n_jobs": 3, "transformer_list"'))
    model = load(saved).add(IMAGES, LABELS)
    assert model.pipeline_["featureunion"].n_jobs is None
    assert capsys.readouterr().out == ""


def test_a_failed_save_keeps_the_old_model(saved, monkeypatch):
    before = saved.read_bytes()
    own = make_pipeline(Flatten(), FunctionTransformer(np.sqrt), SRC())
    with pytest.raises(ValueError, match="cannot hold a FunctionTransformer"):
        Recognizer(own).fit(IMAGES, LABELS).save(saved)

    def fill_the_disk(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError("no space")

    monkeypatch.setattr(container, "save_file", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        load(saved).save(saved)
    assert (list(saved.parent.iterdir()), saved.read_bytes()) == ([saved], before)


def test_other_options_of_scikit_learns_steps_are_not_read(saved):
    rewrite(saved, content=('"steps": ', '"memory": "pickles", "invented_later": 1, "steps": '))
    assert load(saved).pipeline_["featureunion"]["edges"].memory is None

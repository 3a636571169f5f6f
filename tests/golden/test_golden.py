"""Model files that earlier versions wrote must open whole, and answer as they did then."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from golden.make import FOLDER, answers, digits
from reference.files import open_model
from sparsight import load
from sparsight.model.files import container, steps
from sparsight.recipes.parsing import estimators_in

FILES = sorted(FOLDER.glob("*.model"))


def assert_as_recorded(model, record):
    found = answers(model, digits(record["input"])[2])
    assert found["labels"] == record["labels"]
    assert_allclose(found["residuals"], record["residuals"], rtol=1e-3, atol=1e-3)
    assert_allclose(found["probabilities"], record["probabilities"], atol=5e-3)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_old_file_opens_whole_and_answers_as_recorded(path, tmp_path):
    record = json.loads(path.with_suffix(".json").read_text())
    model = load(path)
    assert_as_recorded(model, record)
    model.save(tmp_path / "again")
    assert_as_recorded(load(tmp_path / "again"), record)

    kept = open_model(tmp_path / "again")[1].values()
    for old in open_model(path)[1].values():
        # Format 1's held-out scores become thresholds, and its labels are no longer an array.
        is_converted = path.stem.startswith("v1") and old.shape == (6,)
        assert is_converted or any(np.array_equal(old, new) for new in kept)
    queries = digits(record["input"])[2]
    assert model.score_samples(0 * queries[:1]) < 0
    assert len(model.add(queries[:2], model.labels_[:2]).remove(images=[0]).labels_) == 7


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v1-*.model")), ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore:too few images")
def test_format_1_rejects_by_its_own_rule_at_any_rate(path):
    content, arrays = open_model(path)
    scores = np.sort(arrays[content["dict"]["calibration"]["dict"]["scores"]["array"]])
    queries, model = (
        digits(json.loads(path.with_suffix(".json").read_text())["input"])[2],
        load(path),
    )
    rebuilt = 1 - model.class_residuals(queries).min(axis=1)
    for rate in (0.01, 0.2, 2 / 7, 0.5, 0.9):
        expected = rebuilt < scores[max(int(rate * (len(scores) + 1)), 1) - 1]
        answers = model.set_params(false_reject=rate).predict(queries)
        assert [answer == "unknown" for answer in answers] == expected.tolist()


def test_every_kind_of_step_is_in_some_file():
    """Deep features are the exception, since they need a network's weights."""
    files = FOLDER.glob(f"v{container.VERSION}-*.model")
    held = {type(step) for path in files for step in estimators_in(load(path).pipeline_)}
    missing = {name for name, kind in steps.KINDS.items() if kind.type not in held}
    assert missing == {"deep-features"}, "add a model to make.py and run it"

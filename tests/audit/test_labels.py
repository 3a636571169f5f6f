import json

import numpy as np
import pytest
from sklearn.datasets import load_digits

from reference.scenes import patterns
from sparsight.audit import audit
from sparsight.datasets import Dataset


@pytest.mark.parametrize("kind", ["images", "data"])
def test_most_wrong_labels_are_named_with_the_right_ones(kind):
    digits = load_digits()
    truths, random = digits.target[:400], np.random.default_rng(0)
    labels, wrong = truths.copy(), random.choice(400, 20, replace=False)
    labels[wrong] = (labels[wrong] + random.integers(1, 10, 20)) % 10
    suspects = audit(Dataset.from_arrays(digits[kind][:400], labels)).suspects
    assert (
        sum(own.position in wrong and own.likelier == truths[own.position] for own in suspects)
        >= 18
    )
    assert len(suspects) <= 25


def test_a_report_shows_a_few_wrong_labels_and_a_clean_set_has_none(tmp_path):
    images, labels = patterns(4, 8, seed=0, side=24, noise=0.5)
    assert audit(Dataset.from_arrays(images, labels)).suspects == []
    labels[[0, 5, 10]] = "c1", "c2", "c3"
    data = Dataset.from_arrays(images, labels)
    assert audit(data, check_labels=False).suspects == []
    found = audit(data)
    assert any(own.startswith("3 label(s) are probably wrong") for own in found.problems)
    assert all(set(labels[own.lookalikes]) == {own.likelier} for own in found.suspects)
    assert found.save(tmp_path).read_text().count("<img") == 12
    saved = json.loads((tmp_path / "results.json").read_text())["suspects"]
    assert {own["path"]: own["likelier"] for own in saved} == {
        "image 0": "c0",
        "image 5": "c1",
        "image 10": "c2",
    }
    assert (
        "probably mislabelled,image 5,c2,,likelier: c1" in (tmp_path / "problems.csv").read_text()
    )


def test_labels_that_cannot_be_learnt_are_not_called_wrong():
    rows = np.random.default_rng(0).normal(size=(120, 10))
    assert audit(Dataset.from_arrays(rows, np.arange(120) % 4)).suspects == []

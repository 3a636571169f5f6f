"""A recogniser, its classifiers and its transformers among scikit-learn's tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from reference.scenes import patterns
from sparsight import CRC, SRC, Recognizer, load
from sparsight.features import PCA, Discriminant, Flatten, Resample

DIGITS = load_digits()
IMAGES, LABELS = patterns(3, 5, 0)
TABLE = pd.DataFrame(DIGITS.data[:150], columns=[f"pixel {i}" for i in range(64)])


@estimator_checks.parametrize_with_checks([Recognizer()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_scikit_learn_contract_for_tables(check):
    getattr(estimator_checks, check)("Recognizer", Recognizer())


def test_feature_names_survive_a_file(tmp_path):
    Recognizer().fit(TABLE, DIGITS.target[:150]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.feature_names_in_.tolist() == TABLE.columns.tolist()
    for use in (model.predict, model.score_samples, lambda x: model.add(x, DIGITS.target[:150])):
        with pytest.raises(ValueError, match="same order"):
            use(TABLE[sorted(TABLE.columns)])


def test_every_recipe_is_indifferent_to_pandas_output(unfitted):
    expected = clone(unfitted).fit(IMAGES, LABELS).predict_proba(IMAGES)
    with config_context(transform_output="pandas"):
        model = unfitted.fit(IMAGES, LABELS)
        assert_array_equal(model.predict_proba(IMAGES), expected)
        assert isinstance(model.transform(IMAGES), pd.DataFrame)
        assert model.explain(IMAGES[0]).label == LABELS[0]


@pytest.mark.parametrize("projection", [PCA(5), Discriminant(5), StandardScaler()])
def test_a_pipeline_can_be_set_to_give_tables(projection):
    plain = make_pipeline(Resample(6), Flatten(), projection, SRC())
    tabled = clone(plain).set_output(transform="pandas")
    expected = Recognizer(plain).fit(IMAGES, LABELS).predict_proba(IMAGES)
    assert_array_equal(Recognizer(tabled).fit(IMAGES, LABELS).predict_proba(IMAGES), expected)
    assert isinstance(tabled.fit(IMAGES, LABELS)[:-1].transform(IMAGES), pd.DataFrame)
    assert_array_equal(tabled.predict(IMAGES), LABELS)
    with config_context(transform_output="pandas"):
        assert_array_equal(plain.fit(IMAGES, LABELS).predict(IMAGES), LABELS)


def test_another_classifier_gives_its_own_probabilities():
    steps = make_pipeline(Resample(6), Flatten(), LogisticRegression(max_iter=1000))
    model = Recognizer(steps).fit(IMAGES, LABELS)
    assert_allclose(model.predict_proba(IMAGES), steps.fit(IMAGES, LABELS).predict_proba(IMAGES))
    with pytest.raises(ValueError, match="not LogisticRegression"):
        model.score_samples(IMAGES)


@pytest.mark.parametrize("model", [SRC(), CRC(), Recognizer()], ids=lambda m: type(m).__name__)
def test_areas_under_roc_curves_can_be_scored(model):
    rows, labels = DIGITS.data[:200], DIGITS.target[:200]
    assert np.all(cross_val_score(model, rows, labels, scoring="roc_auc_ovr", cv=2) > 0.95)

import numpy as np
import pytest

from sparsight import Recognizer
from sparsight.evaluation.baselines import Baselines


@pytest.mark.parametrize("n_classes", [2, 5, 150])
def test_every_baseline_tells_well_separated_classes(n_classes):
    random = np.random.default_rng(0)
    centres, labels = random.standard_normal((n_classes, 200)), np.arange(n_classes).repeat(2)
    train, test = centres[labels] + 0.1 * random.standard_normal((2, len(labels), 200))
    model = Recognizer().fit(train, labels)
    answers = Baselines(model.model_.fitted).predict(model.transform(test))
    assert np.all(np.mean(answers == labels[:, None], axis=0) > 0.98)

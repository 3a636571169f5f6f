import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from sparsight import SRC, Recognizer
from sparsight.datasets import load
from sparsight.datasets.splits import draw


def lit_textures(n_classes, count, seed):
    """One texture a class, under light that falls off in a random direction."""
    textures = np.random.default_rng(0).uniform(0.3, 1, (n_classes, 24, 20))
    labels = np.arange(n_classes * count) % n_classes
    slopes = np.random.default_rng(seed).normal(size=(len(labels), 2))
    light = np.exp(np.tensordot(slopes, np.mgrid[:24, :20] / 20, 1))
    return textures[labels] * light, labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_classes", "shots"), [(2, 1), (2, 4), (24, 1)])
def test_few_classes_and_few_examples_are_enough(n_classes, shots):
    model = Recognizer("ajsr").fit(*lit_textures(n_classes, shots, 1))
    assert model.score(*lit_textures(n_classes, 6, 2)) > 0.95


@pytest.mark.parametrize(
    ("recipe", "block", "n_maps"), [("m-jsr", None, 168), ("m-jsr", 1, 104), ("d-ajsr", 2, 128)]
)
def test_options_choose_the_maps_and_the_dimension(vgg19_file, recipe, block, n_maps):
    model = Recognizer(recipe, dimensions=9, block=block, weights=vgg19_file)
    model.fit(*lit_textures(4, 4, 1))
    assert model.pipeline_["pca"].components_.shape == (9, n_maps * 12 * 12)
    images, labels = lit_textures(4, 3, 2)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(images), labels)


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("pixels", {"dimensions": 5}, "dimensions does not apply to recipe 'pixels'"),
        ("ajsr", {"backbone": "vgg16"}, "only to auto, deep, m-jsr, d-ajsr"),
        ("ajsr", {"dimensions": 2.5}, "whole number of dimensions"),
        (make_pipeline(SRC()), {"block": 1}, "named recipes"),
    ],
)
def test_options_that_cannot_apply_are_refused(recipe, options, message):
    with pytest.raises(ValueError, match=message):
        Recognizer(recipe, **options).fit(*lit_textures(2, 2, 1))


def test_without_torch_all_else_runs_and_deep_features_name_the_extra():
    script = """
import sys

class NoTorch:
    def find_spec(self, name, *_):
        if name in ("torch", "torchvision", "timm"):
            raise ModuleNotFoundError(f"No module named {name!r}")

sys.meta_path.insert(0, NoTorch())
import numpy as np
from sparsight import *

images = np.random.default_rng(0).random((4, 9, 9))
print(Recognizer("ajsr").fit(images, [0, 1, 2, 3]).predict(images))
Recognizer("m-jsr").fit(images, [0, 1, 2, 3])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "[0 1 2 3]\n"
    assert run.stderr.endswith('pip install ".[deep]"\n')


def test_gabor_maps_alone_reach_the_papers_accuracy_on_yale_b(data_dir):
    data = load(data_dir / "CroppedYale")
    train = draw(data.labels, 16)
    model = Recognizer("ajsr").fit(data.images[train], data.labels[train])
    assert model.score(data.images[~train], data.labels[~train]) > 0.976

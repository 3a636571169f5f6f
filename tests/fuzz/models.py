"""Model files whose JSON and arrays are changed and sealed again. What loads must also work."""

import copy
import json

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from fuzz.damage import damaged, refused
from golden.make import FOLDER, digits
from reference.files import open_model, seal_model
from reference.scenes import patterns
from sparsight import Recognizer, classifiers, features, load
from sparsight.model.files.steps import KINDS
from sparsight.recognizer import build_recipe

NUMBERS = [-1, 0, 1, 2, 3, 100, 1000, 2**15, 10**6, 2**31, 2**63, 10**400, 0.5, 1e-300, 1e300]
VALUES = [*NUMBERS, np.nan, np.inf, None, True, False, "", "passthrough", "drop", "\ud800", [], {}]
TYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex64"]
# Deep features would have the fuzzer ask the hub for weights.
STEPS = sorted(KINDS.keys() - {"deep-features"})
CLASSES = sorted(KINDS[name].type.__name__ for name in STEPS)


def originals():
    """Small models that between them hold each kind of step."""
    small = {
        "sar": {"views__count": 3, "ranks__size": 16, "pca__n_components": 5},
        "faces": {"resample__size": 16},
        "occluded": {"subsample__size": 8},
        "ajsr": {"resample__size": 16},
        "src-paper": {"resample__size": 2},
    }
    for name, changes in small.items():
        yield build_recipe(name).set_params(**changes)
    maps = features.Gabor(2, 2, grid=2)
    yield make_pipeline(features.Crop(12), maps, features.Flatten(), classifiers.SRC("omp"))
    for name in classifiers.__all__:
        steps = features.Resample(4), features.Flatten(), StandardScaler(), Normalizer()
        yield make_pipeline(*steps, getattr(classifiers, name)())


def places(value):
    """Each (container, key) within parsed JSON."""
    keys = range(len(value)) if isinstance(value, list) else value if type(value) is dict else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def change_content(content, random):
    spots = list(places(content))
    if not spots:
        return
    numbers = [(holder, key) for holder, key in spots if isinstance(holder[key], int | float)]
    if numbers and random.random() < 0.3:
        holder, key = random.choice(numbers)
        holder[key] = random.choice(NUMBERS)
        return
    (holder, key), (source, other) = random.choices(spots, k=2)
    # A value from under the same key elsewhere is the likeliest to be accepted.
    alike = random.choice([place[key] for place, name in spots if name == key])
    if random.random() < 0.15:
        del holder[key]
    elif key in ("kind", "class"):
        settings = "settings" if key == "kind" else "parameters"
        holder[key] = random.choice(STEPS if key == "kind" else CLASSES)
        holder[settings] = random.choice([{}, holder.get(settings)])
    else:
        wrapped = random.choice([[holder[key]], {"tuple": [holder[key]] * 2}])
        choices = [random.choice(VALUES), source[other], alike, wrapped]
        holder[key] = copy.deepcopy(random.choices(choices, [3, 1, 1, 1])[0])


def change_array(array, random):
    spotted = array.astype(float)
    spotted.flat[:1] = random.choice([np.nan, np.inf, -1e300])
    rows = np.atleast_1d(array)
    return random.choice(
        [
            *(spotted, array.astype(random.choice(TYPES)), array * 0, -1.0 * array, array * 1e30),
            *(rows[:0], rows[:1], rows[1:], rows[..., :0], rows[..., 1:], rows.repeat(2, -1)),
            *(array.T, array.ravel(), array[None], array[..., None], np.array(1.0)),
            np.empty((*rows.shape[:1], 2**30, 0)),
        ]
    )


def use(model, images, random):
    labels, probabilities = model.predict_with_proba(images)
    assert probabilities.shape == (len(labels), len(model.classes_))
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)
    model.predict(images)
    if random.random() < 0.3:
        model.explain(images[0])
        model.add(images, model.labels_[[0, 0]]).predict_proba(images)


def prepare(folder):
    path = folder / "fuzzed.model"
    images, labels = patterns(3, 2, 0, side=16)
    models = []
    for number, pipeline in enumerate(originals()):
        model = Recognizer(pipeline, false_reject=0.2 if number % 2 else None)
        model.fit(images, labels).save(path)
        models.append((*open_model(path), "2", images[:2]))
    for old in sorted(FOLDER.glob("v1-*.model")):
        kind = json.loads(old.with_suffix(".json").read_text())["input"]
        models.append((*open_model(old), "1", digits(kind)[2][:2]))

    def attempt(random):
        content, arrays, version, queries = copy.deepcopy(random.choice(models))
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            if random.random() < 0.75:
                change_content(content, random)
            else:
                name = random.choice(sorted(arrays))
                arrays[name] = change_array(arrays[name], random)
        seal_model(path, content, arrays, version=version)
        if random.random() < 0.05:
            path.write_bytes(damaged(path.read_bytes(), random, random.choice([8, 3000, None])))
        try:
            model = load(path)
        except ValueError as error:
            return refused(error, path)
        try:
            use(model, queries, random)
        except ValueError:
            return "refused in use"
        return "used"

    return attempt

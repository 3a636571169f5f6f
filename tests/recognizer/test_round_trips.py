"""Any pipeline, images and labels come back from a model file unchanged."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from reference.scenes import patterns
from sparsight import CRC, SRC, ExtendedSRC, JointSRC, Recognizer, RobustSRC, load
from sparsight.features import (
    PCA,
    Discriminant,
    Flatten,
    Gabor,
    Logarithm,
    Ranks,
    Resample,
    Subsample,
    Views,
)

STEPS = st.tuples(
    *map(
        st.sampled_from,
        [
            [Resample((6, 8)), Resample(7, dtype=np.float32), Subsample(6), Ranks(8)],
            [None, Logarithm(), Views(3, shift=1, mirror=True), Gabor(1, 2, grid=2)],
            [Flatten()],
            [None, PCA(3, whiten=True), Discriminant(4), StandardScaler(), Normalizer()],
            [SRC(), SRC("omp"), SRC(positive=True), CRC(), JointSRC(), ExtendedSRC(), RobustSRC()],
        ],
    )
)
# NumPy drops the NULs that end a text.
TEXT = st.text(st.characters(exclude_characters="\0"), max_size=5)
NAMES = st.one_of(
    st.lists(kind, min_size=3, max_size=3, unique=True)
    for kind in (TEXT, st.integers(-(2**63), 2**63 - 1), st.integers(-9, 9).map(float))
)


@given(
    steps=STEPS,
    names=NAMES,
    dtype=st.sampled_from(["u1", ">u2", "f4", "f8"]),
    colour=st.booleans(),
    ragged=st.booleans(),
    edited=st.booleans(),
    stem=TEXT,
)
def test_a_model_comes_back_the_same(
    tmp_path_factory, steps, names, dtype, colour, ragged, edited, stem
):
    images = 20 * patterns(3, 4, 0, side=12)[0]
    images = np.stack([images, images[:, ::-1], images / 2], -1) if colour else images
    images = [image[ragged * (i % 3) :].astype(dtype) for i, image in enumerate(images)]
    model = Recognizer(make_pipeline(*(clone(step) for step in steps if step is not None)))
    path = tmp_path_factory.getbasetemp() / "round-trip.model"
    files = [f"{path.parent}/x{stem}{i}.png" for i in range(9)]
    model.fit(images[:9], 3 * names, paths=files, background=images[9:10], root=path.parent)
    if edited:
        model.add(images[9:10], names[:1]).remove(images=[1])

    model.save(path)
    loaded = load(path, root=path.parent)
    assert loaded.paths_ == model.paths_
    assert_array_equal(loaded.ids_, model.ids_, strict=True)
    loaded.save(path.with_suffix(".again"))
    assert path.with_suffix(".again").read_bytes() == path.read_bytes()
    assert repr(loaded.pipeline_[-1]) == repr(model.pipeline_[-1])
    assert loaded.labels_.tolist() == model.labels_.tolist()
    assert loaded.labels_.dtype.kind == model.labels_.dtype.kind
    assert_array_equal(loaded.predict_proba(images), model.predict_proba(images), strict=True)
    for each in (model, loaded):
        each.add(images[10:], names[1:])
    assert_array_equal(loaded.class_residuals(images), model.class_residuals(images), strict=True)

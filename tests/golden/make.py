"""Adds a model file, with its answers, for each entry below that has none. Old files must stay.

PYTHONPATH=tests python -m golden.make
"""

import json
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, StandardScaler

from sparsight import CRC, DLRR, LR, SDD, SRC, ExtendedSRC, JointSRC, Recognizer, RobustSRC
from sparsight import features as f
from sparsight.classifiers import KernelCRC, PartsSRC
from sparsight.model.files.container import VERSION

FOLDER = Path(__file__).parent


def digits(kind):
    """Two training images of each of three digits, their labels, and six more images."""
    data = load_digits()
    chosen = np.flatnonzero(data.target < 3)[:12]
    grey = (15 * data.images[chosen]).astype(np.uint8)
    images = {
        "grey": grey,
        "colour": np.stack([grey, grey // 2, grey[:, ::-1]], axis=-1),
        "vectors": grey[:, 2:6].sum(axis=1, dtype=np.float32),
    }[kind]
    return images[:6], data.target[chosen[:6]], images[6:]


def models():
    """Each file's name, its kind of input, and its steps."""
    views = f.Views(3, shift=0.5, rotation=10, mirror=True)
    ranked = f.Ranks(8, 0.3), f.Resample(5), f.Centre(1), views, f.Flatten(), f.PCA(4)
    yield "ranks", "grey", *ranked, SRC(penalty=0.1, positive=True, balanced=True)
    maps = make_pipeline(f.Logarithm(), f.MixedFeatures(f.Gabor(1, 2, grid=2)))
    both = make_union(maps, f.Colours(1))
    yield "gabor", "colour", f.Views(1), both, f.Discriminant(3), JointSRC(penalty=0.1)
    yield "robust", "grey", f.Crop(6), f.Subsample(4), f.Flatten(), RobustSRC(tol=1e-6)
    yield "shape", "grey", f.Views(1), f.ShapeFeatures(), StandardScaler(), CRC()
    yield "extended", "vectors", f.AdaptiveWeighting(), ExtendedSRC("omp", n_nonzero=2)
    yield "lr", "vectors", Normalizer(), LR()
    yield "dlrr", "vectors", DLRR()
    yield "sdd", "vectors", SDD()
    blocks = f.Frame(8), f.FeatureBlocks(), f.PatchCodes(), f.BlockWeights(), f.PCA(4)
    yield "blend", "grey", *blocks, f.SemiSupervisedWhitening(), KernelCRC(sparsity=0.5)
    yield "parts", "grey", f.Turn(90), f.PartsPCA(2, 2), PartsSRC((2, 2, 2, 2))


def answers(model, queries):
    return {
        "labels": model.predict(queries).tolist(),
        "residuals": model.class_residuals(queries).astype(float).round(5).tolist(),
        "probabilities": model.predict_proba(queries).round(5).tolist(),
    }


if __name__ == "__main__":
    for name, kind, *steps in models():
        path = FOLDER / f"v{VERSION}-{name}.model"
        if not path.exists():
            images, labels, queries = digits(kind)
            model = Recognizer(make_pipeline(*steps))
            if kind == "grey":
                labels = np.array(["zero", "un", "δύο"])[labels]
                model.set_params(false_reject=0.3)
            files = [f"digits/{label}/{i}.png" for i, label in enumerate(labels)]
            background = images[:1, ::-1] if kind == "colour" else None
            pool = queries[:2] if name == "blend" else None
            model.fit(images, labels, pool, paths=files, background=background).save(path)
            record = {"input": kind, **answers(model, queries)}
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")

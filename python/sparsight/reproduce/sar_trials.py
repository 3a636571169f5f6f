"""The SAR paper's feature spaces and classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from sparsight.classifiers import SRC
from sparsight.classifiers.base import Rows
from sparsight.datasets import Dataset
from sparsight.evaluation.cache import Cache, fingerprint
from sparsight.features import PCA, Crop, Resample, ShapeFeatures
from sparsight.model.store import FeatureStore
from sparsight.recipes import Stages
from sparsight.recipes.named.pixels import src_paper
from sparsight.solvers import lasso
from sparsight.solvers.ridge import ridge_coder

CROP = 80
MAX_ERROR: float = src_paper().classify.max_error
MOST_COMPONENTS = 1600
# Above this many features, codes that meet the bound are so dense that ADMM is the faster solver.
_LARGEST_EXACT = 400
_ADMM_TOLERANCE = 0.01


@dataclass(frozen=True)
class Space:
    """Features of the central crop, fitted to `share` percent of the training chips.

    `kind` is "Crop", "Down-sample", "PCA" or "Baseline". `size` is a crop's side, or else the
    dimension, or for PCA a share of variance below 1.
    """

    kind: str
    size: Any
    share: int = 100

    def __str__(self) -> str:
        return f"{self.kind} {self.size}"


class DenseSRC(SRC):
    """SRC under an error bound, for features so many that a code needs much of the dictionary."""

    def class_residuals(self, X: ArrayLike, exclude: Any = None, mask: Any = None) -> Rows:
        if mask is not None:
            return super().class_residuals(X, exclude, mask)
        queries, atoms = self._queries(X), self.dictionary_.atoms
        coef = np.zeros((len(queries), len(atoms)), queries.dtype)
        feasible, bound = np.ones(len(queries), bool), self.max_error or 0
        if atoms.shape[1] > len(atoms):
            # Where least squares misses the bound, or barely meets it, it is the answer.
            coef = queries @ ridge_coder(atoms, 0).T
            misfit = np.linalg.norm(queries - coef @ atoms, axis=1)
            feasible = misfit < 0.999 * bound
        if feasible.any():
            options: dict[str, Any] = {"method": "admm", "tol": _ADMM_TOLERANCE}
            codes = lasso(self.dictionary_, queries[feasible], max_error=bound, **options)
            coef[feasible] = codes.coef.toarray()
        return self._judge(queries, csr_array(coef))[0]


class Trials:
    """Runs classifiers in feature spaces, computing each space and each set of answers once."""

    def __init__(self, train: Dataset, test: Dataset, cache: Cache, seed: int):
        self.train_labels, self.test_labels = train.labels, test.labels
        crops = (Crop(CROP).transform(side.images) for side in (train, test))
        self._chips = [np.asarray(side, np.float32) for side in crops]
        self._stores = [FeatureStore(side) for side in self._chips]
        self._cache = cache
        self._key = fingerprint(self._chips, train.labels)
        # Each chip's place in a shuffle of its class, so that a larger share holds every smaller.
        self._places = np.empty(len(train))
        random = np.random.default_rng(seed)
        for label in np.unique(train.labels):
            own = train.labels == label
            self._places[own] = 100 * random.permutation(own.sum()) / own.sum()
        self._components: dict[object, dict[str, np.ndarray]] = {}
        self._results: dict[object, dict[str, np.ndarray]] = {}

    def run(self, classifier: str, space: Space, normalised: bool = True) -> dict[str, np.ndarray]:
        """The test chips' "answers" by "SRC" or "SVM", and the number of "dimensions"."""
        key = (classifier, space, normalised)
        chosen = self._places < space.share

        def compute() -> dict[str, Any]:
            train, test = self.features(space)
            model = build_src(train) if classifier == "SRC" else build_svm(train, space, normalised)
            answers = model.fit(train, self.train_labels[chosen]).predict(test)
            return {"answers": answers, "dimensions": train.shape[1]}

        if key not in self._results:
            self._results[key] = self._cache.get(compute, self._key, chosen, *key)
        return self._results[key]

    def features(self, space: Space) -> list[np.ndarray]:
        """Those of the training chips and of the test chips."""
        chosen = self._places < space.share
        if space.kind == "PCA":
            found = self._pca(space)
            count = space.size if space.size >= 1 else np.sum(found["variance"] < space.size) + 1
            # The leading coordinates are those that a smaller PCA would give.
            return [found[side][:, :count] for side in ("train", "test")]
        if space.kind == "Baseline":
            names = ShapeFeatures(81).get_feature_names_out()
            wanted = np.isin(names, ShapeFeatures(space.size).get_feature_names_out())
            train, test = (side[:, wanted] for side in self._stored(ShapeFeatures(81)))
            scaler = StandardScaler().fit(train[chosen])
            return [scaler.transform(side) for side in (train[chosen], test)]
        step = Crop(space.size) if space.kind == "Crop" else Resample(round(space.size**0.5))
        train, test = self._stored(step)
        return [train[chosen], test]

    def variance(self, dimensions: int) -> float:
        """The share of the training chips' variance in so many principal components."""
        return float(self._pca(Space("PCA", dimensions))["variance"][:dimensions][-1])

    def _pca(self, space: Space) -> dict[str, np.ndarray]:
        chosen = self._places < space.share
        size = MOST_COMPONENTS if space.share == 100 else space.size

        def compute() -> dict[str, Any]:
            train, test = self._chips[0][chosen], self._chips[1]
            pca = PCA(size).fit(train)
            return {
                "train": pca.transform(train),
                "test": pca.transform(test),
                "variance": np.cumsum(pca.explained_variance_ratio_),
            }

        if (space.share, size) not in self._components:
            self._components[space.share, size] = self._cache.get(compute, self._key, chosen, size)
        return self._components[space.share, size]

    def _stored(self, step: Any) -> list[np.ndarray]:
        """What a step that learns nothing makes of the training chips and of the test chips."""
        sides = (np.asarray(store.prepared(Stages(prepare=(step,)))) for store in self._stores)
        return [side.reshape(len(side), -1) for side in sides]


def build_src(train: np.ndarray) -> SRC:
    """The paper's SRC, with the solver that suits these training features."""
    exact = train.shape[1] <= min(_LARGEST_EXACT, len(train))
    return (SRC if exact else DenseSRC)(max_error=MAX_ERROR)


def build_svm(train: np.ndarray, space: Space, normalised: bool) -> Any:
    """scikit-learn's SVC is LIBSVM, whose classes compete one against one."""
    kernel = "rbf" if space.kind == "PCA" else _products
    if normalised:
        return make_pipeline(MinMaxScaler(), SVC(kernel=kernel))
    # C = 1 for features of unit variance, whatever the pixels' units. The Gaussian kernel's width
    # follows the units by itself.
    return SVC(kernel=kernel, C=1 if kernel == "rbf" else 1 / float(train.var(axis=0).mean()))


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The linear kernel as one matrix product, which is far faster than LIBSVM's own."""
    return np.asarray(first, np.float64) @ np.asarray(second, np.float64).T

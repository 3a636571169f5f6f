"""What the sparse-representation classifiers share: coding, class residuals and the decision."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight._memory import require_memory
from sparsight._native import core, thread_count
from sparsight.solvers import Codes, Dictionary, lasso, omp
from sparsight.solvers._inputs import as_rows, pattern_of

Rows = NDArray[np.floating]

#: The class of an atom that every class may use in its reconstruction.
SHARED = -1
#: The source of an atom that was made from no one sample.
NO_SAMPLE = -1
#: What turns residuals into probabilities where there is nothing to calibrate on. From one image a
#: class, the best value lies between 4 and 30 on most data; too low a value is the safer mistake.
DEFAULT_INVERSE_TEMPERATURE = 10.0
DEFAULT_PENALTY = 0.05
DEFAULT_N_NONZERO = 10


class Atoms(NamedTuple):
    """A dictionary's rows, and where each came from."""

    rows: Rows
    classes: ArrayLike  # an index into ``classes_``, or SHARED
    samples: ArrayLike  # a row of the training set, or NO_SAMPLE


def unit_rows(rows: Rows) -> Rows:
    """Each row at unit length, in any units; a zero row stays zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return rows / np.where(norms > 0, norms, 1).astype(rows.dtype)[:, None]


def check_labels(labels: NDArray[Any]) -> None:
    """Refuse labels that are not classes."""
    # Doubled, because scikit-learn takes one example a class for a sign of regression, and warns.
    check_classification_targets(np.tile(labels, 2))


def is_negligible(parts: Rows) -> NDArray[np.bool_]:
    """A column that marks the parts of unit samples that are only rounding error."""
    return np.linalg.norm(parts, axis=1, keepdims=True) < 1e-4


class ResidualClassifier(ClassifierMixin, BaseEstimator):
    """Scales samples and queries to unit length, and picks the class with the smallest residual."""

    #: Whether each atom depends on one sample alone, so that to exclude it is to forget the sample.
    atoms_are_independent: ClassVar[bool] = False

    def _fit(self, samples: Rows, classes: NDArray[np.intp]) -> None:
        """Learn from unit-length samples and their indices into ``classes_``."""
        raise NotImplementedError

    def class_residuals(self, X: ArrayLike) -> Rows:
        """How badly each class rebuilds each query: shape (n_queries, n_classes)."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Build the dictionary from ``X`` of shape (n_samples, n_features) and its labels."""
        rows, labels = validate_data(self, X, y, dtype=None, ensure_all_finite=False)
        # An image's views come in a run, and to sort all their labels would double the time.
        starts = np.r_[True, labels[1:] != labels[:-1]]
        check_labels(labels[starts])
        # Unit samples, atoms, and the dictionary's own forms of them.
        n_bytes = 3 * rows.size * (4 if rows.dtype == np.float32 else 8)
        require_memory(n_bytes, f"a dictionary of {len(rows):,} samples")
        self.classes_, classes = np.unique(labels[starts], return_inverse=True)
        self._fit(_checked_units(rows), classes[starts.cumsum() - 1])
        return self

    def residuals_and_signals(self, X: ArrayLike, exclude: Any = None) -> tuple[Rows, Rows]:
        """`class_residuals`, and the queries less whatever the code sets aside as error."""
        options = {} if exclude is None else {"exclude": exclude}
        return self.class_residuals(X, **options), np.asarray(X)

    def rebuilt_share(self, residuals: Rows) -> Rows:
        """How much of each query its best class rebuilds, from `class_residuals`: shape (n,)."""
        return 1 - residuals.min(axis=1)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """A softmax of the negated class residuals. Unlike a `Recognizer`'s, it is uncalibrated."""
        residuals = self.class_residuals(X).astype(np.float64)
        return softmax(-DEFAULT_INVERSE_TEMPERATURE * residuals, axis=1)

    def decision_function(self, X: ArrayLike) -> Rows:
        """Negated class residuals; for two classes, the first's residual less the second's."""
        residuals = self.class_residuals(X)
        return residuals[:, 0] - residuals[:, 1] if len(self.classes_) == 2 else -residuals

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the smallest residual."""
        best = self.class_residuals(X).argmin(axis=1)
        return self.classes_[best]

    def _queries(self, X: ArrayLike) -> Rows:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        return _checked_units(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Only a sample's direction counts, which in scikit-learn's two-feature blobs is too little.
        tags.classifier_tags.poor_score = True
        return tags


@dataclass(repr=False, eq=False)
class SparseClassifier(ResidualClassifier):
    """Takes its residuals from a sparse code over a dictionary.

    A subclass says in ``_build_atoms`` what the dictionary holds, and may add parameters as
    dataclass fields. :class:`SRC` documents these ones.
    """

    solver: str = "lasso"
    _: KW_ONLY
    penalty: float | None = None
    max_error: float | None = None
    n_nonzero: int | None = None
    positive: bool = False
    method: str = "auto"
    selection: str = "correlation"
    n_threads: int | None = None

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        """The atoms made from unit-length samples."""
        raise NotImplementedError

    def _prepare(self, atoms: Rows) -> Dictionary:
        return Dictionary(atoms)

    def _fit(self, samples: Rows, classes: NDArray[np.intp]) -> None:
        atoms, atom_classes, atom_samples = self._build_atoms(samples, classes)
        self.dictionary_ = self._prepare(atoms)
        self.atom_classes_ = np.asarray(atom_classes, dtype=np.int32)
        self.atom_samples_ = np.asarray(atom_samples, dtype=np.int32)
        self._code(atoms[:0])  # so that impossible options fail here, not at the first query
        for name in ("penalty", "max_error"):
            if (getattr(self, name) or 0) >= 1:
                raise ValueError(
                    f"{name} must be below 1, got {getattr(self, name)}: samples are scaled to "
                    "unit length, so every code would be empty"
                )

    def encode(self, X: ArrayLike, exclude: Any = None) -> Codes:
        """The sparse codes of the queries at unit length. See :func:`lasso` for ``exclude``."""
        return self._code(self._queries(X), exclude)

    def class_residuals(self, X: ArrayLike, exclude: Any = None) -> Rows:
        """The norm of what each class leaves of each unit query: shape (n_queries, n_classes)."""
        return self._scores(X, exclude)[0]

    def concentration(self, X: ArrayLike) -> Rows:
        """The sparsity concentration index: 1 if a code uses one class, 0 if all equally."""
        return self._scores(X)[1]

    def _code(self, queries: Rows, exclude: Any = None) -> Codes:
        shared = {"max_error": self.max_error, "exclude": exclude, "n_threads": self.n_threads}
        unbounded = self.max_error is None
        if self.solver == "lasso":
            self._refuse(n_nonzero=None, selection="correlation")
            penalty = DEFAULT_PENALTY if unbounded and self.penalty is None else self.penalty
            options = {"positive": self.positive, "method": self.method, **shared}
            return lasso(self.dictionary_, queries, penalty, **options)
        if self.solver == "omp":
            self._refuse(penalty=None, positive=False, method="auto")
            count = DEFAULT_N_NONZERO if unbounded and self.n_nonzero is None else self.n_nonzero
            return omp(self.dictionary_, queries, count, selection=self.selection, **shared)
        raise ValueError(f"solver must be 'lasso' or 'omp', got {self.solver!r}")

    def _refuse(self, **defaults: Any) -> None:
        for name, default in defaults.items():
            if getattr(self, name) != default:
                raise ValueError(f"{name} does not apply to solver={self.solver!r}; leave it unset")

    def _scores(self, X: ArrayLike, exclude: Any = None) -> tuple[Rows, Rows]:
        queries = self._queries(X)
        return self._judge(queries, self._code(queries, exclude).coef)

    def _judge(self, queries: Rows, coef: csr_array) -> tuple[Rows, Rows]:
        return self._score_classes(queries, coef, self.atom_classes_)

    def _score_classes(
        self, queries: Rows, coef: csr_array, atom_classes: NDArray[np.int32]
    ) -> tuple[Rows, Rows]:
        scores = core.score_classes(
            self.dictionary_._core,
            (queries, None, None),
            (pattern_of(coef), coef.data),
            atom_classes,
            len(self.classes_),
            thread_count(self.n_threads),
        )
        residuals = scores.residuals.reshape(len(queries), len(self.classes_))
        return residuals.astype(coef.dtype), scores.concentration.astype(coef.dtype)


def _checked_units(rows: NDArray[Any]) -> Rows:
    rows = as_rows(rows, "samples")
    if not np.isfinite(rows).all():
        raise ValueError(f"row {np.isfinite(rows).all(axis=1).argmin()} of X holds NaN or infinity")
    return unit_rows(rows)

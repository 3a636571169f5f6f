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
from sparsight.classifiers.locality import locality_weights
from sparsight.solvers import Codes, Dictionary, group_lasso, lasso, omp, simultaneous_omp
from sparsight.solvers._inputs import as_flag, as_mask, as_rows, as_weight, pattern_of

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
# The options that each solver leaves unset, with their defaults.
_LASSO_ONLY = {"method": "auto", "l2_penalty": 0, "locality": 0}
_OMP_ONLY = {"n_nonzero": None, "selection": "correlation"}
_UNUSED: dict[str, dict[str, Any]] = {
    "lasso": _OMP_ONLY,
    "omp": {"penalty": None, **_LASSO_ONLY},
    "group": {"max_error": None, "positive": False, **_LASSO_ONLY, **_OMP_ONLY},
}


class Atoms(NamedTuple):
    """A dictionary's rows, and where each came from."""

    rows: Rows
    classes: ArrayLike  # an index into ``classes_``, or SHARED
    samples: ArrayLike  # a row of the training set, or NO_SAMPLE


def unit_rows(rows: Rows) -> Rows:
    """Each row at unit length, in any units; a zero row stays zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return rows / np.where(norms > 0, norms, 1).astype(rows.dtype)[:, None]


def observed(queries: Rows) -> NDArray[np.bool_] | None:
    """The solvers' mask for queries that are a masked array."""
    return ~np.ma.getmaskarray(queries) if isinstance(queries, np.ma.MaskedArray) else None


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
    #: Whether samples and queries are used as they are, and not scaled to unit length.
    keeps_lengths: ClassVar[bool] = False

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
        self._fit(self._checked(rows), classes[starts.cumsum() - 1])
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

    def predict_sets(self, X: ArrayLike, sets: ArrayLike, **options: Any) -> NDArray[Any]:
        """Classify several looks at each target together.

        The class with the least sum of squared residuals over a set's looks wins.

        Parameters
        ----------
        X : array of shape (n_queries, n_features)
        sets : array of shape (n_queries,)
            Equal labels mark the looks at one target.
        **options
            For all but `CRC`: ``mask``, as for `predict`; or, with ``solver="omp"``,
            ``shared_atoms=True``, which codes a set's looks over the same atoms.

        Returns
        -------
        ndarray of shape (n_queries,)
            For each query, the class of its set.

        Examples
        --------
        >>> from sparsight import SRC
        >>> model = SRC().fit([[1, 0], [0, 1]], ["a", "b"])
        >>> model.predict_sets([[1, 0], [0.6, 0.7], [0, 1]], [7, 7, 8]).tolist()
        ['a', 'a', 'b']
        """
        squares = self._residuals_of_looks(X, sets, **options).astype(np.float64) ** 2
        if np.shape(sets) != (len(squares),):
            raise ValueError(
                f"sets needs one label for each of {len(squares)} queries, got {np.shape(sets)}"
            )
        members = np.unique(sets, return_inverse=True)[1]
        totals = np.zeros_like(squares)
        np.add.at(totals, members, squares)
        return self.classes_[totals.argmin(axis=1)[members]]

    def _residuals_of_looks(self, X: ArrayLike, sets: ArrayLike) -> Rows:
        return self.class_residuals(X)

    def _queries(self, X: ArrayLike) -> Rows:
        return self._checked(self._validate(X))

    def _validate(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)

    def _checked(self, rows: NDArray[Any]) -> Rows:
        rows = as_rows(rows, "samples")
        if not (finite := np.isfinite(rows)).all():
            raise ValueError(f"row {finite.all(axis=1).argmin()} of X holds NaN or infinity")
        return rows if self.keeps_lengths else unit_rows(rows)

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
    l2_penalty: float = 0.0
    locality: float = 0.0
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

    def encode(self, X: ArrayLike, exclude: Any = None, mask: ArrayLike | None = None) -> Codes:
        """The sparse codes of the queries at unit length. See :func:`lasso` for the options."""
        return self._code(self._masked_queries(X, mask), exclude)

    def coefficients(self, X: ArrayLike) -> Rows:
        """The codes of `encode` as a dense array of shape (n_queries, n_atoms)."""
        return self.encode(X).coef.toarray()

    def class_residuals(
        self, X: ArrayLike, exclude: Any = None, mask: ArrayLike | None = None
    ) -> Rows:
        """The norm of what each class leaves of each unit query: shape (n_queries, n_classes)."""
        return self._balance(self._scores(X, exclude, mask)[0])

    def predict(self, X: ArrayLike, mask: ArrayLike | None = None) -> NDArray[Any]:
        """The class with the smallest residual.

        Parameters
        ----------
        X : array of shape (n_queries, n_features)
        mask : boolean array of shape (n_features,) or (n_queries, n_features), optional
            True where a feature is observed. The others are left out of the code and of the
            residuals, and may hold NaN.

        Returns
        -------
        ndarray of shape (n_queries,)

        Examples
        --------
        >>> from sparsight import SRC
        >>> model = SRC().fit([[1, 1, 0], [0, 1, 1]], ["a", "b"])
        >>> model.predict([[1, 1, 9]], mask=[True, True, False]).tolist()
        ['a']
        """
        if mask is None:
            return super().predict(X)
        best = self.class_residuals(X, mask=mask).argmin(axis=1)
        return self.classes_[best]

    def concentration(self, X: ArrayLike) -> Rows:
        """The sparsity concentration index: 1 if a code uses one class, 0 if all equally."""
        return self._scores(X)[1]

    def _masked_queries(self, X: ArrayLike, mask: ArrayLike | None) -> Rows:
        """With a mask, a masked array whose observed features have unit length."""
        if mask is None:
            return self._queries(X)
        rows = self._validate(X)
        missing = np.broadcast_to(~as_mask(mask, rows.shape), rows.shape).copy()
        return np.ma.MaskedArray(self._checked(np.where(missing, 0, rows)), missing)

    def _residuals_of_looks(
        self,
        X: ArrayLike,
        sets: ArrayLike,
        mask: ArrayLike | None = None,
        shared_atoms: bool = False,
    ) -> Rows:
        if not as_flag(shared_atoms, "shared_atoms"):
            return self.class_residuals(X) if mask is None else self.class_residuals(X, mask=mask)
        if self.solver != "omp" or self.positive or mask is not None:
            raise ValueError("shared_atoms needs solver='omp', without positive or a mask")
        queries = self._queries(X)
        codes = simultaneous_omp(self.dictionary_, queries, sets, **self._pursuit_options())
        return self._balance(self._judge(queries, codes.coef)[0])

    def _code(self, queries: Rows, exclude: Any = None) -> Codes:
        if self.solver not in _UNUSED:
            raise ValueError(f"solver must be 'lasso', 'omp' or 'group', got {self.solver!r}")
        self._refuse(**_UNUSED[self.solver])
        atoms = self.dictionary_
        shared: dict[str, Any] = {"exclude": exclude, "mask": observed(queries)}
        if self.solver == "omp":
            return omp(atoms, queries, positive=self.positive, **shared, **self._pursuit_options())
        penalty: Any = self.penalty
        if penalty is None and self.max_error is None:
            penalty = DEFAULT_PENALTY
        if self.solver == "group":
            return group_lasso(
                atoms, queries, self._groups(), penalty, n_threads=self.n_threads, **shared
            )
        return lasso(
            atoms,
            queries,
            penalty,
            ridge=as_weight(self.l2_penalty, "l2_penalty", allow_zero=True),
            weights=locality_weights(atoms, queries, shared["mask"], self.locality),
            max_error=self.max_error,
            positive=self.positive,
            n_threads=self.n_threads,
            **shared,
            **self._lasso_method(queries),
        )

    def _lasso_method(self, queries: Rows) -> dict[str, Any]:
        return {"method": self.method}

    def _pursuit_options(self) -> dict[str, Any]:
        unlimited = self.max_error is None and self.n_nonzero is None
        return {
            "n_nonzero": DEFAULT_N_NONZERO if unlimited else self.n_nonzero,
            "max_error": self.max_error,
            "selection": self.selection,
            "n_threads": self.n_threads,
        }

    def _groups(self) -> NDArray[np.intp]:
        """A group for each class, and one for each atom that the classes share."""
        groups = -1 - np.arange(self.dictionary_.n_atoms)
        owned = np.flatnonzero(self.atom_classes_ != SHARED)
        groups[owned] = self.atom_classes_[owned]
        return groups

    def _refuse(self, **defaults: Any) -> None:
        for name, default in defaults.items():
            if getattr(self, name) != default:
                raise ValueError(f"{name} does not apply to solver={self.solver!r}; leave it unset")

    def _scores(
        self, X: ArrayLike, exclude: Any = None, mask: ArrayLike | None = None
    ) -> tuple[Rows, Rows]:
        queries = self._masked_queries(X, mask)
        return self._judge(queries, self._code(queries, exclude).coef)

    def _balance(self, residuals: Rows) -> Rows:
        return residuals

    def _judge(self, queries: Rows, coef: csr_array) -> tuple[Rows, Rows]:
        return self._score_classes(queries, coef, self.atom_classes_)

    def _score_classes(
        self, queries: Rows, coef: csr_array, atom_classes: NDArray[np.int32]
    ) -> tuple[Rows, Rows]:
        scores = core.score_classes(
            self.dictionary_._core,
            (np.asarray(queries), None, observed(queries)),
            (pattern_of(coef), coef.data),
            atom_classes,
            len(self.classes_),
            thread_count(self.n_threads),
        )
        residuals = scores.residuals.reshape(len(queries), len(self.classes_))
        return residuals.astype(coef.dtype), scores.concentration.astype(coef.dtype)

"""Dictionary learning as a scikit-learn transformer."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight._native import thread_count
from sparsight.learning.online import OnlineLearner, Rows, as_unit_atoms
from sparsight.solvers import Codes, lasso, omp
from sparsight.solvers._inputs import as_count, as_flag, as_rows


@dataclass(repr=False, eq=False)
class DictionaryLearning(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010).

    It looks for unit atoms that minimise the mean of ``1/2 |y - x @ atoms|^2 + penalty |x|_1``
    over the signals ``y`` and their codes ``x``. Signals are read a batch at a time, so they may be
    a memory-mapped array of any size. An atom that no signal uses is replaced by a badly fitted
    signal. The atoms do not depend on the number of threads.

    Parameters
    ----------
    n_atoms : int
    penalty : float
        In the signals' units. The default suits signals of about unit length.
    batch_size : int
        The number of signals that are coded between two updates of the atoms.
    n_epochs : int
        The number of passes that `fit` makes over the signals, each in a new random order.
    random_state : int, RandomState or None
    n_nonzero : int, optional
        Code by orthogonal matching pursuit with this many atoms. ``penalty`` is then not used.
    positive : bool
        Allow no negative coefficient in a code.
    positive_atoms : bool
        Allow no negative entry in an atom.
    initial_atoms : array of shape (n_atoms, n_features), optional
        By default, learning starts from signals drawn at random.
    progress : bool
        Show a progress bar during `fit`.
    n_threads : int, optional

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_features)
        The atoms, at unit length. They are float32 if the signals are, and float64 otherwise.
    n_samples_seen_ : int
        The number of signals learnt from, counting each pass.

    Examples
    --------
    >>> signals = np.random.default_rng(0).standard_normal((1000, 16))
    >>> DictionaryLearning(32, penalty=1.0).fit(signals).components_.shape
    (32, 16)
    """

    n_atoms: int = 256
    penalty: float = 0.15
    batch_size: int = 512
    n_epochs: int = 1
    random_state: Any = 0
    _: KW_ONLY
    n_nonzero: int | None = None
    positive: bool = False
    positive_atoms: bool = False
    initial_atoms: ArrayLike | None = None
    progress: bool = False
    n_threads: int | None = None

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the atoms afresh.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_signals, n_features)
        y : ignored

        Returns
        -------
        self
        """
        signals = self._validate(X, reset=True)
        random = check_random_state(self.random_state)
        learner = OnlineLearner(self._first_atoms(signals, random))
        n_epochs = _at_least_one(self.n_epochs, "n_epochs")
        batches: Iterable[NDArray[np.intp]] = (
            rows
            for _ in range(n_epochs)
            for rows in self._batches(random.permutation(signals.shape[0]))
        )
        if as_flag(self.progress, "progress"):
            batches = _with_progress_bar(batches, n_epochs * self._count_batches(signals.shape[0]))
        self._learn(learner, signals, batches)
        if not learner.code_products.any():
            warnings.warn(
                f"every code was empty, so nothing was learnt; lower penalty={self.penalty} or "
                "scale the signals to about unit length",
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Go on learning, with one pass over more signals in the order given.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_signals, n_features)
        y : ignored

        Returns
        -------
        self
        """
        started = hasattr(self, "_learner")
        signals = self._validate(X, reset=not started)
        if started:
            # A copy, so that earlier atoms stay as they were and a bad batch changes nothing.
            learner = copy.deepcopy(self._learner)
        else:
            random = check_random_state(self.random_state)
            learner = OnlineLearner(self._first_atoms(signals, random))
        self._learn(learner, signals, self._batches(np.arange(signals.shape[0])))
        return self

    def encode(self, X: ArrayLike) -> Codes:
        """Code signals over the learnt atoms.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_signals, n_features)

        Returns
        -------
        Codes
            Sparse codes, with each one's status and gap.
        """
        check_is_fitted(self)
        return self._code(self.components_, _read(self._validate(X, reset=False), slice(None)))

    def transform(self, X: ArrayLike) -> Rows:
        """The codes of `encode` as a dense array of shape (n_signals, n_atoms)."""
        return self.encode(X).coef.toarray()

    def inverse_transform(self, X: ArrayLike) -> Rows:
        """The signals that dense or sparse codes of shape (n_signals, n_atoms) stand for."""
        check_is_fitted(self)
        return check_array(X, accept_sparse="csr") @ self.components_

    def _validate(self, X: ArrayLike, *, reset: bool) -> Any:
        # Values are converted and checked batch by batch.
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _count_batches(self, n_signals: int) -> int:
        return -(-n_signals // _at_least_one(self.batch_size, "batch_size"))

    def _batches(self, order: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
        """Batches of about equal size, each sorted so that a file is read forwards."""
        return map(np.sort, np.array_split(order, self._count_batches(len(order))))

    def _first_atoms(self, signals: Any, random: np.random.RandomState) -> Rows:
        shape = (_at_least_one(self.n_atoms, "n_atoms"), signals.shape[1])
        positive = as_flag(self.positive_atoms, "positive_atoms")
        drawn = _read(signals, np.sort(random.permutation(signals.shape[0])[: shape[0]]))
        if self.initial_atoms is not None:
            drawn = check_array(self.initial_atoms, dtype=drawn.dtype, input_name="initial_atoms")
            if drawn.shape != shape:
                raise ValueError(
                    f"initial_atoms must have shape (n_atoms, n_features) = {shape}, "
                    f"got {drawn.shape}"
                )
        # Noise stands in for signals that are zero or too few.
        noise = random.standard_normal(shape).astype(drawn.dtype)
        atoms, _ = as_unit_atoms(np.abs(noise) if positive else noise, positive)
        drawn, usable = as_unit_atoms(drawn, positive)
        atoms[np.flatnonzero(usable)] = drawn[usable]
        return atoms

    def _learn(self, learner: OnlineLearner, signals: Any, batches: Iterable[Any]) -> None:
        n_threads = thread_count(self.n_threads)
        for rows in batches:
            batch = _read(signals, rows).astype(learner.atoms.dtype, copy=False)
            codes = self._code(learner.atoms, batch)
            learner.step(batch, codes, bool(self.positive_atoms), n_threads)
        self._learner = learner
        self.components_ = learner.atoms
        self.n_samples_seen_ = learner.n_seen

    def _code(self, atoms: Rows, signals: Rows) -> Codes:
        options: dict[str, Any] = {"positive": self.positive, "n_threads": self.n_threads}
        if self.n_nonzero is None:
            return lasso(atoms, signals, self.penalty, **options)
        return omp(atoms, signals, self.n_nonzero, **options)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _at_least_one(value: Any, name: str) -> int:
    if (count := as_count(value, name)) < 1:
        raise ValueError(f"{name} must be at least 1, got {value}")
    return count


def _read(signals: Any, rows: Any) -> Rows:
    """Some signals as the solvers take them."""
    batch = as_rows(signals[rows], "signals")
    if not np.isfinite(batch).all():
        row = np.arange(signals.shape[0])[rows][np.isfinite(batch).all(axis=1).argmin()]
        raise ValueError(f"row {row} of X holds NaN or infinity")
    return batch


def _with_progress_bar(batches: Iterable[Any], total: int) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    return track(batches, "Learning atoms", total, console=Console(stderr=True))

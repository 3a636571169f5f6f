"""Dense and sparse codes in the feature space of a Gaussian kernel."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from sparsight._memory import require_memory
from sparsight.classifiers.base import ResidualClassifier, Rows
from sparsight.solvers import Dictionary, lasso
from sparsight.solvers._inputs import as_weight
from sparsight.solvers.ridge import ridge_coder

# Up to so many samples the kernel is exact. Beyond, so many of them span its space (Nystrom).
_MOST_LANDMARKS = 2048
# Above the rounding of a kernel whose distances come from single precision.
_JITTER = 1e-4
# A class that is k times rarer than half the largest has its votes multiplied by k to this power.
_RARITY_EXPONENT, _MOST_RARITY = 0.2, 25
_BLOCK = 1024


@dataclass(repr=False, eq=False)
class KernelCRC(ResidualClassifier):
    """Collaborative representation with a Gaussian kernel, and votes in place of reconstructions.

    A query's ridge code may be mixed with its non-negative l1 code (Akhtar et al., 2017).
    Each class's coefficients are summed into a vote. A class's residual is the distance from the
    votes to a unanimous vote for it, widened by the part of the query that no sample explains, so
    that a stranger is far from every class. Samples keep their lengths.

    Parameters
    ----------
    ridge : float
        The weight of the dense code's squared length.
    sparsity : float
        The sparse code's share of the mixture, from 0 to 1.
    penalty : float
        The weight of the sparse code's l1 norm.
    gamma : float
        The kernel is ``exp(-gamma |a - b|^2 / v)``, where v is the samples' total variance.
    n_threads : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    atom_classes_, atom_samples_ : ndarray of shape (n_samples,)
        As in `SRC`.
    """

    ridge: float = 0.015
    sparsity: float = 0.0
    _: KW_ONLY
    penalty: float = 0.01
    gamma: float = 0.15
    n_threads: int | None = None

    atoms_are_independent = True
    keeps_lengths = True

    def _fit(self, samples: Rows, classes: NDArray[np.intp]) -> None:
        ridge, gamma = (as_weight(getattr(self, name), name) for name in ("ridge", "gamma"))
        if as_weight(self.sparsity, "sparsity", allow_zero=True) > 1:
            raise ValueError(f"sparsity must be a share from 0 to 1, got {self.sparsity}")
        # The kernel, its factor, the atoms and the coder, beside the centred samples.
        n_bytes = 64 * len(samples) * min(len(samples), _MOST_LANDMARKS) + samples.nbytes
        require_memory(n_bytes, f"the kernel of {len(samples):,} samples")
        self.mean_: Rows = samples.mean(axis=0, dtype=np.float64).astype(samples.dtype)
        centred = samples - self.mean_
        variance = np.einsum("ij,ij->", centred, centred, dtype=np.float64) / len(samples)
        self.scale_ = float(np.sqrt(variance / gamma)) or 1.0
        centred /= self.scale_
        chosen = np.sort(np.random.default_rng(0).permutation(len(samples))[:_MOST_LANDMARKS])
        self.landmarks_ = centred if len(chosen) == len(samples) else centred[chosen]
        kernel = self._kernel(centred)
        factor = np.linalg.cholesky(kernel[chosen] + _JITTER * np.eye(len(chosen)))
        self.whitener_ = np.linalg.inv(factor).T
        self.atoms_ = self._mapped(kernel)

        # Each class weighs the same in all, however many samples it has.
        sizes = np.bincount(classes)
        self.ridges_ = ridge * sizes[classes] / sizes.mean()
        roots = np.sqrt(self.ridges_)[:, None]
        self.coder_ = ridge_coder(self.atoms_ / roots, 1) / roots
        rarity = np.clip(sizes.max() / (2 * sizes), 1, _MOST_RARITY)
        self.ballots_ = csr_array(
            ((rarity**_RARITY_EXPONENT)[classes], (np.arange(len(classes)), classes))
        )
        self.voter_ = self.coder_.T @ self.ballots_
        self.atom_classes_, self.atom_samples_ = classes, np.arange(len(samples))
        if self.sparsity:
            self.dictionary_ = Dictionary(self.atoms_[:, :-1].astype(np.float32))
            self._sparse_code(self.atoms_[:0])  # so that a bad penalty fails here

    def class_residuals(self, X: ArrayLike, exclude: Any = None) -> Rows:
        """Shape (n_queries, n_classes). A query may not use the samples that `exclude` marks."""
        queries = self._queries(X)
        hidden = None if exclude is None else csr_array(exclude)
        if hidden is not None and hidden.shape != (len(queries), len(self.atoms_)):
            raise ValueError(f"exclude must have shape (n_queries, n_samples), not {hidden.shape}")
        parts = [
            self._residuals(
                self._features(queries[block]), None if hidden is None else hidden[block]
            )
            for block in gen_batches(len(queries), _BLOCK)
        ]
        return np.concatenate(parts).astype(queries.dtype)

    def coefficients(self, X: ArrayLike) -> Rows:
        """The mixed code of each query: shape (n_queries, n_samples)."""
        features = self._features(self._queries(X))
        code = (1 - self.sparsity) * features @ self.coder_.T
        return code + self.sparsity * self._sparse_code(features) if self.sparsity else code

    def _residuals(self, features: Rows, hidden: csr_array | None) -> Rows:
        code, votes = features @ self.coder_.T, features @ self.voter_
        # The variance of a Gaussian process at the query. Its kernel with itself is 1 + 1.
        doubts = 2 - np.einsum("ij,ij->i", code, features @ self.atoms_.T)
        if hidden is not None:
            self._forget(hidden, code, votes, doubts)
        if self.sparsity:
            sparse_votes = (self._sparse_code(features, hidden) @ self.ballots_).toarray()
            votes += self.sparsity * (sparse_votes - votes)
        shared = np.sum(votes**2, axis=1) + 1 + np.maximum(doubts, 0) / (2 * self.gamma)
        # Scaled to about 1 for a query that is far from all samples.
        return np.sqrt(np.maximum(shared[:, None] - 2 * votes, 0) / 3)

    def _forget(self, hidden: csr_array, code: Rows, votes: Rows, doubts: Rows) -> None:
        """Correct the votes and doubts to what they would be without each query's hidden samples.

        With A = (K + ridges)^-1, leaving out a set S takes A[:, S] A[S, S]^-1 x[S] off a code x.
        The rows of A come from the coder P, since ridges A = I - atoms P'.
        """
        alike: dict[tuple[int, ...], list[int]] = {}
        for query, own in enumerate(np.split(hidden.indices, hidden.indptr[1:-1])):
            alike.setdefault(tuple(own.tolist()), []).append(query)
        for samples, queries in alike.items():
            gone = np.array(samples, int)
            atoms, ridges = self.atoms_[gone], self.ridges_[gone, None]
            block = (np.eye(len(gone)) - atoms @ self.coder_[gone].T) / ridges
            duals = (self.ballots_[gone].toarray() - atoms @ self.voter_) / ridges
            lost = code[np.ix_(np.array(queries), gone)]
            weights = np.linalg.solve(block, lost.T).T
            votes[queries] -= weights @ duals
            doubts[queries] += np.sum(weights * lost, axis=1)

    def _sparse_code(self, features: Rows, exclude: Any = None) -> csr_array:
        signals = features[:, :-1].astype(np.float32)
        options = {"positive": True, "exclude": exclude, "n_threads": self.n_threads}
        return lasso(self.dictionary_, signals, self.penalty, **options).coef

    def _features(self, queries: Rows) -> Rows:
        return self._mapped(self._kernel((queries - self.mean_) / self.scale_))

    def _kernel(self, centred: Rows) -> Rows:
        rows, landmarks = centred, self.landmarks_
        squares = [np.einsum("ij,ij->i", own, own, dtype=np.float64) for own in (rows, landmarks)]
        return np.exp(np.minimum(2 * (rows @ landmarks.T) - squares[0][:, None] - squares[1], 0))

    def _mapped(self, kernel: Rows) -> Rows:
        """Vectors whose products are the kernel's values plus 1, which stands for an intercept."""
        return np.hstack([kernel @ self.whitener_, np.ones((len(kernel), 1))])

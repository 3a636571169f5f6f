"""Oracles for the solvers, written from the definitions with no regard for speed."""

import cvxpy as cp
import numpy as np
from scipy.optimize import nnls


def objective(atoms, signals, coef, penalty=None, ridge=0, weights=1, mask=1, **_):
    coef = coef.toarray().astype(float)
    l1_norm = np.sum(weights * np.abs(coef), axis=1)
    if penalty is None:
        return l1_norm
    squares = np.sum((mask * (signals - coef @ atoms)) ** 2, axis=1)
    return (squares + ridge * np.sum(coef**2, axis=1)) / 2 + penalty * l1_norm


def _minimum(cost, constraints=()):
    problem = cp.Problem(cp.Minimize(cost), constraints)
    return problem.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-10, tol_feas=1e-10)


def l1_minimum(
    atoms,
    signal,
    penalty=None,
    max_error=None,
    positive=False,
    n_signed=0,
    ridge=0,
    weights=1,
    mask=True,
):
    """The least objective, by an interior-point method. The last `n_signed` atoms stay signed."""
    coef = cp.Variable(len(atoms))
    seen = np.broadcast_to(mask, signal.shape)
    residual = signal[seen].astype(float) - atoms[:, seen].astype(float).T @ coef
    constraints = [coef[: len(atoms) - n_signed] >= 0] if positive else []
    cost = cp.norm1(cp.multiply(weights, coef))
    if penalty is not None:
        cost = (cp.sum_squares(residual) + ridge * cp.sum_squares(coef)) / 2 + penalty * cost
    else:
        constraints.append(cp.norm2(residual) <= max_error if max_error else residual == 0)
    return _minimum(cost, constraints)


def group_objective(atoms, signals, coef, groups, penalty, mask=1):
    coef = coef.toarray().astype(float)
    norms = sum(np.linalg.norm(coef[:, groups == group], axis=1) for group in np.unique(groups))
    return np.sum((mask * (signals - coef @ atoms)) ** 2, axis=1) / 2 + penalty * norms


def group_minimum(atoms, signal, groups, penalty):
    coef = cp.Variable(len(atoms))
    norms = sum(cp.norm2(coef[groups == group]) for group in np.unique(groups))
    return _minimum(cp.sum_squares(signal - atoms.T @ coef) / 2 + penalty * norms)


def pursuit(atoms, signal, n_nonzero=None, max_error=0, selection="correlation"):
    """OMP's code, refitting from nothing for every atom that it considers. Several signals, as
    rows, share their atoms."""
    signals = np.atleast_2d(signal)

    def fit(support):
        weights = np.linalg.lstsq(atoms[support].T, signals.T, rcond=None)[0].T
        return weights, signals - weights @ atoms[support]

    support, weights, residuals = [], [], signals
    while len(support) != n_nonzero and np.linalg.norm(residuals) > max_error:
        others = [j for j in range(len(atoms)) if j not in support]
        if selection == "correlation":
            scores = np.linalg.norm(atoms[others] @ residuals.T, axis=1)
            scores /= np.linalg.norm(atoms[others], axis=1)
        else:
            scores = [-np.linalg.norm(fit([*support, j])[1]) for j in others]
        support.append(others[np.argmax(scores)])
        weights, residuals = fit(support)
    coef = np.zeros((len(signals), len(atoms)))
    coef[:, support] = weights
    return coef if np.ndim(signal) == 2 else coef[0]


def positive_pursuit(atoms, signal, n_nonzero, selection):
    """OMP with a non-negative fit after each choice, from which atoms may drop out."""
    units = atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
    coef = np.zeros(len(atoms))
    while len(support := np.flatnonzero(coef)) < n_nonzero:
        scores = units @ (signal - coef @ atoms)
        if scores.max() < 1e-10:
            break
        if selection == "residual":
            basis = np.linalg.qr(units[support].T)[0]
            scores /= np.linalg.norm(units - units @ basis @ basis.T, axis=1).clip(1e-5)
        support = np.r_[support, scores.argmax()]
        coef[support] = nnls(atoms[support].T, signal)[0]
    return coef

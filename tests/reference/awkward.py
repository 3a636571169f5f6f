"""Kinds of dictionary that are made to be awkward, for property tests."""

import numpy as np
from hypothesis import strategies as st


def twins(rng, n, m):
    atoms = rng.standard_normal((n, m))
    apart = 10.0 ** rng.integers(-10, -2)
    return np.vstack([atoms, -atoms, atoms + apart * rng.standard_normal((n, m))])


def bumps(rng, n, m):
    return np.exp(-(((np.linspace(0, 1, m) - rng.random((n, 1))) / 0.1) ** 2))


KINDS = {
    "twins": twins,
    "bumps": bumps,
    "low rank": lambda rng, n, m: rng.standard_normal((n, 3)) @ rng.standard_normal((3, m)),
    "ties": lambda rng, n, m: rng.integers(-1, 2, (n, m)).astype(float),
    "scales": lambda rng, n, m: rng.standard_normal((n, m)) * 10 ** rng.uniform(-3, 2, (n, 1)),
}
PROBLEMS = {
    "seed": st.integers(0, 2**32),
    "n": st.integers(1, 300),
    "m": st.integers(1, 40),
    "gram": st.booleans(),
}

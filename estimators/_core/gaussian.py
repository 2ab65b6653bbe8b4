"""The standard normal law, against which entropies are measured."""

import math

import numpy as np

from .whitening import whiten


def gaussian_entropy(dim: int) -> float:
    """Return the entropy of a white Gaussian vector, the highest that unit variance allows."""
    return dim / 2 * math.log(math.tau * math.e)


def gaussian_sample(n_rows: int, dim: int) -> np.ndarray:
    """Return exactly white Gaussian rows, the same ones at every call."""
    return whiten(np.random.default_rng(dim).standard_normal((n_rows, dim)))

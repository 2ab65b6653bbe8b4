"""Gaussian mixtures of two variables together, as maps of each."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._core.formulas import average
from .._core.whitening import inverse_root
from .._kernels.mixture import fit_mixtures, supported_sizes
from ._folds import Folds
from ._maps import Maps

_FITTED_ROWS = 4000
_RIDGE = 1e-10  # keeps a covariance of unit scale positive definite


class Gaussians(NamedTuple):
    sizes: np.ndarray  # (n_components,)
    means: np.ndarray  # (n_components, dim)
    covariances: np.ndarray  # (n_components, dim, dim)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Return the log density at each row, up to a constant of the dimension."""
        roots = inverse_root(self.covariances)
        squares = np.sum(((points - self.means[:, None]) @ roots) ** 2, axis=2)
        heights = np.log(self.sizes / self.sizes.sum()) + np.linalg.slogdet(roots)[1]
        return np.logaddexp.reduce(heights[:, None] - squares / 2, axis=0)


def mixture_maps(
    x: np.ndarray, y: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Iterator[Maps]:
    """Fit a mixture for each fold. They suit clusters, and tails that the variables share."""
    for rows in folds.training:
        yield gaussian_maps(x, y, fit_mixture(np.hstack([x[rows], y[rows]])))


def gaussian_margins(x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return how far the partner of each of `rows` leads its rivals, under one Gaussian of all."""
    f, g = gaussian_maps(x, y, fit_gaussian(np.hstack([x, y])))
    log_ratios = f[0, rows] @ g[0, rows].T
    own = log_ratios.diagonal().copy()
    np.fill_diagonal(log_ratios, -np.inf)
    return own - average(log_ratios.astype(np.float32), 1)


def fit_gaussian(points: np.ndarray) -> Gaussians:
    covariance = np.cov(points.T, bias=True) + _RIDGE * np.eye(points.shape[1])
    return Gaussians(np.ones(1), points.mean(axis=0)[None], covariance[None])


def gaussian_maps(x: np.ndarray, y: np.ndarray, model: Gaussians) -> Maps:
    """Write p(x, y) / p(y) as maps."""
    d = x.shape[1]
    dx, dy = x - model.means[:, None, :d], y - model.means[:, None, d:]
    precisions, margin = np.linalg.inv(model.covariances), model.covariances[:, d:, d:]

    def log_kernel(offsets: np.ndarray, precision: np.ndarray) -> np.ndarray:
        return -np.sum(offsets @ precision * offsets, axis=2, keepdims=True) / 2

    def log_weight(covariances: np.ndarray) -> np.ndarray:
        return (np.log(model.sizes) - np.linalg.slogdet(covariances)[1] / 2)[:, None, None]

    log_margin = logsumexp(log_weight(margin) + log_kernel(dy, np.linalg.inv(margin)), axis=0)
    of_x = log_weight(model.covariances) + log_kernel(dx, precisions[:, :d, :d])
    of_y = log_kernel(dy, precisions[:, d:, d:]) - log_margin
    ones = np.ones_like(of_x)
    return Maps(np.dstack([-dx @ precisions[:, :d, d:], of_x, ones]), np.dstack([dy, ones, of_y]))


def fit_mixture(points: np.ndarray) -> Gaussians:
    """Fit mixtures to the whitened points, and choose one by BIC."""
    points = points[:_FITTED_ROWS]
    n, dim = points.shape
    single = fit_gaussian(points)
    if not supported_sizes(n, dim):
        return single
    whitening = inverse_root(single.covariances[0])
    mixtures = fit_mixtures((points - single.means) @ whitening)
    chosen = max(mixtures, key=lambda m: m.likelihood - m.sums.size * math.log(n) / 2)
    sizes, means, shapes = chosen.moments()
    sizes, means, shapes = (field[sizes > dim + 1] for field in (sizes, means, shapes))
    # One row's worth of the pooled shape keeps a small component from collapsing.
    pooled = np.average(shapes, axis=0, weights=sizes) + _RIDGE * np.eye(dim)
    shapes += (pooled - shapes) / (sizes + 1)[:, None, None]
    root, floor = np.linalg.inv(whitening), _RIDGE * np.eye(dim)
    return Gaussians(sizes, single.means + means @ root, root @ shapes @ root + floor)

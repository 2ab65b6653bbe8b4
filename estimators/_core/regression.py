"""Regress on the condition by kernel ridge, choosing the kernel and penalty for each target."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist

from .data import indicators

_PENALTIES = np.logspace(2, -10, 25)  # of the largest variance: from no fit to interpolation
# The cost grows as the square of the number of features, so each kind has a limit.
_MOST_CENTRES, _MOST_LEVELS, _MOST_KNOTS = 150, 200, 120
_KNOTS_PER_COLUMN = (8, 40)
_ADDITIVE_WEIGHT = 0.3  # beside interactions, whose kernel already holds the smooth main effects
_LEAST_SPARE = 0.05  # of 1 - leverage, so that a row which is fitted alone keeps a finite residual
# Charging a little extra for each degree of freedom curbs the overfitting of cross-validation.
_COMPLEXITY_COST = 1.4


class Fit(NamedTuple):
    """A regression of one column."""

    target: np.ndarray
    error: float  # the cross-validated mean square
    freedom: float  # the degrees of freedom used
    residuals: np.ndarray  # scaled for their leverage, so that each has the noise's variance
    trend: np.ndarray  # each row's prediction from the other rows


class Ridge:
    """Unpenalised linear terms and penalised features, decomposed once for all penalties."""

    def __init__(self, linear: np.ndarray, features: np.ndarray) -> None:
        self.linear = orth(np.column_stack([np.ones(len(linear)), linear]))
        features = features - self.linear @ (self.linear.T @ features)
        variances, axes = np.linalg.eigh(features.T @ features)
        variances, largest = variances[:, None], variances.max(initial=1)
        kept = variances[:, 0] > 1e-11 * largest
        self.basis = features @ (axes[:, kept] / np.sqrt(variances[kept].T))
        self.shrinkage = variances[kept] / (variances[kept] + largest * _PENALTIES)

    def fit(self, target: np.ndarray, memory: float) -> Fit:
        """Choose the penalty by generalised cross-validation, and then relax it one step.

        Noise in two variables' fits is independent, but their smoothing biases are shared and
        would pass for dependence. `memory` is the number of rows that count as one.
        """
        n = len(target)
        rest = target - self.linear @ (self.linear.T @ target)
        weights = self.basis.T @ rest
        error, shrinkage = self._cross_validate(rest, weights, memory)
        leverage = np.einsum("ij,ij,j->i", self.basis, self.basis, shrinkage)
        spare = np.maximum(1 - leverage - np.sum(self.linear**2, axis=1), _LEAST_SPARE)
        rest -= self.basis @ (shrinkage * weights)
        return Fit(
            target, float(error), n - spare.sum(), rest / np.sqrt(spare), target - rest / spare
        )

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What is left of each row of `targets`, with its own penalty, in its own precision."""
        linear, basis = self.linear.astype(targets.dtype), self.basis.astype(targets.dtype)
        rest = targets - targets @ linear @ linear.T
        weights = rest @ basis
        shrinkage = self._cross_validate(rest, weights, 1)[1].astype(targets.dtype)
        return rest - (shrinkage * weights) @ basis.T

    def _cross_validate(
        self, rest: np.ndarray, weights: np.ndarray, memory: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the least error of one target or several, and the relaxed shrinkage of each."""
        n = rest.shape[-1]
        explained = weights**2 @ (self.shrinkage * (2 - self.shrinkage))
        squares = np.vecdot(rest, rest)[..., None] - explained
        left = n - _COMPLEXITY_COST * (self.linear.shape[1] + memory * self.shrinkage.sum(axis=0))
        errors = n * np.maximum(squares, 1e-20) / np.maximum(left, 1) ** 2
        errors[..., 1:][..., left[1:] < 1] = np.inf  # an interpolation leaves no error to judge by
        relaxed = np.minimum(errors.argmin(axis=-1) + 1, len(_PENALTIES) - 1)
        return errors.min(axis=-1), self.shrinkage.T[relaxed]


def candidate_models(z: np.ndarray, discrete: np.ndarray, centres: np.ndarray) -> list[Ridge]:
    """An additive model of columns of about unit scale and, for several, one with interactions.

    `centres` is a random order of the rows, whose first few anchor the interactions.
    """
    n, d = z.shape
    n_knots = int(np.clip(_MOST_KNOTS // d, *_KNOTS_PER_COLUMN))
    additive = np.hstack(
        [
            indicators(column, _MOST_LEVELS) if few else _splines(column, n_knots)
            for column, few in zip(z.T, discrete, strict=True)
        ]
    )
    if d == 1:
        return [Ridge(z, additive)]
    r = cdist(z, z[centres[: min(n // 2, _MOST_CENTRES)]]) / np.sqrt(d)
    matern = np.exp(-r) * (1 + r + r**2 / 3)
    return [Ridge(z, additive), Ridge(z, np.hstack([_ADDITIVE_WEIGHT * additive, matern]))]


def _splines(column: np.ndarray, n_knots: int) -> np.ndarray:
    """Matérn bumps at knots that follow the data but also reach into its tails."""
    quantiles = np.quantile(column, np.linspace(0, 1, n_knots))
    knots = 0.75 * quantiles + 0.25 * np.linspace(column.min(), column.max(), n_knots)
    r = np.abs(column[:, None] - knots)
    return np.exp(-r) * (1 + r)

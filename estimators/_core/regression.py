"""Regress on the condition by kernel ridge, choosing the kernel and penalty for each target."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist

from .data import commonest

_PENALTIES = np.logspace(2, -10, 25)  # of the largest variance: from no fit to interpolation
# The cost grows as the square of the number of features, so each kind has a limit.
_MOST_CENTRES, _MOST_LEVELS, _MOST_KNOTS, _MOST_SLOPES = 150, 200, 120, 120
_KNOTS_PER_COLUMN = (8, 40)
_ADDITIVE_WEIGHT = 0.3  # beside interactions, whose kernel already holds the smooth main effects
_LEAST_SPARE = 0.05  # of 1 - leverage, so that a row which is fitted alone keeps a finite residual
# Charging a little extra for each degree of freedom curbs the overfitting of cross-validation.
_COMPLEXITY_COST = 1.4
_GROUP_FOLDS = 10  # each regression learns from nine tenths of the groups
_HELD, _PIECE = 10_000, 1024  # rows: whose features are kept, and else made at once

Features = Callable[[slice], np.ndarray]  # of some rows


class Fit(NamedTuple):
    """A regression of one column."""

    target: np.ndarray
    error: float  # the cross-validated mean square
    freedom: float  # the degrees of freedom used
    residuals: np.ndarray  # scaled for their leverage, so that each has the noise's variance
    trend: np.ndarray  # each row's prediction from the other rows


class Solution(NamedTuple):
    """A regression's error, which is cheap, and the way to the rest of its `Fit`."""

    error: float
    evaluate: Callable[[], Fit]


class Ridge:
    """Unpenalised linear terms and penalised features, decomposed once for all penalties.

    A long sample's features would take kilobytes a row, so they are made anew, a piece at a time.
    """

    def __init__(self, linear: np.ndarray, features: Features) -> None:
        n = len(linear)
        self.linear = orth(np.column_stack([np.ones(n), linear]))
        self._features = features
        self._pieces = [slice(at, at + _PIECE) for at in range(0, n, _PIECE)] if n > _HELD else []
        if self._pieces:
            self._slopes = sum(self.linear[rows].T @ features(rows) for rows in self._pieces)
            gram = sum(curved.T @ curved for curved in map(self._curved, self._pieces))
        else:
            whole = features(slice(None))
            self._slopes = self.linear.T @ whole
            whole = whole - self.linear @ self._slopes
            gram = whole.T @ whole
        variances, axes = np.linalg.eigh(gram)
        variances, largest = variances[:, None], variances.max(initial=1)
        kept = variances[:, 0] > 1e-11 * largest
        self._axes = axes[:, kept] / np.sqrt(variances[kept].T)
        self.shrinkage = variances[kept] / (variances[kept] + largest * _PENALTIES)
        if not self._pieces:
            self.basis = whole @ self._axes

    @cached_property
    def basis(self) -> np.ndarray:
        """The orthonormal features at all the rows."""
        return self._curved(slice(None)) @ self._axes

    def solve(self, target: np.ndarray, memory: float) -> Solution:
        """Choose the penalty by generalised cross-validation, and then relax it one step.

        Noise in two variables' fits is independent, but their smoothing biases are shared and
        would pass for dependence. `memory` is the number of rows that count as one.
        """
        rest = target - self.linear @ (self.linear.T @ target)
        if self._pieces:
            weights = sum(rest[rows] @ self._features(rows) for rows in self._pieces) @ self._axes
        else:
            weights = rest @ self.basis
        error, shrinkage = self._cross_validate(rest, weights, memory)
        return Solution(float(error), partial(self._evaluate, target, weights, shrinkage, error))

    def fit(self, target: np.ndarray, memory: float) -> Fit:
        return self.solve(target, memory).evaluate()

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What is left of each row of `targets`, with its own penalty, in its own precision."""
        linear, basis = self.linear.astype(targets.dtype), self.basis.astype(targets.dtype)
        rest = targets - targets @ linear @ linear.T
        weights = rest @ basis
        shrinkage = self._cross_validate(rest, weights, 1)[1].astype(targets.dtype)
        return rest - (shrinkage * weights) @ basis.T

    def _curved(self, rows: slice) -> np.ndarray:
        return self._features(rows) - self.linear[rows] @ self._slopes

    def _evaluate(
        self, target: np.ndarray, weights: np.ndarray, shrinkage: np.ndarray, error: np.ndarray
    ) -> Fit:
        rest = target - self.linear @ (self.linear.T @ target)
        spare = 1 - np.sum(self.linear**2, axis=1)
        for rows in self._pieces or [slice(None)]:
            basis = self._curved(rows) @ self._axes if self._pieces else self.basis
            spare[rows] -= np.einsum("ij,ij,j->i", basis, basis, shrinkage)
            rest[rows] -= basis @ (shrinkage * weights)
        spare = np.maximum(spare, _LEAST_SPARE)
        freedom = len(target) - spare.sum()
        return Fit(target, float(error), freedom, rest / np.sqrt(spare), target - rest / spare)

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


class HeldOutGroups:
    """A ridge regression that predicts the rows of each group from other groups alone."""

    def __init__(self, ridge: Ridge, codes: np.ndarray) -> None:
        self.linear, self._design = ridge.linear, np.hstack([ridge.linear, ridge.basis])
        self._folds = [codes % _GROUP_FOLDS == fold for fold in range(_GROUP_FOLDS)]
        whole = self._design.T @ self._design
        # Scaled so, the features have one penalty, and one decomposition a fold serves all.
        scales = np.sqrt(ridge.shrinkage[:, 0] / (1 - ridge.shrinkage[:, 0]) * _PENALTIES[0])
        self._scales = np.r_[np.full(len(self.linear.T), _PENALTIES[0]), scales]
        grams = (whole - self._design[rows].T @ self._design[rows] for rows in self._folds)
        self._spectra = [np.linalg.eigh(g * np.outer(self._scales, self._scales)) for g in grams]

    def fit(self, target: np.ndarray, memory: float) -> Fit:
        trends = np.zeros((len(target), len(_PENALTIES)))
        for rows, (variances, axes) in zip(self._folds, self._spectra, strict=True):
            axes = self._scales[:, None] * axes
            weights = (target * ~rows) @ self._design @ axes
            slopes = axes @ (weights[:, None] / (np.abs(variances)[:, None] + _PENALTIES))
            trends[rows] = self._design[rows] @ slopes
        errors = np.mean((trends - target[:, None]) ** 2, axis=0)
        trend = trends[:, errors.argmin()]
        return Fit(target, float(errors.min()), len(self.linear.T), target - trend, trend)


def candidate_models(z: np.ndarray, discrete: np.ndarray, centres: np.ndarray) -> list[Ridge]:
    """An additive model of columns of about unit scale and, for several, one with interactions.

    `centres` is a random order of the rows, whose first few anchor the interactions.
    """
    n, d = z.shape
    n_knots = int(np.clip(_MOST_KNOTS // d, *_KNOTS_PER_COLUMN))
    terms = [
        (_equal, commonest(column, _MOST_LEVELS)) if few else (_bumps, _knots(column, n_knots))
        for column, few in zip(z.T, discrete, strict=True)
    ]
    anchors = z[centres[: min(n // 2, _MOST_CENTRES)]]

    def additive(rows: slice) -> np.ndarray:
        return np.hstack([term(z[rows, j, None] - at) for j, (term, at) in enumerate(terms)])

    # Each level of a discrete column may have a slope of its own in each of the others.
    levels = [(j, level) for j in np.flatnonzero(discrete) for level in terms[j][1]]
    levels = levels if len(levels) * np.sum(~discrete) <= _MOST_SLOPES else []

    def interacting(rows: slice) -> np.ndarray:
        r = cdist(z[rows], anchors) / np.sqrt(d)
        slopes = [z[rows][:, ~discrete] * (z[rows, j, None] == level) for j, level in levels]
        simple = _ADDITIVE_WEIGHT * np.hstack([additive(rows), *slopes])
        return np.hstack([simple, np.exp(-r) * (1 + r + r**2 / 3)])

    return [Ridge(z, features) for features in ([additive] if d == 1 else [additive, interacting])]


def local_functions(column: np.ndarray, n_knots: int) -> np.ndarray:
    """Return bumps, of shape (n_knots, n), that cover a column of about unit scale."""
    return _bumps(column - _knots(column, n_knots)[:, None])


def _knots(column: np.ndarray, n_knots: int) -> np.ndarray:
    """Follow the data, but also reach into its tails."""
    quantiles = np.quantile(column, np.linspace(0, 1, n_knots))
    return 0.75 * quantiles + 0.25 * np.linspace(column.min(), column.max(), n_knots)


def _bumps(offsets: np.ndarray) -> np.ndarray:
    """Matérn's kernel."""
    r = np.abs(offsets)
    return np.exp(-r) * (1 + r)


def _equal(offsets: np.ndarray) -> np.ndarray:
    return 1.0 * (offsets == 0)

"""Models of the target given some columns: the information that they show, and what they leave.

Each row is predicted from the others, so the gain in log likelihood estimates a lower bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from estimators._core.data import Variable, midrank_scores
from estimators._core.regression import HeldOutGroups, Ridge
from estimators._dependence import column_expansion

_MOST_CLASSES = 32  # rarer ones are pooled
_ROWS_PER_CLASS = 5  # numbers with fewer rows for each value are measurements
_RESIDUAL_FUNCTIONS = 8
_LEAST_VARIANCE = 0.1  # of the mean, for a regression of squares, which can even be negative
_LEAST_PROBABILITY = 0.01  # likewise, for a regression of indicators
_MOST_SHARPNESS = 30  # keeps the calibration finite where the classes are separable


class Explanation(NamedTuple):
    """What a regression on some columns makes of the target."""

    information: float  # in nats
    functions: np.ndarray  # (n_functions, n) of what is left, smoothest first
    freedom: float  # the degrees of freedom used


class Measurement:
    """A continuous target, whose normal scores get a mean and a spread."""

    def __init__(self, values: np.ndarray) -> None:
        self._scores = midrank_scores(values)
        self.functions = column_expansion(values, categorical=False).functions

    def explain(self, ridge: Ridge | HeldOutGroups) -> Explanation:
        mean = ridge.fit(self._scores, 1)
        errors = self._scores - mean.trend
        constant = np.full(len(errors), np.mean(errors**2) + 1e-12)
        varying = np.maximum(ridge.fit(errors**2, 1).trend, _LEAST_VARIANCE * constant)

        def information(variances: np.ndarray) -> float:
            return float(np.mean(1 - np.log(variances) - errors**2 / variances) / 2)

        variances = max(constant, varying, key=information)
        if ridge.linear.shape[1] == 1:  # With nothing given, ties in the target stay ties.
            errors, variances = self._scores, constant
        left = column_expansion(errors / np.sqrt(variances), categorical=False).functions
        return Explanation(information(variances), left[:_RESIDUAL_FUNCTIONS], mean.freedom)


class Classes:
    """A target with few values. Their indicators are regressed, and a softmax calibrates them."""

    def __init__(self, values: np.ndarray, ordered: bool) -> None:
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        by_size = np.argsort(np.argsort(-counts, kind="stable"))
        codes = np.minimum(by_size[codes], _MOST_CLASSES - 1)
        self._indicators = np.eye(codes.max() + 1)[codes].T
        self._shares = self._indicators.mean(axis=1, keepdims=True)
        self.functions = column_expansion(values, categorical=not ordered).functions
        # Contrasts of the classes. Ordered ones begin with a trend, their likeliest effect.
        smooth = column_expansion(values, categorical=False).functions[: 2 * ordered]
        of_classes = smooth @ self._indicators.T / self._indicators.sum(axis=1)
        self._contrasts = np.vstack([of_classes, np.eye(len(self._shares)) / np.sqrt(self._shares)])

    def explain(self, ridge: Ridge | HeldOutGroups) -> Explanation:
        fits = [ridge.fit(indicator, 1) for indicator in self._indicators]
        trends = np.array([fit.trend for fit in fits])
        floored = np.maximum(trends / self._shares, _LEAST_PROBABILITY)
        predictors = np.array([trends - self._shares, np.log(floored)])
        prior = np.log(self._shares)

        def log_probabilities(weights: np.ndarray) -> np.ndarray:
            slopes, tilt = weights[:2], weights[2]
            return log_softmax(np.tensordot(slopes, predictors, 1) + tilt * prior, axis=0)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_probabilities(weights)
            excess = (np.exp(logs) - self._indicators) / trends.shape[1]
            gradient = [*np.tensordot(predictors, excess, 2), np.sum(prior * excess)]
            return -np.sum(self._indicators * logs) / trends.shape[1], np.array(gradient)

        # No slope may be negative: leaving a row out lowers its class's trend, which would leak.
        best = minimize(loss, [0, 1, 1], jac=True, bounds=[(0, _MOST_SHARPNESS)] * 3)
        left = self._contrasts @ (self._indicators - np.exp(log_probabilities(best.x)))
        entropy = -np.sum(self._shares * prior)
        freedom = np.mean([fit.freedom for fit in fits])
        return Explanation(float(entropy - best.fun), left, float(freedom))


Target = Measurement | Classes


def target_model(y: Variable, rows: np.ndarray) -> Target:
    """Choose the model for a target's values in `rows`."""
    values, categorical = y.values[rows, 0], y.levels[0] is not None
    n_values = len(np.unique(values))
    if n_values == 1:
        raise ValueError("y has only one class or value, so no column can say anything about it.")
    if categorical and n_values > max(len(values) / 2, _MOST_CLASSES):
        raise ValueError(f"y looks like an identifier: {n_values} labels in {len(values)} rows.")
    if categorical or n_values <= min(_MOST_CLASSES, len(values) / _ROWS_PER_CLASS):
        return Classes(values, ordered=not categorical)
    return Measurement(values)

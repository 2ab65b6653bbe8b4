"""What is left of a variable once the condition's effect on its mean and spread is removed.

That map is one-to-one at each value of the condition, so it keeps conditional independence and
conditional information. What it leaves barely depends on the condition, and can be permuted
among neighbours even where neighbours are far apart.
"""

from typing import NamedTuple

import numpy as np

from .._core.data import Variable, grid_scores, indicators, midrank_scores
from .._core.whitening import unit_variance
from ._columns import clipped, has_atoms, varying_columns
from ._condition import Condition
from ._smoother import Fit

_MOST_CATEGORIES = 20
_EXPLAINED = 1e-6  # of the variance: below this a column is a function of the condition
_WILD = 3.5
_CLEAR_GAIN = 6.0  # twice the cross-validated log likelihood ratio


class Residuals(NamedTuple):
    """Rows are samples. There are no columns if the condition explains everything."""

    position: np.ndarray  # normal scores, among which neighbours are found
    linear: np.ndarray  # centred features, with ties kept and categories as indicators
    quadratic: np.ndarray  # centred squares
    trend: np.ndarray  # what the condition predicts, in units of the noise around it
    freedom: np.ndarray  # (1, n_columns) the degrees of freedom of those predictions


def residuals(variable: Variable, condition: Condition, rng: np.random.Generator) -> Residuals:
    """Take the residuals of each column, and put them side by side."""
    none = np.zeros((len(variable.values), 0))
    parts = [_of_column(*column, condition, rng) for column in varying_columns(variable)]
    fields = zip(Residuals(none, none, none, none, none[:1]), *filter(None, parts), strict=True)
    return Residuals(*map(np.column_stack, fields))


def _of_column(
    column: np.ndarray, categorical: bool, condition: Condition, rng: np.random.Generator
) -> Residuals | None:
    if categorical:
        fits = [condition.fit(level) for level in indicators(column, _MOST_CATEGORIES).T]
    else:
        fits = [_fit_best_form(column, condition)]
    fits = [fit for fit in fits if fit.residuals.var() > _EXPLAINED]
    if not fits:
        return None
    linear = unit_variance(np.column_stack([fit.residuals for fit in fits]))
    tied = categorical or has_atoms(column)
    if condition.is_empty:
        position = midrank_scores(column)
    else:
        # Tied values are spread out first, or their residuals would give the condition away.
        fit = condition.fit(grid_scores(column[:, None], rng)[:, 0]) if tied else fits[0]
        noise = _clear_residuals(fit)
        spread = _spread(noise, condition)
        position = grid_scores((noise / spread)[:, None], rng)[:, 0]
        if not tied:
            linear = unit_variance(unit_variance(linear / spread[:, None]).clip(-_WILD, _WILD))
    quadratic = condition.fit(position**2).residuals
    trend = np.column_stack([fit.trend / fit.residuals.std() for fit in fits])
    return Residuals(position, linear, quadratic, trend, np.array([[fit.freedom for fit in fits]]))


def _fit_best_form(column: np.ndarray, condition: Condition) -> Fit:
    """Fit the column's own shape or its normal scores, whichever the condition says more about.

    A form's entropy less the Gaussian entropy of its residuals bounds that information from
    below, so the two forms can be compared although their units differ.
    """
    forms = (
        [midrank_scores(column)]
        if condition.is_empty
        else [midrank_scores(column), clipped(column)]
    )
    fits = [condition.fit(form) for form in forms]
    if has_atoms(column):  # it has no density, and so no entropy of this kind
        return min(fits, key=lambda fit: fit.error)
    bounds = [_entropy(form) - np.log(fit.error) / 2 for form, fit in zip(forms, fits, strict=True)]
    return fits[np.argmax(bounds)]


def _entropy(column: np.ndarray) -> float:
    """Entropy from the spacings of the distinct values, up to a constant that forms share."""
    ordered, step = np.sort(column), int(len(column) ** 0.5)
    gaps = ordered[step:] - ordered[:-step]
    return float(np.log(gaps[gaps > 0]).mean()) if gaps.any() else -np.inf


def _spread(noise: np.ndarray, condition: Condition) -> np.ndarray:
    """The size of the noise that the condition predicts for each row."""
    size = np.abs(unit_variance(noise).clip(-_WILD, _WILD))
    return np.maximum(size - _clear_residuals(condition.fit(size)), 0.3 * size.mean())


def _clear_residuals(fit: Fit) -> np.ndarray:
    """Ignore a fit that may be chance: subtracting its noise would blur fine structure."""
    gain = len(fit.target) * np.log(max(fit.target.var(), fit.error) / fit.error)
    return fit.residuals if gain > _CLEAR_GAIN else fit.target - fit.target.mean()

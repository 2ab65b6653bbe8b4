"""What is left of a variable once the condition's effect on its location and scale is removed.

That map is one-to-one at each value of the condition, so it keeps conditional independence and
conditional information. What it leaves barely depends on the condition, and can be permuted
among neighbours even where neighbours are far apart.
"""

from typing import NamedTuple

import numpy as np

from .._core.data import Variable, grid_scores, has_atoms, indicators, midrank_scores
from .._core.regression import Fit
from .._core.whitening import unit_variance
from .._kernels.entropies import spacing_entropy
from .._learned import clipped, evidence
from ._condition import Condition, varying_columns

_MOST_CATEGORIES = 20  # each costs a regression; the rarer ones are pooled
_EXPLAINED = 1e-6  # of the variance: below this a column is a function of the condition
_CLIP = 3.5  # standard deviations, which a normal law passes once in 2000 rows
_LEAST_SCALE = 0.3  # of the mean scale, so that an error of its fit cannot blow a row up
# About half of a well tuned fit's error is its own noise. The rest is bias, which may be shared.
_SHARED = 0.5
_CLEAR_GAIN = 6.0  # twice the cross-validated log likelihood ratio: odds of 20 to 1


class Residuals(NamedTuple):
    """Rows are samples. There are no columns if the condition explains everything."""

    position: np.ndarray  # normal scores, among which neighbours are found
    linear: np.ndarray  # centred features, with ties kept and categories as indicators
    quadratic: np.ndarray  # centred squares
    trend: np.ndarray  # what the condition predicts, in units of the noise around it
    freedom: np.ndarray  # (1, n_columns) the degrees of freedom of those predictions
    target: np.ndarray  # the form of each column, or its indicators, that was regressed


class Pair(NamedTuple):
    """The residuals of the variable that is reordered, and of the other."""

    x: Residuals
    y: Residuals
    shared_error: float = 0.0  # the correlation that what both regressions missed could give them


def residual_pair(
    x: Variable, y: Variable, condition: Condition, rng: np.random.Generator, *, eager: bool = False
) -> Pair:
    """Take the residuals of both variables, with a network's help where the effect is hard.

    Networks cost seconds, and an error in one regression alone costs only power. So unless
    `eager`, they are trained only if both variables need one.
    """
    sides = (x, condition.for_reordered()), (y, condition)
    found = [_residuals(variable, own, rng) for variable, own in sides]
    targets = [side.target for side in found]
    hard = list(map(condition.is_hard, targets))
    shared = _SHARED * all(hard)
    for i, (variable, own) in enumerate(sides):
        if all(hard) or (eager and hard[i]):
            informed = own.with_network(targets[i])
            found[i] = _residuals(variable, informed, rng)
            shared = shared and shared * informed.unlearned(targets[i]) ** 0.5
    return Pair(found[0], found[1], shared)


def _residuals(variable: Variable, condition: Condition, rng: np.random.Generator) -> Residuals:
    """Take the residuals of each column, and put them side by side."""
    none = np.zeros((len(variable.values), 0))
    by_column = [_of_column(*column, condition, rng) for column in varying_columns(variable)]
    fields = zip(
        Residuals(none, none, none, none, none[:1], none),
        *filter(None, by_column),
        strict=True,
    )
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
        scale = _scale(noise, condition)
        position = grid_scores((noise / scale)[:, None], rng)[:, 0]
        if not tied:
            linear = unit_variance(unit_variance(linear / scale[:, None]).clip(-_CLIP, _CLIP))
    quadratic = condition.fit(position**2).residuals
    trend = np.column_stack([fit.trend / fit.residuals.std() for fit in fits])
    freedom = np.array([[fit.freedom for fit in fits]])
    target = np.column_stack([fit.target for fit in fits])
    return Residuals(position, linear, quadratic, trend, freedom, target)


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
    lag = int(len(column) ** 0.5)  # the usual balance of bias and noise
    bounds = [spacing_entropy(fit.target, lag) - np.log(fit.error) / 2 for fit in fits]
    return fits[np.argmax(bounds)]


def _scale(noise: np.ndarray, condition: Condition) -> np.ndarray:
    """The size of the noise that the condition predicts for each row."""
    size = np.abs(unit_variance(noise).clip(-_CLIP, _CLIP))
    return np.maximum(size - _clear_residuals(condition.fit(size)), _LEAST_SCALE * size.mean())


def _clear_residuals(fit: Fit) -> np.ndarray:
    """Ignore a fit that may be chance: subtracting its noise would blur fine structure."""
    return fit.residuals if evidence(fit) > _CLEAR_GAIN else fit.target - fit.target.mean()

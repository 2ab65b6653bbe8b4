"""Estimate information through the residuals of a regression.

For any function f and R = Y - f(X), I(X; Y) = H(Y) - H(R) + I(X; R). A good f moves the thin,
curved part of the dependence, which defeats neighbours, into two entropies that are easy. With a
condition, f and the last term take (X, Z), and I(Y; Z) is subtracted.
"""

import math
from dataclasses import replace

import numpy as np

from ..._core.data import has_atoms
from ..._core.formulas import average
from ..._learned import MOST_INPUTS, ROUNDING, Explained, Regression, regress
from ._counts import FITTING_ROWS, Estimate, Problem
from ._entropy import log_density
from ._reference import corrected_information

_LEAST_EXPLAINED = 0.25  # nats
_MOST_LEFT = 1.5  # nats
_MOST_TARGETS = 6  # columns; the entropy of more is too uncertain
_BLURRED_ROWS = 2000
_TRIMMED = 0.002


def residual_information(problem: Problem, base: Estimate) -> Estimate | None:
    """Estimate through the better of the two regressions, unless it explains little of `base`."""
    shannon = problem.at_alpha(1)
    if len(problem.blocks) != 2:
        return None
    known = (base if problem.run.alpha == 1 else corrected_information(shannon)).value
    # A variable can stand in for a missed effect of the condition, so ask for other evidence.
    if problem.given.shape[1] and known < _LEAST_EXPLAINED:
        return None
    if (regression := _better_regression(problem, max(_LEAST_EXPLAINED, known / 2))) is None:
        return None
    inputs, fit = regression
    if np.linalg.matrix_rank(fit.residual / len(inputs) ** 0.5, ROUNDING) < fit.residual.shape[1]:
        return replace(base, name="regression", saturated=True, penalty=-math.inf)
    deficit = _density_deficit(fit, shannon)
    estimate = _compose(inputs, fit, shannon, base.saturated).shifted(-deficit)
    if problem.run.alpha == 1:
        return estimate
    if estimate.value - estimate.penalty < known:
        return None
    return _compose(inputs, fit, problem, base.saturated).shifted(-deficit)


def _better_regression(problem: Problem, least: float) -> tuple[np.ndarray, Explained] | None:
    """Try both directions on some rows, and fit all rows only in one that gains the `least`."""
    rng, options = problem.run.rng, []
    rows = problem.fitting_rows() if len(problem) > FITTING_ROWS else slice(None)
    for x, y in (problem.blocks, problem.blocks[::-1]):
        inputs = np.hstack([x, problem.given])
        narrow = inputs.shape[1] <= MOST_INPUTS and y.shape[1] <= _MOST_TARGETS
        if narrow and not any(map(has_atoms, y.T)):
            options.append((_regress(y[rows], inputs[rows], rng), inputs, y))
    if not (options := [option for option in options if option[0].gain >= least]):
        return None
    fit, inputs, y = max(options, key=lambda option: option[0].gain)
    return inputs, fit if len(problem) <= FITTING_ROWS else _regress(y, inputs, rng)


def _regress(y: np.ndarray, inputs: np.ndarray, rng: np.random.Generator) -> Explained:
    return Explained.join(regress(y, Regression(inputs, rng), rng))


def _compose(inputs: np.ndarray, fit: Explained, problem: Problem, at_ceiling: bool) -> Estimate:
    """Add up the terms. Those that divide the density ratio are estimated at the opposite order."""
    k, z, opposite = problem.k, problem.given, problem.at_alpha(2 - problem.run.alpha)
    left = corrected_information(replace(problem, blocks=[inputs, fit.residual], given=z[:, :0]))
    known = corrected_information(replace(opposite, blocks=[z, fit.target], given=z[:, :0]))
    above = log_density(fit.residual, k, problem.run) + left.pointwise
    below = log_density(fit.target, k, opposite.run) + known.pointwise
    # One outlier's density is so far off that it could outweigh all the others.
    tail = max(_TRIMMED, 2 / len(problem))
    pointwise = np.clip(above - below, *np.quantile(above - below, [tail, 1 - tail]))
    # With no noise in sight, a residual that still depends on the inputs is the error of the fit.
    saturated = left.value > (3 * problem.noise if at_ceiling else _MOST_LEFT)
    penalty = 3 * problem.noise * math.sqrt(fit.target.shape[1])
    return Estimate(
        pointwise,
        problem.run.order,
        name="regression",
        saturated=saturated,
        penalty=penalty,
        learned=True,
    )


def _density_deficit(fit: Explained, problem: Problem) -> float:
    """Return how far the estimated log density of the target is provably too low.

    The predictions, blurred by the residual, are a density too, and no density has a higher mean
    log than the true one. This one is tight where the target lies along a thin curved sheet.
    """
    if fit.target.shape[1] == 1:
        return 0.0
    rows = problem.fitting_rows()[:_BLURRED_ROWS]
    factor = np.linalg.qr(fit.residual / len(problem) ** 0.5).R
    target, residual = (v[rows] @ np.linalg.inv(factor) for v in (fit.target, fit.residual))
    centres = target - residual
    terms = target @ centres.T - np.sum(centres**2, axis=1) / 2
    np.fill_diagonal(terms, -np.inf)
    blurred = average(terms, 1) - np.sum(target**2, axis=1) / 2
    blurred -= np.log(math.sqrt(2 * math.pi) * np.abs(factor.diagonal())).sum()
    estimated = log_density(fit.target, problem.k, problem.run)[rows]
    return max(0.0, float(np.mean(blurred - estimated)))

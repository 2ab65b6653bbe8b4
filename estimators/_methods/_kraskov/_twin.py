"""Measure the estimator's bias on twins: samples from a fitted model, whose truth is known."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._core.formulas import average, gaussian_divergence, gaussian_information_bias
from ..._core.whitening import whiten
from ._counts import Estimate, Problem, count_information
from ._models import Model

_TWIN_ROWS = 8000  # in all the twins together, which leaves their mean good to about 0.01 nats
_MOST_TWINS = 8  # with as many, they add an eighth to the variance of the estimate
# The data's radius and dimension over the twins', from sharing none of their bias to sharing all.
_RADIUS_RATIOS, _DIMENSION_RATIOS = (0.6, 0.9), (0.5, 0.8)
_ALIKE = 0.9  # the share of the twins' bias, or of their estimate, that data like them show


def twin_information(problem: Problem) -> Estimate:
    """Prepare, count, and correct with Gaussian twins."""
    prepared = problem.prepared()
    return gaussian_twin(prepared, count_information(prepared))


def gaussian_twin(problem: Problem, seen: Estimate) -> Estimate:
    """Correct the estimate `seen` with Gaussian twins of exactly the same covariance."""
    points, alpha = problem.points, problem.run.alpha
    n, dim = points.shape
    ranges = np.ptp(points, axis=0)
    if n <= dim + 1 or len(problem.blocks) < 2 or not ranges.all():
        return seen
    if whiten(points / ranges).shape[1] < dim:
        return replace(seen, saturated=True, exact=True)
    covariance = np.cov(points.T, bias=True)
    truth = _gaussian_information(covariance, problem.columns, alpha)
    if math.isinf(truth):
        return seen
    factor = np.linalg.cholesky(covariance).T
    draws = problem.run.rng.standard_normal((n_twins(n), n, dim))
    expected, likeness = _compare(seen, (problem.at(whiten(draw) @ factor) for draw in draws))
    seen = replace(seen, low_dimensional=likeness < _ALIKE)
    if (shown := seen.value + 3 * problem.noise) < expected:
        # The data lack most of the twins' dependence, and so they lack the bias that it causes.
        likeness *= max(shown, 0) / max(expected, problem.noise)
    bias = truth - alpha * _gaussian_overfit(problem) - expected
    return seen.shifted(likeness * bias - chance(seen.value - expected, problem.noise))


def model_twin(
    problem: Problem, seen: Estimate, base: Estimate, model: Model, points: np.ndarray
) -> Estimate | None:
    """Correct `seen` with twins from a model of `points`, if it promises more than `base`."""
    overfit = problem.run.alpha * model.n_components * _gaussian_overfit(problem)
    explained = _model_information(model, points, problem) - overfit
    if explained < base.value:
        return None
    draws = [model.sample(len(points), problem.run.rng) for _ in range(n_twins(len(points)))]
    expected, likeness = _compare(seen, (problem.at(draw).prepared() for draw in draws))
    if seen.value < max(_ALIKE * expected - 4 * problem.noise, expected / 2):
        return None  # The twins show dependence that the data do not, so the model is wrong.
    # A poor model's density ratio may flatter either sample, but hardly both.
    truth = min(explained, _model_information(model, np.vstack(draws), problem) - overfit)
    correction = likeness * (truth - expected) - chance(seen.value - expected, problem.noise)
    return seen.shifted(correction, penalty=2 * problem.noise + overfit)


def _model_information(model: Model, points: np.ndarray, problem: Problem) -> float:
    *blocks, given = problem.columns
    log_ratio = model.log_density(points) + (len(blocks) - 1) * model.log_density(points, given)
    log_ratio -= sum(model.log_density(points, np.r_[block, given]) for block in blocks)
    return float(average(log_ratio, problem.run.order))


def n_twins(n: int) -> int:
    return min(math.ceil(_TWIN_ROWS / n), _MOST_TWINS)


def _compare(seen: Estimate, twins: Iterable[Problem]) -> tuple[float, float]:
    """Return the twins' mean estimate, and the share of their bias that the data can have.

    Bias grows with distance and dimension, so data in tight clusters or near a thin curved sheet
    have less of it than twins that fill the space.
    """
    estimates = [(e.value, e.radius, e.spread) for e in map(count_information, twins)]
    value, radius, spread = np.mean(estimates, axis=0)
    likeness = min(
        np.interp(seen.radius / radius, _RADIUS_RATIOS, (0, 1)),
        np.interp(spread / seen.spread if seen.spread else 1, _DIMENSION_RATIOS, (0, 1)),
    )
    return float(value), float(likeness)


def chance(excess: float, noise: float) -> float:
    """Return the part of the data's excess over their twins that is likely to be noise."""
    return excess * math.exp(-((excess / noise) ** 2) / 4)


def _gaussian_information(covariance: np.ndarray, columns: list[np.ndarray], alpha: float) -> float:
    # With the condition first, the rest of a Cholesky factor is that of the conditional covariance.
    *blocks, given = columns
    order = np.concatenate([given, *blocks])
    factor = np.linalg.cholesky(covariance[np.ix_(order, order)])[len(given) :, len(given) :]
    joint = factor @ factor.T
    product = np.zeros_like(joint)
    for block in blocks:
        product[np.ix_(block, block)] = joint[np.ix_(block, block)]
    return float(gaussian_divergence(joint, product, alpha, np.zeros(len(joint))))


def _gaussian_overfit(problem: Problem) -> float:
    widths = [block.shape[1] for block in problem.blocks]
    return gaussian_information_bias(len(problem), widths, problem.given.shape[1])

"""Measure the estimator's bias on Gaussian reference samples, whose information is known."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._core.formulas import gaussian_divergence, gaussian_information_bias
from ..._core.whitening import whiten
from ..._learned import gaussian_margins
from ._counts import Estimate, Problem, count_information

_REFERENCE_ROWS = (
    8000  # in all the references together, which leaves their mean good to about 0.01 nats
)
_MOST_REFERENCES = 8  # with as many, they add an eighth to the variance of the estimate
# The data's radius and dimension over the references', from sharing none of their bias to all.
_RADIUS_RATIOS, _DIMENSION_RATIOS = (0.6, 0.9), (0.5, 0.8)
_ALIKE = 0.9  # the share of the references' bias that data like them show
_TOLERANCE = 0.05  # the share by which data may fall short of their references, beyond the noise
_CONTRASTED_ROWS = 1000
_ROWS_A_COLUMN = 4  # with fewer, a Gaussian fits anything, and nothing can show the data to be one
_REFERENCE_VALUES = 200_000  # in all the references: counts in many columns are slow, but steady


def corrected_information(problem: Problem) -> Estimate:
    """Prepare, count, and correct with Gaussian references."""
    prepared = problem.prepared()
    return subtract_bias(prepared, count_information(prepared))


def subtract_bias(problem: Problem, seen: Estimate) -> Estimate:
    """Correct the estimate `seen` with Gaussian references of exactly the same covariance."""
    points, alpha = problem.points, problem.run.alpha
    n, dim = points.shape
    ranges = np.ptp(points, axis=0)
    if n <= dim + 1 or len(problem.blocks) < 2 or not ranges.all():
        return seen
    if whiten(points / ranges).shape[1] < dim:
        return replace(seen, saturated=True, exact=True)
    if n < _ROWS_A_COLUMN * dim:
        return seen
    covariance = np.cov(points.T, bias=True)
    truth = _gaussian_information(covariance, problem.columns, alpha)
    if math.isinf(truth):
        return seen
    factor = np.linalg.cholesky(covariance).T
    n_draws = min(n_references(n), math.ceil(_REFERENCE_VALUES / points.size))
    draws = problem.run.rng.standard_normal((n_draws, n, dim))
    references = [problem.at(whiten(draw) @ factor) for draw in draws]
    expected, likeness = _compare(seen, references)
    close = abs(seen.value - expected) < 2 * problem.noise and likeness >= _ALIKE
    seen = replace(seen, low_dimensional=likeness < _ALIKE)
    if (shown := seen.value + 3 * problem.noise) < expected:
        # The data lack most of the references' dependence, and so the bias that it causes.
        likeness *= max(shown, 0) / max(expected, problem.noise)
    overfit = _gaussian_overfit(problem)
    truth -= alpha * overfit
    # With many columns, the Gaussian value is noisier than the counts.
    if (error := alpha * math.sqrt(overfit / n)) > problem.noise / 2:
        truth -= _chance(truth, error)
    bias = truth - expected
    if likeness * bias > 3 * problem.noise and dim > 2:
        agreement = _agreement(problem, references[0], truth)
        likeness, close = likeness * agreement, close and agreement >= _ALIKE
    correction = likeness * bias - _chance(seen.value - expected, problem.noise)
    return replace(seen.shifted(correction), like_gaussian=close)


def _agreement(problem: Problem, reference: Problem, claimed: float) -> float:
    """Return 1 if the Gaussian ratio finds partners in the data as in a reference, down to 0.

    The Gaussian formula is no bound. It counts a dependence again for each curved function of it
    that the columns hold, but those repeats do not help to tell a row's partner from other rows.
    """
    rows, half = problem.fitting_rows()[:_CONTRASTED_ROWS], len(problem.blocks) // 2
    own, expected = (
        gaussian_margins(np.hstack(p.blocks[:half]), np.hstack(p.blocks[half:]), rows)
        for p in (problem, reference)
    )
    # Bounded as in InfoNCE, the margins also show the few rows whose partners are lost.
    bounded = -np.logaddexp(-np.array([own, expected]), -math.log(len(rows)))
    return min(_closeness(own, expected, claimed), _closeness(bounded[0], bounded[1], claimed))


def _closeness(own: np.ndarray, expected: np.ndarray, claimed: float) -> float:
    noise = math.sqrt(2 * expected.var() / len(expected))
    allowed = 3 * noise + _TOLERANCE * min(abs(claimed), math.log(len(expected)))
    return math.exp(-((max(expected.mean() - own.mean(), 0) / allowed) ** 4))


def n_references(n: int) -> int:
    return min(math.ceil(_REFERENCE_ROWS / n), _MOST_REFERENCES)


def _compare(seen: Estimate, references: Iterable[Problem]) -> tuple[float, float]:
    """Return the references' mean estimate, and the share of their bias that the data can have.

    Bias grows with distance and dimension, so data in tight clusters or near a thin curved sheet
    have less of it than references that fill the space.
    """
    estimates = [(e.value, e.radius, e.dispersion) for e in map(count_information, references)]
    value, radius, dispersion = np.mean(estimates, axis=0)
    likeness = min(
        np.interp(seen.radius / radius, _RADIUS_RATIOS, (0, 1)),
        np.interp(
            dispersion / seen.dispersion if seen.dispersion else 1, _DIMENSION_RATIOS, (0, 1)
        ),
    )
    return float(value), float(likeness)


def _chance(excess: float, noise: float) -> float:
    """Return the part of the data's excess over their references that is likely to be noise."""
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

"""Remove a condition's effect on the location and the scale of each column.

That map is one-to-one at each value of the condition, so it changes no conditional divergence or
information. An effect on the shape stays, for the estimate that follows to allow for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.data import dither, has_atoms, random_scores
from .._core.whitening import compress_outliers, standardise, unit_variance
from .._kernels.entropies import spacing_entropy
from ._regression import CLEAR_EFFECT, FEWEST_ROWS, Learn, Regression, evidence

ROUNDING = 1e-10  # a standardised residual this small is nothing
_LEAST_GAIN = 0.02  # nats; a smaller gain may be noise
_LEAST_SIZE = 0.05  # of the median residual: it cuts off the long tail of the log near zero
_BLUR = 0.2  # of a summary: it hides the trace that leaving a row out leaves in its prediction


@dataclass(frozen=True)
class Explained:
    """Columns, each after some monotone map, and their residuals."""

    target: np.ndarray
    residual: np.ndarray

    @staticmethod
    def join(parts: Sequence["Explained"]) -> "Explained":
        return Explained(
            np.hstack([p.target for p in parts]), np.hstack([p.residual for p in parts])
        )

    @cached_property
    def gain(self) -> float:
        """A quick estimate of H(target) - H(residual)."""
        return _rough_entropy(self.target) - _rough_entropy(self.residual)


def remove_effects(
    columns: np.ndarray, regression: Regression, rng: np.random.Generator, learn: Learn
) -> np.ndarray:
    """Return ``(x - location(z)) / scale(z)`` for continuous columns, or 0 if z explains all."""
    fits = regress(columns, regression, rng, learn)
    left = np.hstack([fit.residual if fit.gain > _LEAST_GAIN else fit.target for fit in fits])
    noisy = left.std(axis=0) > ROUNDING
    left[:, ~noisy] = 0
    sizes = np.abs(standardise(left[:, noisy])[0])
    log_scales = trends(np.log(sizes + _LEAST_SIZE), regression.without_small_classes(), learn)
    for j, log_scale in zip(np.flatnonzero(noisy), log_scales.T, strict=True):
        if log_scale.any():
            # The location was fitted to the noisiest rows. Now the quiet ones count as much.
            scaled = (left[:, [j]] - np.median(left[:, j])) / np.exp(log_scale[:, None])
            scaled = compress_outliers(scaled)
            left[:, [j]] = scaled - trends(scaled, regression, learn=False)
    return left


def summarise_condition(
    columns: np.ndarray, regression: Regression, rng: np.random.Generator, learn: Learn
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns less their location, in their own units, and what else z says of them.

    That is the clear trends of their scales and products, and of any columns with atoms, which
    keep their values. Neighbours can be close in these few summaries where they cannot in z.
    """
    tied = np.array([has_atoms(column) for column in columns.T])
    location = trends(standard := compress_outliers(columns), regression, learn)
    left = unit_variance(standard - location)
    first, second = np.triu_indices(left.shape[1], 1)
    products = compress_outliers(left[:, first] * left[:, second])
    moments = np.hstack([np.log(np.abs(left[:, ~tied]) + _LEAST_SIZE), products])
    summaries = np.hstack([location[:, tied], trends(moments, regression, learn)])
    summaries = unit_variance(summaries[:, summaries.any(axis=0)])
    summaries += _BLUR * rng.standard_normal(summaries.shape)
    return columns - location * standardise(columns)[1] * ~tied, summaries


def regress(
    columns: np.ndarray, regression: Regression, rng: np.random.Generator, learn: Learn = False
) -> list[Explained]:
    """Regress each column as it is, or as normal scores if that clearly gains more.

    Each row's residual is from a fit to the other rows.
    """
    forms = np.array([standardise(dither(columns, rng))[0], random_scores(columns, rng)])

    def explain(j: int, regression: Regression) -> Explained:
        own, scores = (
            Explained(t[:, None], (t - regression.fit(t).trend)[:, None]) for t in forms[..., j]
        )
        return scores if scores.gain > own.gain + _LEAST_GAIN else own

    fits = [explain(j, regression) for j in range(columns.shape[1])]
    informed = _informed(regression, Explained.join(fits).target, learn)
    return fits if informed is regression else [explain(j, informed) for j in range(len(fits))]


def trends(targets: np.ndarray, regression: Regression, learn: Learn) -> np.ndarray:
    """Predict each column from the other rows, or give 0 where the fit may be chance."""
    informed, found = _informed(regression, targets, learn), np.zeros(targets.shape)
    for j, target in enumerate(targets.T):
        if evidence(fit := informed.fit(target)) > CLEAR_EFFECT:
            found[:, j] = fit.trend
    return found


def _informed(regression: Regression, targets: np.ndarray, learn: Learn) -> Regression:
    """Train one network for all the columns, if any of them needs it."""
    possible = learn and targets.size and len(targets) >= FEWEST_ROWS
    if possible and (learn is True or any(map(regression.is_hard, targets.T))):
        return regression.with_network(targets)
    return regression


def _rough_entropy(points: np.ndarray) -> float:
    """Add up the entropies of the decorrelated columns, from spacings of their sorted values."""
    triangle = np.linalg.qr(points.clip(-10, 10)).R
    scales = np.where(triangle.diagonal() == 0, 1, triangle.diagonal())
    shear = np.triu(triangle / scales[:, None], 1) + np.eye(len(triangle))
    lag = math.isqrt(len(points)) // 4 + 1  # short, to follow a residual's sharp edges
    return spacing_entropy(points @ np.linalg.inv(shear), lag)

"""Measure the bias of a divergence on Gaussian twins of both samples."""

import math
from collections.abc import Callable

import numpy as np

from .._core.formulas import average, gaussian_divergence
from .._core.whitening import residualise, whiten
from .._run import Run
from ._base import Sample
from ._kraskov import chance, n_twins

_NULL_SPREAD = 0.6  # an estimate's standard deviation in simulations, over sqrt(1 / n + 1 / m)
_TOLERANCE = 0.1  # the share by which data may differ from their twins, beyond three such spreads
_ROWS_PER_COLUMN = 10  # with fewer, the fitted Gaussians are mostly noise


def twin_correction(
    p: Sample,
    q: Sample,
    seen: np.ndarray,
    estimate: Callable[[Sample, Sample], np.ndarray],
    run: Run,
) -> float:
    """Return what to add to `seen`, the pointwise values that `estimate` gave for p and q.

    A Gaussian's tails decide its divergence, so the correction fades out as the data's estimate
    departs from the twins'.
    """
    own, other = _LinearGaussian(p), _LinearGaussian(q)
    if not (own.usable and other.usable):
        return 0.0
    shifts = own.mean(p.given) - other.mean(p.given)
    by_row = gaussian_divergence(own.covariance, other.covariance, run.alpha, shifts)
    if np.isinf(by_row).any():
        return 0.0
    truth = float(average(by_row, run.order)) - run.alpha * (own.overfit + other.overfit)
    twins = (estimate(own.twin(run.rng), other.twin(run.rng)) for _ in range(n_twins(len(seen))))
    expected = np.mean([average(twin, run.order) for twin in twins])
    excess = float(average(seen, run.order) - expected)
    noise = _NULL_SPREAD * math.sqrt(1 / len(p.values) + 1 / len(q.values))
    likeness = math.exp(-((excess / (3 * noise + _TOLERANCE * abs(expected))) ** 4))
    return likeness * (truth - expected) - chance(excess, noise)


class _LinearGaussian:
    """A sample's values as a linear function of its condition, plus Gaussian noise."""

    def __init__(self, sample: Sample) -> None:
        n, dim = sample.values.shape
        design = np.c_[np.ones(n), sample.given]
        self.given, self.slopes = sample.given, np.linalg.lstsq(design, sample.values)[0]
        residual = sample.values - self.mean(sample.given)
        self.covariance = residual.T @ residual / n
        self.usable = (
            n > _ROWS_PER_COLUMN * (dim + len(design.T))
            and np.linalg.eigvalsh(self.covariance)[0] > 1e-10
        )
        self.overfit = (self.slopes.size + dim * (dim + 1) / 2) / (2 * n)

    def mean(self, given: np.ndarray) -> np.ndarray:
        return self.slopes[0] + given @ self.slopes[1:]

    def twin(self, rng: np.random.Generator) -> Sample:
        """Draw a sample with the same condition, whose fit is exactly this one."""
        draw = rng.standard_normal((len(self.given), len(self.covariance)))
        noise = whiten(residualise(draw, self.given)) @ np.linalg.cholesky(self.covariance).T
        return Sample(self.mean(self.given) + noise, self.given)

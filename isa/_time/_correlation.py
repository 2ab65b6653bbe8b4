"""A penalty on correlations between blocks that chance cannot explain.

Innovations hardly see a slow source, such as a blink, that leaks into a faster one. So the rate
alone would pay for a little less of the sensors' noise with a large leak.
"""

from typing import NamedTuple, Self

import numpy as np

from estimators._core.blas import inner_products
from estimators._core.blocks import Blocks
from estimators._core.formulas import Array
from estimators._dependence import power_spectra

_STANDARD_ERRORS = 3  # within which the rate alone decides, as it is the more precise
_WEIGHT = 2  # four times that of a Gaussian pair's information; more only slows the descent
MEAN_CURVATURE = _WEIGHT  # in a correlation: twice that beyond its allowance, and none within


class Correlations(NamedTuple):
    """The covariance of the rows, and the correlations between sources that go unpenalised."""

    covariance: Array
    allowed: Array

    @classmethod
    def of(cls, rows: np.ndarray, sources: np.ndarray, blocks: Blocks) -> Self:
        """Allow what independent sources with these spectra could show, by Bartlett's formula."""
        spectra = power_spectra(sources.T.astype(np.float32))
        allowed = _STANDARD_ERRORS * np.sqrt(spectra @ spectra.T / spectra.shape[1] / len(sources))
        for block in blocks:
            allowed[np.ix_(block, block)] = np.inf
        return cls(inner_products(rows, rows).astype(float) / len(rows), allowed)

    def penalty(self, matrix: Array) -> tuple[Array, Array]:
        """Return the squared excess, summed over the pairs, and its gradient in the matrix."""
        xp, product = matrix.__array_namespace__(), matrix @ self.covariance
        deviations = xp.sqrt(xp.sum(product * matrix, axis=1, keepdims=True))
        correlations = product @ matrix.T / (deviations * deviations.T)
        excess = xp.sign(correlations) * (abs(correlations) - self.allowed).clip(0)
        slopes = excess - xp.diag(xp.sum(excess * correlations, axis=1))
        gradient = 2 * _WEIGHT * slopes / (deviations * deviations.T) @ product
        return _WEIGHT * xp.sum(excess**2) / 2, gradient

"""A penalty on correlations between blocks that chance cannot explain.

Innovations hardly see a slow source, such as a blink, that leaks into a faster one. So the rate
alone would pay for a little less of the sensors' noise with a large leak.
"""

import numpy as np

from estimators._core.blocks import Blocks
from estimators._core.dependence import power_spectra

_STANDARD_ERRORS = 3  # within which the rate alone decides, as it is the more precise
_WEIGHT = 2  # four times that of a Gaussian pair's information; more only slows the descent


def chance_correlations(sources: np.ndarray, blocks: Blocks) -> np.ndarray:
    """Return what independent columns with these spectra could show, by Bartlett's formula."""
    spectra = power_spectra(sources.T)
    allowed = _STANDARD_ERRORS * np.sqrt(spectra @ spectra.T / (spectra.shape[1] * len(sources)))
    for block in blocks:
        allowed[np.ix_(block, block)] = np.inf
    return allowed


def correlation_penalty(sources: np.ndarray, allowed: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum the squared excess over the pairs. Its gradient is `sources` times the second result."""
    covariance = np.asarray(sources.T @ sources) / len(sources)
    scales = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    correlations = covariance / scales
    excess = correlations - correlations.clip(-allowed, allowed)
    slopes = (excess - np.diag(np.sum(excess * correlations, axis=1))) / scales
    return _WEIGHT * np.sum(excess**2) / 2, 2 * _WEIGHT * slopes / len(sources)

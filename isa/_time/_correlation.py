"""A penalty on correlations between blocks that chance cannot explain.

Innovations hardly see a slow source, such as a blink, that leaks into a faster one. So the rate
alone would pay for a little less of the sensors' noise with a large leak.
"""

import jax.numpy as jnp
import numpy as np

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array
from estimators._dependence import power_spectra

_STANDARD_ERRORS = 3  # within which the rate alone decides, as it is the more precise
_WEIGHT = 2  # four times that of a Gaussian pair's information; more only slows the descent


def chance_correlations(sources: np.ndarray, blocks: Blocks) -> np.ndarray:
    """Return what independent columns with these spectra could show, by Bartlett's formula."""
    spectra = power_spectra(sources.T)
    allowed = _STANDARD_ERRORS * np.sqrt(spectra @ spectra.T / (spectra.shape[1] * len(sources)))
    for block in blocks:
        allowed[np.ix_(block, block)] = np.inf
    return allowed


def correlation_penalty(sources: Array, allowed: Array) -> Array:
    """Sum the squared excess over the pairs. Any rows with the sources' covariance will do."""
    unit = sources / jnp.linalg.norm(sources, axis=0)
    excess = jnp.maximum(abs(unit.T @ unit) - allowed, 0)
    return _WEIGHT * jnp.sum(excess**2) / 2

"""The Fisher information about a leak of one source into another."""

import numpy as np

from estimators._core.blas import inner_products
from estimators._core.formulas import Array

from ..._data._batches import Batch
from ..._time._spectra import short_time_spectra


def fisher_information(scores: Array, sources: Batch) -> Array:
    """Return ``h[i, j]``, the variance per row of the sum of ``scores[:, i] * sources[:, j]``.

    Rows with a past are not independent, but cells of time and frequency nearly are.
    """
    if sources.timing is None:
        h = inner_products(scores**2, sources.rows**2) / len(scores)
    else:
        a, b = (
            abs(short_time_spectra(v[sources.timing.present])) ** 2 for v in (scores, sources.rows)
        )
        h = np.tensordot(a, b, axes=([0, 1], [0, 1])) / (a.shape[0] * a.shape[1])
    # For true densities ``h[i, j] * h[j, i]`` is at least 1, which a Gaussian pair reaches.
    h = h.astype(float).clip(np.finfo(np.float32).eps)
    return h / ((h * h.T) ** 0.5).clip(max=1)

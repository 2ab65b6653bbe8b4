"""The Fisher information about a leak of one source into another."""

import numpy as np

from ..._data._batches import Batch
from ..._time._spectra import short_time_spectra


def fisher_information(scores: np.ndarray, sources: Batch) -> np.ndarray:
    """Return ``h[i, j]``, the variance per row of the sum of ``scores[:, i] * sources[:, j]``.

    Rows with a past are not independent, but cells of time and frequency nearly are.
    """
    if sources.timing is None:
        h = (scores**2).T @ sources.rows**2 / len(scores)
    else:
        a, b = (
            abs(short_time_spectra(v[sources.timing.present])) ** 2 for v in (scores, sources.rows)
        )
        h = np.tensordot(a, b, axes=([0, 1], [0, 1])) / (a.shape[0] * a.shape[1])
    # For true densities ``h[i, j] * h[j, i]`` is at least 1, which a Gaussian pair reaches.
    h = np.maximum(h, np.finfo(np.float32).eps)
    return h / np.minimum(np.sqrt(h * h.T), 1)

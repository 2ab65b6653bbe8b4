"""Hyvärinen's FastICA, cut short: inside a subspace it may never settle, and need not."""

from functools import partial

import numpy as np

from estimators._core.blas import pieces
from estimators._core.threads import share_items
from estimators._core.whitening import inverse_root

from .._core._progress import advance

_MOST_STEPS = 60  # or one for each dimension, since a random start is then further from any source
_SETTLED = 1e-5  # one less the cosine of each component's last turn, which is then under 0.005
_PATIENCE, _LEAST_RISE = 8, 1.005  # so many steps must raise the non-Gaussianity by this factor
_DIMENSIONS_PER_STEP = 12  # of patience: in wide data, each source is first met by chance


def fixed_point(z: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Improve a rotation of the white rows `z`."""
    patience = max(_PATIENCE, len(rotation) // _DIMENSIONS_PER_STEP)
    cuts, cost = pieces(len(z), 2 * rotation.size)
    parts, heights = [np.ascontiguousarray(z[cut].T, np.float32) for cut in cuts], [0.0] * patience
    for _ in range(max(_MOST_STEPS, len(rotation))):
        advance("starting")
        sums = share_items(partial(_newton_sum, rotation.astype(np.float32)), parts, cost)
        newton = np.sum(sums, axis=0, dtype=float) / len(z)
        # Each row's part along itself is zero for a Gaussian component, by Stein's lemma.
        heights.append(float(np.sum(np.sum(newton * rotation, axis=1) ** 2)))
        # The ridge keeps a row where it is if the data give it no direction at all.
        newton += 1e-6 * rotation
        previous, rotation = rotation, inverse_root(newton @ newton.T) @ newton
        settled = np.abs(np.sum(previous * rotation, axis=1)).min() > 1 - _SETTLED
        if settled or max(heights[-patience:]) < _LEAST_RISE * max(heights[:-patience]):
            break
    left, _, right = np.linalg.svd(rotation)
    return left @ right


def _newton_sum(rotation: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Sum ``g(w z) z - g'(w z) w`` over some rows ``z``, for ``g = tanh`` and each row ``w``."""
    bent = rotation @ signals
    np.tanh(bent, out=bent)
    slopes = signals.shape[1] - np.einsum("ij,ij->i", bent, bent)
    return bent @ signals.T - slopes[:, None] * rotation

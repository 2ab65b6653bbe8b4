"""A rotation whose components each lie in one subspace: ICA, then pursuit where ICA is blind."""

import numpy as np

from ._pursuit import departures, noise_level, pursue
from ._sweep import sweep


def start(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the rotation for white rows `z`."""
    rotation = _fixed_point(z, rng)
    rotation = sweep(z @ rotation.T) @ rotation
    heights = departures(z @ rotation.T)
    rotation = rotation[np.argsort(-heights)]
    n_clear = int(np.sum(heights > noise_level(*z.shape)))
    if len(rotation) - n_clear > 1:
        rotation[n_clear:] = pursue(z @ rotation.T, n_clear, rng) @ rotation[n_clear:]
    return rotation


def _fixed_point(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hyvärinen's FastICA, cut short: inside a subspace it may never settle, and need not."""
    signals = np.array(z.T, np.float32, order="C")
    rotation = np.linalg.qr(rng.standard_normal((len(signals),) * 2))[0]
    for _ in range(60):
        bent = np.tanh(rotation.astype(np.float32) @ signals)
        slopes = 1 - np.einsum("ij,ij->i", bent, bent) / len(z)
        left, _, right = np.linalg.svd(bent @ signals.T / len(z) - slopes[:, None] * rotation)
        previous, rotation = rotation, left @ right
        if np.abs(np.sum(previous * rotation, axis=1)).min() > 1 - 1e-5:
            break
    return rotation

"""A rotation whose components each lie in one subspace: ICA, then pursuit where ICA is blind."""

import numpy as np

from .._structure._gaussian import gaussian_groups
from ._pursuit import departures, noise_level, pursue
from ._sweep import sweep


def start(z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the rotation for white rows `z`, and any peaks that a pursuit found after it."""
    rotation = _fixed_point(z, rng)
    rotation = sweep(z @ rotation.T) @ rotation
    y = z @ rotation.T
    clear = departures(y) > noise_level(*y.shape)
    clear[~clear] = ~gaussian_groups(y, np.argwhere(~clear).tolist(), margin=2)
    rotation = rotation[np.argsort(~clear, kind="stable")]
    turn, peaks = pursue(z @ rotation.T, int(clear.sum()), rng)
    return turn @ rotation, peaks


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

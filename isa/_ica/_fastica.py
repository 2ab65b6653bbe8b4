"""Hyvärinen's FastICA, cut short: inside a subspace it may never settle, and need not."""

import numpy as np

_MOST_STEPS = 60  # or two for each dimension, since a random start is then further from any source
_SETTLED = 1e-5  # one less the cosine of each component's last turn, which is then under 0.005


def fixed_point(z: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Improve a rotation of the white rows `z`."""
    signals = np.array(z.T, np.float32, order="C")
    for _ in range(max(_MOST_STEPS, 2 * len(rotation))):
        bent = np.tanh(rotation.astype(np.float32) @ signals)
        slopes = 1 - np.einsum("ij,ij->i", bent, bent) / len(z)
        left, _, right = np.linalg.svd(bent @ signals.T / len(z) - slopes[:, None] * rotation)
        previous, rotation = rotation, left @ right
        if np.abs(np.sum(previous * rotation, axis=1)).min() > 1 - _SETTLED:
            break
    return rotation

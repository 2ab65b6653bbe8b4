"""Frequency pursuit: a global search for sources whose projections mostly look Gaussian.

The characteristic function of independent blocks is a product, so its highest peaks above the
Gaussian one lie inside single blocks. Peaks are narrow, and so are found by climbing from many
random frequencies. Each gives one direction, which is projected out.
"""

import numpy as np
from scipy.linalg import null_space

_ROUND = 1024  # frequencies climbed together
_MOST_ROUNDS = 48
_LENGTHS = (1.0, 7.0)


def departures(y: np.ndarray) -> np.ndarray:
    """Return how far each column's characteristic function strays from the Gaussian one."""
    y = y.astype(np.float32)
    gaps = [
        np.hypot(np.cos(w * y).mean(axis=0) - np.exp(-w * w / 2), np.sin(w * y).mean(axis=0))
        for w in np.arange(0.75, _LENGTHS[1], 0.5).tolist()
    ]
    return np.max(gaps, axis=0)


def noise_level(n_rows: int, dim: int) -> float:
    """Return a height that the peaks of Gaussian data in `dim` dimensions stay below."""
    return float(np.sqrt((10 + 1.5 * dim) / n_rows))


def pursue(y: np.ndarray, n_known: int, rng: np.random.Generator) -> np.ndarray:
    """Return a rotation of the columns of `y` after the first `n_known` that exposes their blocks.

    A direction may show only together with one that is already known, so half of the frequencies
    start with a part among those.
    """
    z, dim = y.astype(np.float32), y.shape[1]
    known, rest = np.split(np.eye(dim), [n_known])
    leads = np.zeros((0, dim))
    while len(rest) > 1:
        enough = noise_level(len(z), len(rest) + 1)
        # The share of the starts that reach a peak halves with each dimension.
        n_rounds = min(2 ** max(len(rest) - 3, 0), _MOST_ROUNDS)
        size = min(_ROUND, 64 * 2 ** len(rest))
        for _ in range(n_rounds):
            starts = np.vstack([leads, _draw(known, rest, size, rng)])
            leads, heights = _race(z, starts, rest)
            if heights[0] > enough:
                break
        else:
            break
        direction = leads[0] @ rest.T
        known = np.vstack([known, direction @ rest / np.linalg.norm(direction)])
        rest = null_space(direction[None]).T @ rest
    return np.vstack([known[n_known:], rest])[:, n_known:]


def _draw(known: np.ndarray, rest: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    inside = rng.standard_normal((size, len(rest)))
    inside *= rng.uniform(*_LENGTHS, (size, 1)) / np.linalg.norm(inside, axis=1, keepdims=True)
    outside = np.zeros((size, len(known)))
    if len(known):
        linked = np.arange(size // 2)
        inside[linked] *= 0.5
        for _ in range(2):  # mostly the latest directions, whose block may be incomplete
            chosen = -rng.geometric(0.5, len(linked)) % len(known)
            outside[linked, chosen] = rng.normal(0, 3, len(linked))
    return inside @ rest + outside @ known


def _race(z: np.ndarray, starts: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Climb, dropping the lower frequencies on the way. Return the last ones, best first."""
    inside = starts @ rest.T
    outside = starts - inside @ rest
    free = (z @ rest.T).astype(np.float32)
    fixed = outside.astype(np.float32) @ z.T
    level = np.cos(fixed).mean(axis=1) + 1j * np.sin(fixed).mean(axis=1)
    for keep in (1, 1, 0.4, 1, 0.4, 1, 0.5, 1, 1, 1):
        phases = inside.astype(np.float32) @ free.T + fixed
        cos, sin = np.cos(phases), np.sin(phases)
        gaussian = level * np.exp(-np.sum(inside**2, axis=1) / 2)
        gap = cos.mean(axis=1) + 1j * sin.mean(axis=1) - gaussian
        slope = (1j * (cos @ free) - sin @ free) / len(z) + gaussian[:, None] * inside
        # Peaks have unit width, so the gradient of the log height is Newton's step.
        step = (slope * gap.conj()[:, None]).real / (np.abs(gap)[:, None] ** 2 + 1e-12)
        inside = inside + step / np.maximum(1, np.linalg.norm(step, axis=1, keepdims=True))
        heights = np.abs(gap)
        if keep < 1:
            best = np.argsort(-heights)[: int(keep * len(heights))]
            inside, outside, fixed, level = inside[best], outside[best], fixed[best], level[best]
    best = np.argsort(-heights)[:32]
    return inside[best] @ rest + outside[best], heights[best]

"""Frequency pursuit: a global search for sources whose projections mostly look Gaussian.

The characteristic function of independent blocks is a product, so its highest peaks above the
Gaussian one lie inside single blocks. Peaks are narrow, and so are found by climbing from many
random frequencies. Each gives one direction, which is projected out.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy.linalg import null_space

_ROUND = 1024  # frequencies climbed together
_MOST_ROUNDS = 48  # enough for 10 Gaussian-looking dimensions
_ONCE_FOUND = 8  # times the rounds, as data with one hidden source are likely to hold more
REACH = 12  # dimensions, beyond which even those are unlikely to find anything
_LENGTHS = (1.0, 9.0)  # of a frequency: detail down to about a tenth of a standard deviation
_PEAK_WIDTH = 1.5  # a peak's coordinate that is nearer to 0 than this is no part of it
_LARGEST_SET = 6  # every one of its subsets is tried
_HIGHER = 1.1  # a search goes on around a peak while that finds one this much higher
_SURVIVORS = (1, 1, 0.4, 1, 0.4, 1, 0.5, 1, 1, 1)  # the share kept after each step of a climb
_N_LEADS = 32  # of the highest frequencies, which join the next round


def departure(column: np.ndarray) -> float:
    """Return how far a column's characteristic function strays from the Gaussian one."""
    frequencies = np.arange(0.75, _LENGTHS[1], 0.5, dtype=np.float32)
    phases = np.outer(frequencies, column.astype(np.float32))
    real = np.cos(phases).mean(axis=1) - np.exp(-(frequencies**2) / 2)
    return float(np.hypot(real, np.sin(phases).mean(axis=1)).max())


def noise_level(n_rows: int, dim: int) -> float:
    """Return a height that components of Gaussian data in `dim` dimensions stay below."""
    return float(np.sqrt((10 + 1.5 * dim) / n_rows))


def _false_peak_level(n_rows: int, dim: int) -> float:
    """A climb fits `dim` numbers to the noise, and so gets higher than any one component does.

    On simulated Gaussian data, ``n_rows * height ** 2`` is ``6 + 2 * dim``, give or take 3.
    """
    return float(np.sqrt((15 + 2 * dim) / n_rows))


def pursue(y: np.ndarray, n_known: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Turn the columns of `y` after the first `n_known` so that each lies in one block.

    Returns the rotation of all the columns, and the peaks found, in the turned coordinates.
    """
    z, dim = y.astype(np.float32), y.shape[1]
    known, rest = np.split(np.eye(dim), [n_known])
    peaks = [np.zeros((0, dim))]
    while len(rest) > (0 if len(peaks) > 1 else 1) and len(
        found := _search(z, known, rest, peaks[-1], rng)
    ):
        peaks.append(found)
        direction = found[0] @ rest.T
        known = np.vstack([known, direction @ rest / np.linalg.norm(direction)])
        rest = null_space(direction[None]).T @ rest
    rotation = np.vstack([known, rest])
    return rotation, np.vstack(peaks) @ rotation.T


def linked_sets(y: np.ndarray, peaks: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Return the sets of columns whose peak is no product of peaks of their parts."""
    sets, tried = [], set()
    for peak in peaks:
        members = np.flatnonzero(np.abs(peak) > _PEAK_WIDTH)
        if not 1 < len(members) <= _LARGEST_SET or (key := tuple(members)) in tried:
            continue
        tried.add(key)
        # Entry i and the last but i are complementary subsets; the last entry is the whole set.
        subsets = np.array(list(product((0, 1), repeat=len(members))))
        means = np.exp(1j * (subsets * peak[members]) @ y[:, members].T).mean(axis=1)
        gaps = np.abs(means[-1] - means * means[::-1])[1:-1]
        if gaps.min() > max(noise_level(*y[:, members].shape), abs(means[-1]) / 2):
            sets.append(members)
    return sets


def _search(
    z: np.ndarray, known: np.ndarray, rest: np.ndarray, leads: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return frequencies, best first, that show structure along `rest`; or none."""
    enough = _false_peak_level(len(z), len(rest))
    size = min(_ROUND, 64 * 2 ** len(rest))
    # The share of the starts that reach a peak halves with each dimension. The effort first doubles
    # to make up for that, and then falls with the chance of success.
    effort = 2 ** (len(rest) - 3) * (_ONCE_FOUND if len(leads) else 1)
    n_rounds = min(effort, _MOST_ROUNDS, _MOST_ROUNDS * 2 ** (REACH - len(rest)))
    for _ in range(int(max(n_rounds, 1))):
        leads, heights = _race(z, np.vstack([leads, _draw(known, rest, size, rng)]), rest)
        if heights[0] > enough:
            break
    # The first peak to be found may be a weak local maximum, whose direction is less exact.
    before = enough / _HIGHER
    while heights[0] > _HIGHER * before:
        before = heights[0]
        nearby = rng.normal(rng.choice(leads[heights > enough], size // 4), 5 / len(z.T) ** 0.5)
        leads, heights = _race(z, np.vstack([leads, nearby]), rest)
    return leads[heights > enough]


def _draw(known: np.ndarray, rest: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw frequencies. A direction may show only with a known one, so half have a part there."""
    inside = rng.standard_normal((size, len(rest)))
    inside *= rng.uniform(*_LENGTHS, (size, 1)) / np.linalg.norm(inside, axis=1, keepdims=True)
    outside = np.zeros((size, len(known)))
    if len(known):
        linked = np.arange(size // 2)
        inside[linked] *= 0.5
        for _ in range(2):  # mostly the latest directions, whose block may be incomplete
            chosen = -rng.geometric(0.5, len(linked)) % len(known)
            outside[linked, chosen] = rng.normal(0, 4, len(linked))
    return inside @ rest + outside @ known


def _race(z: np.ndarray, starts: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Climb, dropping the lower frequencies on the way. Return the last ones, best first."""
    inside = starts @ rest.T
    outside = starts - inside @ rest
    free = (z @ rest.T).astype(np.float32)
    fixed = outside.astype(np.float32) @ z.T
    level = np.cos(fixed).mean(axis=1) + 1j * np.sin(fixed).mean(axis=1)
    for keep in _SURVIVORS:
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
    best = np.argsort(-heights)[:_N_LEADS]
    return inside[best] @ rest + outside[best], heights[best]

"""Jacobi sweeps: turn each pair of components to the angle of least summed entropy."""

from functools import partial

import numpy as np

from estimators._core.blas import inner_products
from estimators._core.whitening import unit_variance
from estimators._kernels.compile import kernel

_N_ANGLES = 12  # in a quarter turn
_BIN = 0.08  # standard deviations
_N_BINS = 256  # which reach 10 on either side
_BLUR = np.exp(-0.5 * (np.arange(-7, 8) / 2.5) ** 2)  # a Gaussian kernel, 0.2 wide
_BLUR /= _BLUR.sum()
_LEAST_GAIN = 4.0  # in log-likelihood, so that noise turns nothing
_MOST_SWEEPS = 6
_MOST_PAIRS, _PAIRS_PER_COMPONENT = 500, 2  # whichever is more: all the pairs of 32 components


def sweep(y: np.ndarray) -> np.ndarray:
    """Return a rotation of the columns of `y` that escapes FastICA's local optima."""
    signals, rotation = np.array(y.T, np.float32, order="C"), np.eye(y.shape[1])
    moved, suspect = np.ones(len(signals), bool), _most_dependent(signals)
    for _ in range(_MOST_SWEEPS):
        stale, moved = moved, np.zeros_like(moved)
        for i, j in zip(*np.nonzero(np.triu(suspect & (stale[:, None] | stale), 1)), strict=True):
            sums = _entropies(signals[i], signals[j], _BLUR).reshape(2, -1).sum(axis=0)
            best = int(np.argmin(sums))
            if sums[0] - sums[best] <= _LEAST_GAIN:
                continue
            before, least, after = np.roll(sums, 1 - best)[:3]
            vertex = (before - after) / (2 * (before + after - 2 * least) + 1e-12)
            angle = ((best + vertex) / _N_ANGLES + 0.5) % 1 * np.pi / 2 - np.pi / 4
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            signals[[i, j]], rotation[[i, j]] = turn @ signals[[i, j]], turn @ rotation[[i, j]]
            moved[[i, j]] = True
    return rotation


def _most_dependent(signals: np.ndarray) -> np.ndarray:
    """Mark the pairs to try. No turn improves an independent pair, and a false optimum is plain."""
    d = len(signals)
    if d * (d - 1) / 2 <= (n_pairs := max(_MOST_PAIRS, _PAIRS_PER_COMPONENT * d)):
        return np.ones((d, d), bool)
    even, odd = (unit_variance(f(signals.T)) for f in (np.cos, lambda y: np.sin(2 * y)))
    mixed = inner_products(even, odd) ** 2
    links = inner_products(even, even) ** 2 + inner_products(odd, odd) ** 2 + mixed + mixed.T
    return links >= np.sort(links[np.triu_indices(d, 1)])[-n_pairs]


@partial(kernel, fastmath=True)
def _entropies(a: np.ndarray, b: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Entropy times the rows, of a blurred histogram at each angle in half a turn."""
    entropies = np.zeros(2 * _N_ANGLES)
    places = np.empty(len(a), np.float32)
    reach = len(blur) // 2
    counts = np.empty(_N_BINS + 4 * reach)
    for turn in range(2 * _N_ANGLES):
        angle = turn * np.pi / (2 * _N_ANGLES)
        cos, sin = np.float32(np.cos(angle) / _BIN), np.float32(np.sin(angle) / _BIN)
        for i in range(len(a)):
            places[i] = min(max(cos * a[i] + sin * b[i] + _N_BINS / 2, 0), _N_BINS - 2)
        for cell in range(len(counts)):
            counts[cell] = 0
        for i in range(len(a)):
            below = np.uint32(places[i])
            counts[below + 2 * reach] += 1 + below - places[i]
            counts[below + 2 * reach + 1] += places[i] - below
        for cell in range(_N_BINS + 2 * reach):
            count = 0.0
            for tap in range(len(blur)):
                count += blur[tap] * counts[cell + tap]
            if count > 0:
                entropies[turn] -= count * np.log(count)
    return entropies

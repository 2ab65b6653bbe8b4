"""Calibrated evidence that two groups of components depend on each other.

Each group is described by a few smooth, bounded, uncorrelated functions. Between independent groups
their correlations are normal with a known variance, so their squares sum to a chi-square variable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.fft import next_fast_len, rfft

_FAINT = 1e-5


@dataclass(frozen=True, eq=False)
class Profile:
    """The functions of one group, smoothest first, at each row."""

    values: np.ndarray  # (n_functions, n)
    squares: np.ndarray
    variances: np.ndarray
    spectra: np.ndarray  # their power at each frequency in time, of mean 1
    levels: tuple[int, ...]  # how many to test together: fewer see weak, smooth dependence best


def profile(points: np.ndarray, linear: bool) -> Profile:
    """Describe a group by the principal components of waves across it.

    Without `linear`, the functions are uncorrelated with the coordinates, which makes them blind,
    to first order, to the small leaks that a rough separation leaves.
    """
    n, d = points.shape
    waves = _waves(d)
    centred = rescaled(points - points.mean(axis=0)).T.astype(np.float32)
    phases = waves @ centred
    damping = np.tile(np.exp(-np.linalg.norm(waves, axis=1, keepdims=True) / 2), (2, 1))
    raw = damping * np.vstack([np.cos(phases), np.sin(phases)])
    raw -= raw.mean(axis=1, keepdims=True)
    if not linear:
        raw -= (raw @ centred.T) @ np.linalg.pinv(centred @ centred.T) @ centred
    variances, axes = np.linalg.eigh((raw @ raw.T).astype(float) / n)
    # Fainter functions would magnify the dust between the levels of a discrete source.
    size = max(min(12 * d, 48, n // 20, int(np.sum(variances > _FAINT))), 1)
    variances, axes = variances[::-1][:size], axes[:, ::-1][:, :size]
    values = (axes / np.sqrt(np.maximum(variances, _FAINT))).T.astype(np.float32) @ raw
    power = np.abs(rfft(values, next_fast_len(n, real=True))) ** 2
    spectra = power / (power.mean(axis=1, keepdims=True) + 1e-20)
    squares = values**2
    return Profile(
        values,
        squares,
        squares.mean(axis=1),
        spectra,
        (d * (d + 3) // 2 + d * linear, 5 * d + 1, size),
    )


def rescaled(y: np.ndarray) -> np.ndarray:
    """Stretch the columns whose unit variance comes from a few outliers, to show their bulk."""
    return y / np.clip(np.quantile(np.abs(y - np.median(y, axis=0)), 0.95, axis=0), 0.01, 1)


@cache
def _waves(dim: int) -> np.ndarray:
    count = 10 if dim == 1 else min(16 * dim, 64)
    directions = np.random.default_rng(dim).standard_normal((count, dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return (np.linspace(0.6, 6 if dim == 1 else 4.5, count)[:, None] * directions).astype(
        np.float32
    )


def compare(one: Profile, others: Sequence[Profile]) -> tuple[np.ndarray, np.ndarray]:
    """Return the dependence on each other group in nats, and its significance in standard errors.

    The dependence is ``log(1 + chi2) / 2`` for the chi-square divergence that the functions show
    beyond chance. For a Gaussian pair that would be the mutual information.
    """
    n = one.values.shape[1]
    strengths, scores = np.zeros((2, len(others)))
    for i, other in enumerate(others):
        products = (one.values @ other.values.T / n) ** 2
        # Bartlett's formula: functions that vary slowly in time agree more often by chance.
        chance = np.maximum(one.spectra @ other.spectra.T / one.spectra.shape[1], 1) / n
        # Two rare functions can peak at one row by chance, far more often than a normal law says.
        variances = np.outer(one.variances, other.variances)
        chance *= np.maximum(one.squares @ other.squares.T / n, variances)
        ratios = products / (chance + 1e-30)
        scores[i] = max(
            _normal(ratios[:a, :b]) for a, b in zip(one.levels, other.levels, strict=True)
        )
        strengths[i] = np.log1p(max(np.sum(products - chance), -0.5)) / 2
    return strengths, scores


def _normal(ratios: np.ndarray) -> float:
    """Wilson and Hilferty's normal score of a chi-square sum."""
    variance = 2 / (9 * ratios.size)
    return float((np.cbrt(ratios.mean()) - 1 + variance) / np.sqrt(variance))


def compare_all(profiles: Sequence[Profile]) -> tuple[np.ndarray, np.ndarray]:
    """Return `compare` for every pair, as symmetric matrices with a zero diagonal."""
    tables = np.zeros((2, len(profiles), len(profiles)))
    for i, one in enumerate(profiles):
        tables[:, i, :i] = tables[:, :i, i] = compare(one, profiles[:i])
    return tables[0], tables[1]


def critical_score(n_groups: int, odds: float = 500) -> float:
    """Return a score that, at these odds or better, no pair of independent groups reaches."""
    return float(np.sqrt(2 * np.log(max(n_groups, 2) ** 2 * odds)))

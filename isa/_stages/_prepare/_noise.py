"""Find the sources that stand above the sensors' noise, by maximum-likelihood factor analysis."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

_ABOVE_NOISE = 2  # a direction's variance over its noise: more signal than noise
_LEAST_NOISE = 1e-12  # as a share of a channel's variance
_FEWEST_CONSTRAINTS = 3  # with fewer, a mixture with no noise at all often fits by accident
_PATIENCE = 2  # further factors that are tried after the best so far


class Fit(NamedTuple):
    criterion: float  # Bayesian information criterion, less that of an arbitrary covariance
    n_factors: int
    noise: np.ndarray  # each standardised channel's variance


def signal_axes(
    singular_values: np.ndarray, axes: np.ndarray, scale: np.ndarray, n: int
) -> np.ndarray:
    """Return orthonormal rows that pick the sources' span out of the white principal components.

    `singular_values` and `axes` are those of the `n` standardised rows, and `scale` undoes the
    standardising. Estimates in this span weight each channel by its noise, and are the best linear
    ones. If no model of a few sources and noise fits, every direction is kept.
    """
    if len(singular_values) < 3:
        return np.eye(len(singular_values))
    model: _Tall
    if len(singular_values) >= n - 1:
        model = _Wide(singular_values, axes, n)
    else:
        # Re-referencing projects the noise too onto the data's span, in the channels' own units.
        span = np.linalg.qr((axes * scale).T)[0]
        model = _Tall(singular_values, (axes / scale) @ span @ span.T * scale, n)
    best = min(
        [*model.fits(), *model.even_fits(scale)], key=lambda fit: fit.criterion, default=None
    )
    if best is None or best.criterion >= model.saturated:
        return np.eye(len(singular_values))
    ratios, directions = model.ratios(best.noise)
    count = int(np.sum(ratios[: best.n_factors] > _ABOVE_NOISE))
    return directions[:count] if count else np.eye(len(singular_values))


@dataclass(frozen=True, eq=False)
class _Tall:
    """More rows than channels. `axes` takes each channel's noise to the principal components."""

    singular_values: np.ndarray
    axes: np.ndarray
    n: int
    saturated = 0.0  # the criterion of an arbitrary covariance

    def ratios(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ratios of variance to noise, largest first, and their white directions."""
        directions, sizes, _ = np.linalg.svd(self._whitening * np.sqrt(noise), full_matrices=False)
        return sizes[::-1] ** -2, directions.T[::-1]

    def misfit(self, log_noise: np.ndarray, n_factors: int) -> tuple[float, np.ndarray]:
        """Return twice the negative log-likelihood of a row, and its gradient."""
        noise = np.exp(log_noise)
        ratios, directions = self.ratios(noise)
        rest = (np.arange(len(ratios)) >= n_factors) | (ratios < 1)
        ratios, loadings = ratios[rest], directions[rest] @ self._whitening
        return np.sum(ratios - np.log(ratios) - 1), noise * ((ratios - ratios**2) @ loadings**2)

    def constraints(self, n_factors: int, n_levels: int) -> int:
        """Count the numbers in a covariance that the model leaves no freedom to fit."""
        rest = len(self.singular_values) - n_factors
        return rest * (rest + 1) // 2 - n_levels

    def fits(self) -> Iterator[Fit]:
        """Fit ever more factors, with a level of noise for each channel."""
        n_channels, criteria = self.axes.shape[1], []
        for n_factors in range(len(self.singular_values) - 1):
            if self.constraints(n_factors, n_channels) < _FEWEST_CONSTRAINTS:
                return
            bounds = [(np.log(_LEAST_NOISE), 1)] * n_channels
            start = np.log(self._first_noise(n_factors).clip(_LEAST_NOISE, 1))
            found = minimize(self.misfit, start, n_factors, "L-BFGS-B", jac=True, bounds=bounds)
            criteria.append(self._criterion(found.fun, n_factors, n_channels))
            yield Fit(criteria[-1], n_factors, np.exp(found.x))
            if min(criteria) < self.saturated and n_factors - np.argmin(criteria) >= _PATIENCE:
                return

    def even_fits(self, scale: np.ndarray) -> Iterator[Fit]:
        """Fit one level of noise in the channels' own units, which two spare channels can show."""
        even = (scale.min() / scale) ** 2
        ratios = self.ratios(even)[0]
        for n_factors in range(len(ratios) - 1):
            level = ratios[n_factors:].mean()
            misfit = -np.sum(np.log(ratios[n_factors:] / level))
            yield Fit(self._criterion(misfit, n_factors, 1), n_factors, level * even)

    @property
    def _whitening(self) -> np.ndarray:
        return self.axes / self.singular_values[:, None]

    def _first_noise(self, n_factors: int) -> np.ndarray:
        """What the other channels cannot predict of each."""
        return np.sum(self.axes**2, axis=0) ** 2 / np.sum(self._whitening**2, axis=0)

    def _criterion(self, misfit: float, n_factors: int, n_levels: int) -> float:
        return self.n * misfit - self.constraints(n_factors, n_levels) * np.log(self.n)


class _Wide(_Tall):
    """Fewer rows than channels: the directions that the data lack are merely unseen."""

    saturated = np.inf

    def ratios(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = self._scaled(noise)
        ratios, directions = np.linalg.eigh(scaled @ scaled.T)
        return ratios[::-1], directions.T[::-1]

    def misfit(self, log_noise: np.ndarray, n_factors: int) -> tuple[float, np.ndarray]:
        scaled = self._scaled(np.exp(log_noise))
        ratios, directions = (v[:n_factors] for v in self.ratios(np.exp(log_noise)))
        ratios = np.maximum(ratios, 1)
        value = np.sum(log_noise) + np.sum(scaled**2) + np.sum(np.log(ratios) - ratios + 1)
        explained = (1 - 1 / ratios) @ (directions @ scaled) ** 2
        return value, 1 - np.sum(scaled**2, axis=0) + explained

    def constraints(self, n_factors: int, n_levels: int) -> int:
        rest = self.axes.shape[1] - n_factors
        return rest * (rest + 1) // 2 - n_levels if 2 * n_factors < self.n else 0

    def even_fits(self, scale: np.ndarray) -> Iterator[Fit]:
        return iter(())

    def _first_noise(self, n_factors: int) -> np.ndarray:
        """What the leading principal components leave of each channel."""
        return self.singular_values[n_factors:] ** 2 @ self.axes[n_factors:] ** 2

    def _scaled(self, noise: np.ndarray) -> np.ndarray:
        return self.singular_values[:, None] * self.axes / np.sqrt(noise)

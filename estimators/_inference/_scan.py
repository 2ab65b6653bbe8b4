"""The default test statistic: the dependence at the scale where it stands out most.

No one neighbourhood size is sensitive to everything, so the information is counted at several.
At the coarsest scale counting is wasteful: a weak, smooth dependence is half the sum of squared
correlations between low powers of the variables, in every order alpha, so those are used.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import orth

from .._core.whitening import unit_variance
from .._dependence import shared_memory
from ._residuals import Pair, Residuals
from ._windows import count_in_windows, find_window, quantise, window_information

# The shares of the rows that a neighbourhood holds in x, in y and in the condition. The narrow
# ones see a noisy function that changes quickly, and the local ones a link that changes with z.
_PLAIN_SHARES = [(0.25, 0.25, 1), (0.08, 0.08, 1), (0.02, 0.3, 1), (0.3, 0.02, 1)]
_LOCAL_SHARES = [(0.5, 0.5, 0.3), (0.25, 0.25, 0.1)]
# Smooth dependence is the commonest kind, so the linear scale, the quadratic one and that of a
# changing slope start this many deviations ahead. The first then has about 4/5 of the level.
_HEAD_STARTS = np.array([1.5, 0.6, 0.4])
# For each share that is explained by chance: the linear scale's further start, as slow series
# inflate the others most, and the rise in its critical t, which holds the level on them.
_SLOW_HEAD_START, _SLOW_ERROR = 15, 4.5
_SLOPE_REACH = 1.5  # standard deviations of the condition; farther rows would only add noise


class Scan:
    """Score reorderings of `x`, in standard deviations of the reorderings in `pilot`.

    The pilot is drawn apart from the reorderings that are compared, so the score is one fixed
    function of them, and taking its maximum over scales costs nothing in level.
    """

    def __init__(
        self,
        pair: Pair,
        z: np.ndarray,
        *,
        order: float,
        pilot: Iterable[np.ndarray],
        serial: bool,
        on_device: bool,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        x, y, shared_error = pair
        rows = rng.permutation(len(z))
        shares = _PLAIN_SHARES + (_LOCAL_SHARES if z.shape[1] else [])
        # Jitter gives rows that tie in y different neighbours.
        untied = y.position + 1e-9 * rng.random(y.position.shape)
        self._position = quantise(x.position)
        self._windows = [find_window(self._position, untied, z, s, rows, n_jobs) for s in shares]
        self._order = order
        self._count: Callable[..., Any] = count_in_windows
        if on_device:
            from ._windows_device import count_in_windows as count_on_device

            self._count = count_on_device
        # A slow series resembles a slow condition by chance, and the data have lost that part. So
        # it is put back, and each reordering loses its own.
        self._condition = orth(z - z.mean(axis=0)) if serial and z.size else z[:, :0]
        whole = x.linear + self._condition @ (self._condition.T @ x.trend)
        self._features = np.hstack([whole, x.quadratic])
        self._partners, self._kinds = _partners(x, y, z)
        null = np.vstack([self._scales(orders) for orders in pilot])
        self._centre, self._deviation = null.mean(axis=0), np.maximum(null.std(axis=0), 1e-6)
        # The share of y that a slow condition explains by chance, which no surrogate repeats
        chance = shared_memory(y.linear + y.trend, z) / len(z) if self._condition.size else 0
        head_starts = _HEAD_STARTS + np.array([min(_SLOW_HEAD_START * chance, 1), 0, 0])
        self._centre[:3] -= head_starts * self._deviation[:3]
        # The score that the regressions' errors could give the data, as a linear dependence.
        error = shared_error * len(z) ** 0.5 + _SLOW_ERROR * chance
        self.allowance = float(error / self._deviation[0])

    def __call__(self, orders: np.ndarray) -> np.ndarray:
        return np.max((self._scales(orders) - self._centre) / self._deviation, axis=1)

    def _scales(self, orders: np.ndarray) -> np.ndarray:
        counted = [
            window_information(np.asarray(joint), np.asarray(given), self._order)
            for joint, given in self._count(self._position, orders, self._windows)
        ]
        return np.column_stack([self._moments(orders), *counted])

    def _moments(self, orders: np.ndarray) -> np.ndarray:
        """Root sums of squared t statistics, which a variance shared through z cannot inflate."""
        totals, squared_partners = np.zeros((len(orders), 3)), self._partners**2
        for feature, kinds in zip(self._features.T, self._kinds, strict=True):
            shuffled = feature[orders]
            if self._condition.size:
                shuffled -= shuffled @ self._condition @ self._condition.T
            variances = shuffled**2 @ squared_partners
            totals += ((shuffled @ self._partners) ** 2 / (variances + 1e-12)) @ kinds
        return np.sqrt(totals)


def _partners(x: Residuals, y: Residuals, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features of y, and which pairs with those of x count towards each of three scales.

    The scales are a linear dependence, a quadratic one, and a slope that changes with z.
    """
    bounded = unit_variance(z).clip(-_SLOPE_REACH, _SLOPE_REACH)
    slopes = (y.linear[:, :, None] * bounded[:, None]).reshape(len(z), -1)
    widths = [part.shape[1] for part in (y.linear, y.quadratic, slopes)]
    with_linear, with_quadratic = np.repeat([0, 1, 2], widths), np.repeat([1, 1, -1], widths)
    kinds = np.repeat([with_linear, with_quadratic], [x.linear.shape[1], x.quadratic.shape[1]], 0)
    return np.hstack([y.linear, y.quadratic, slopes]), 1.0 * (kinds[..., None] == np.arange(3))

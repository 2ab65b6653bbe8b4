"""A Gaussian scale mixture for wide blocks, whose cost grows only linearly with their width."""

import math

from .._core.formulas import Array
from .._kernels.mixture import LEAST_VARIANCE

WIDEST = 32  # columns for full covariances; with more, the rows support next to no components
_N_SCALES, _EM_STEPS = 12, 10


def fit_scales(y: Array) -> tuple[Array, Array]:
    """Return each component's log weight and variance, and the cross-entropy on new rows."""
    xp, (n, d) = y.__array_namespace__(), y.shape
    powers = xp.mean(y**2, axis=1)
    # The levels crowd towards both ends, where the rows are few and their scales far apart.
    levels = (1 - xp.cos(xp.pi * (xp.arange(_N_SCALES) + 0.5) / _N_SCALES)) / 2
    variances = xp.quantile(powers, levels) + LEAST_VARIANCE
    table = xp.stack([xp.zeros_like(variances), variances])
    for _ in range(_EM_STEPS):
        shares = _posterior(powers, d, table)[1] + 1e-9
        sizes = shares.sum(axis=0)
        table = xp.stack([xp.log(sizes / n), powers @ shares / sizes + LEAST_VARIANCE])
    n_parameters = (d + 1) * (d + 2) // 2 + 2 * (_N_SCALES - 1)
    return table, n_parameters / n - xp.mean(_posterior(powers, d, table)[0])


def density_and_slopes(y: Array, table: Array) -> tuple[Array, Array]:
    """Return minus the log density at each row, and its gradient there."""
    log_density, shares = _posterior((y**2).mean(axis=1), y.shape[1], table)
    return -log_density, y * (shares @ (1 / table[1]))[:, None]


def _posterior(powers: Array, dim: int, table: Array) -> tuple[Array, Array]:
    xp, (log_weights, variances) = powers.__array_namespace__(), table
    logs = log_weights - dim / 2 * (xp.log(2 * math.pi * variances) + powers[:, None] / variances)
    top = logs.max(axis=1)
    shares = xp.exp(logs - top[:, None])
    totals = shares.sum(axis=1)
    return top + xp.log(totals), shares / totals[:, None]

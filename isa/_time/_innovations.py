"""What a block's own past cannot predict, in units of its local loudness.

On the host the gradient is written out, and the filters are compiled by Numba. JAX would take
seconds to compile them for each length of recording, and then run them several times more slowly.
"""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from estimators._core.formulas import Array
from estimators._core.kernels import kernel
from estimators._core.lanes import WIDTH, load_at, multiply_add, spread, store_at

from .._data._batches import Batch
from . import _traced

_FACTORS = 16  # whose product cannot overflow, since a local variance is within 1e-19 and 1e19


class Predictor(NamedTuple):
    """A vector autoregression, and a local scale for its residuals."""

    filters: np.ndarray  # (order + 1, d, d): the residual is ``sum(y[t - lag] @ filters[lag])``
    weights: np.ndarray  # as in `Windows`


class Innovations(NamedTuple):
    """A block's standardised residuals at its present rows."""

    values: Array
    log_volume: float  # what to add to their entropy, to get the block's entropy given its past
    scale: np.ndarray  # by which the residuals were divided


def innovations(predictor: Predictor | None, block: Batch) -> Innovations:
    """Without a predictor, the innovations are the rows themselves."""
    if predictor is None or block.timing is None:
        return Innovations(block.present, 0.0, np.ones(1))
    log_det = np.linalg.slogdet(predictor.filters[0])[1]
    if not isinstance(block.rows, np.ndarray):
        values, log_scale = _traced.standardise(*_on_device(predictor, block))
        return Innovations(values, float(log_scale) - log_det, np.ones(1))
    errors = residuals(predictor.filters, block)
    variance = block.timing.windows.variance(predictor.weights, _mean_squares(errors.T))
    log_volume = errors.shape[1] * _mean_log(variance) / 2 - log_det
    _standardise(errors.T, variance)
    return Innovations(errors, log_volume, scale=variance)


def pull_back(
    block: Batch, predictor: Predictor | None, found: Innovations, slopes: Array
) -> Array:
    """Turn the gradient of the innovations' entropy into that of the rate, at every row."""
    timing, rows = block.timing, block.rows
    assert timing is not None
    if not isinstance(rows, np.ndarray):
        if predictor is None:
            return jnp.zeros_like(rows).at[timing.on_device.lagged[0]].set(slopes)
        return _traced.pull_back(*_on_device(predictor, block), slopes)
    columns, filters = np.array(slopes.T, order="C"), np.eye(slopes.shape[1])[None]
    if predictor is not None:
        in_variance = _slope_in_variance(columns, found.values.T, found.scale)
        in_power = timing.windows.pull_back(predictor.weights, in_variance)
        _slope_in_residuals(columns, found.values.T, found.scale, in_power)
        filters = predictor.filters
    return _filter_transposed(columns, filters[::-1].mT.copy(), timing.present, timing.n_rows).T


def residuals(filters: np.ndarray, block: Batch) -> np.ndarray:
    """Apply the filters at each of the block's present rows."""
    assert block.timing is not None
    return _filter(np.array(block.rows.T, order="C"), filters, block.timing.present).T


def _on_device(predictor: Predictor, block: Batch) -> tuple[Any, ...]:
    assert block.timing is not None
    timing = block.timing.on_device
    return block.rows, timing.padded(predictor.filters), predictor.weights, timing


_filter_kernel = partial(kernel, fastmath={"contract", "nnan", "nsz"})


@_filter_kernel
def _mean_squares(columns: np.ndarray) -> np.ndarray:
    power = np.zeros(columns.shape[1])
    for column in columns:
        for t in range(len(column)):
            power[t] += column[t] ** 2 * (1 / len(columns))
    return power


@_filter_kernel
def _mean_log(values: np.ndarray) -> float:
    """Take the logarithms of short products, which is several times faster."""
    total = 0.0
    for start in range(0, len(values), _FACTORS):
        total += np.log(values[start : start + _FACTORS].prod())
    return total / len(values)


@_filter_kernel
def _standardise(columns: np.ndarray, variance: np.ndarray) -> None:
    """Turn the variance into a scale, and divide the columns by it, in place."""
    for t in range(len(variance)):
        variance[t] = np.sqrt(variance[t])
    for column in columns:
        for t in range(len(column)):
            column[t] /= variance[t]


@_filter_kernel
def _slope_in_variance(slopes: np.ndarray, values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return twice the rate's gradient in the local variance."""
    d, n = slopes.shape
    result = np.full(n, d / n)
    for i in range(d):
        for t in range(n):
            result[t] -= slopes[i, t] * values[i, t]
    for t in range(n):
        result[t] /= scale[t] ** 2
    return result


@_filter_kernel
def _slope_in_residuals(
    slopes: np.ndarray, values: np.ndarray, scale: np.ndarray, in_power: np.ndarray
) -> None:
    """Add the direct path and the one through the power, in place."""
    d, n = slopes.shape
    for i in range(d):
        for t in range(n):
            slopes[i, t] = slopes[i, t] / scale[t] + values[i, t] * in_power[t] * scale[t] * (1 / d)


@_filter_kernel
def _filter(columns: np.ndarray, filters: np.ndarray, present: np.ndarray) -> np.ndarray:
    (d, n_rows), n = columns.shape, len(present)
    result = np.empty((d, n))
    for start in range(0, n, WIDTH):
        row, stop = present[start], min(start + WIDTH, n)
        unbroken = stop - start == WIDTH and present[stop - 1] - row == WIDTH - 1
        for j in range(d):
            if unbroken:
                lanes = spread(0.0)
                for i in range(d):
                    for lag in range(len(filters)):
                        past = load_at(columns, i * n_rows + row - lag)
                        lanes = multiply_add(spread(filters[lag, i, j]), past, lanes)
                store_at(result, j * n + start, lanes)
                continue
            for t in range(start, stop):
                result[j, t] = 0.0
                for lag, i in np.ndindex(len(filters), d):
                    result[j, t] += filters[lag, i, j] * columns[i, present[t] - lag]
    return result


@_filter_kernel
def _filter_transposed(
    columns: np.ndarray, reversed_filters: np.ndarray, present: np.ndarray, n_rows: int
) -> np.ndarray:
    """Set the columns among zeros at their rows, and filter them backwards in time."""
    order = len(reversed_filters) - 1
    padded = np.zeros((len(columns), n_rows + order))
    for i in range(len(columns)):
        for t in range(len(present)):
            padded[i, np.uint64(present[t])] = columns[i, t]
    return _filter(padded, reversed_filters, np.arange(order, n_rows + order))

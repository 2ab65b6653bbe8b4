"""What a block's own past cannot predict, in units of its local loudness.

On the host the gradient is written out, and the filters are compiled by Numba. JAX would take
seconds to compile them for each length of recording, and then run them several times more slowly.
"""

from functools import partial
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from estimators._core.formulas import Array
from estimators._kernels.compile import kernel
from estimators._kernels.lanes import WIDTH, broadcast, load_at, multiply_add, store_at

from .._data._batches import Batch
from .._data._loudness import Windows, smooth
from . import _traced

_FACTORS = 32  # whose product cannot overflow, since a local scale is within 1e-9 and 1e9


class Predictor(NamedTuple):
    """A vector autoregression, and a local scale for its residuals."""

    filters: np.ndarray  # (order + 1, d, d): the residual is ``sum(y[t - lag] @ filters[lag])``
    weights: np.ndarray  # as in `Windows`
    log_det: float  # of the first filter

    @classmethod
    def of(cls, filters: np.ndarray, weights: np.ndarray) -> Self:
        return cls(filters, weights, np.linalg.slogdet(filters[0])[1])


class Innovations(NamedTuple):
    """A block's standardised residuals at its present rows."""

    values: Array
    log_volume: Array  # what to add to their entropy, to get the block's entropy given its past
    scale: np.ndarray  # by which the residuals were divided


def innovations(predictor: Predictor | None, block: Batch) -> Innovations:
    """Without a predictor, the innovations are the rows themselves."""
    if predictor is None or block.timing is None:
        return Innovations(block.present, 0.0, np.ones(1))
    timing, (filters, weights, log_det) = block.timing, predictor
    if not isinstance(block.rows, np.ndarray):
        values, log_scale = _traced.standardise(*_on_device(predictor, block))
        return Innovations(values, log_scale - log_det, np.ones(1))
    values, log_scale, scale = _standardise(
        _columns(block.rows), filters, weights, timing.present, timing.windows
    )
    return Innovations(values.T, log_scale - log_det, scale)


def innovations_vjp(
    block: Batch, predictor: Predictor | None, found: Innovations, slopes: Array
) -> Array:
    """Turn the gradient of the innovations' entropy into that of the rate, at every row."""
    timing, rows = block.timing, block.rows
    if timing is None:
        return slopes
    if not isinstance(rows, np.ndarray):
        if predictor is None:
            return jnp.zeros_like(rows).at[timing.present].set(slopes)
        return _traced.standardise_vjp(*_on_device(predictor, block), slopes)
    if predictor is None:
        columns = np.zeros(rows.T.shape)
        columns[:, timing.present] = slopes.T
        return columns.T
    in_errors = _slope_in_residuals(
        _columns(slopes), found.values.T, found.scale, predictor.weights, timing.windows
    )
    return _filter_transposed(in_errors, predictor.filters, timing.present, len(rows)).T


def residuals(filters: np.ndarray, block: Batch) -> np.ndarray:
    """Apply the filters at each of the block's present rows."""
    assert block.timing is not None
    return _filter(_columns(block.rows), filters, block.timing.present).T


def _columns(rows: np.ndarray) -> np.ndarray:
    """Numba would compile again for each layout, and for an array that can be written."""
    columns = np.ascontiguousarray(rows.T)
    columns.flags.writeable = False
    return columns


def _on_device(predictor: Predictor, block: Batch) -> tuple[Any, ...]:
    """Give the filters every lag, so that blocks of one size share their compiled code."""
    assert block.timing is not None
    padding = [(0, block.timing.n_lags + 1 - len(predictor.filters)), (0, 0), (0, 0)]
    return block.rows, jnp.pad(predictor.filters, padding), predictor.weights, block.timing


_filter_kernel = partial(kernel, fastmath={"contract", "nnan", "nsz"})


@_filter_kernel
def _standardise(
    columns: np.ndarray,
    filters: np.ndarray,
    weights: np.ndarray,
    present: np.ndarray,
    windows: Windows,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the residuals over their local scale, the mean log volume of that, and the scale."""
    errors = _filter(columns, filters, present)
    (d, n), power = errors.shape, np.zeros(len(present))
    for i in range(d):
        for t in range(n):
            power[t] += errors[i, t] ** 2 * (1 / d)
    scale = smooth(power, weights, windows, False)
    for t in range(n):
        scale[t] = np.sqrt(scale[t])
    for i in range(d):
        for t in range(n):
            errors[i, t] /= scale[t]
    return errors, d * _mean_log(scale), scale


@partial(kernel, fastmath={"reassoc"})
def _mean_log(values: np.ndarray) -> float:
    """Take the logarithms of short products, which is several times faster."""
    total = 0.0
    for start in range(0, len(values), _FACTORS):
        product = 1.0
        for value in values[start : start + _FACTORS]:
            product *= value
        total += np.log(product)
    return total / len(values)


@_filter_kernel
def _slope_in_residuals(
    slopes: np.ndarray, values: np.ndarray, scale: np.ndarray, weights: np.ndarray, windows: Windows
) -> np.ndarray:
    """Add the direct path, and the one through the power and the local variance."""
    d, n = slopes.shape
    result, in_variance = np.empty((d, n)), np.full(n, d / n)  # twice the rate's gradient there
    for i in range(d):
        for t in range(n):
            in_variance[t] -= slopes[i, t] * values[i, t]
    for t in range(n):
        in_variance[t] /= scale[t] ** 2
    in_power = smooth(in_variance, weights, windows, True)
    for i in range(d):
        for t in range(n):
            result[i, t] = slopes[i, t] / scale[t] + values[i, t] * in_power[t] * scale[t] * (1 / d)
    return result


@_filter_kernel
def _filter(columns: np.ndarray, filters: np.ndarray, present: np.ndarray) -> np.ndarray:
    (d, n_rows), n = columns.shape, len(present)
    result = np.empty((d, n))
    for start in range(0, n, WIDTH):
        row, stop = present[start], min(start + WIDTH, n)
        unbroken = stop - start == WIDTH and present[stop - 1] - row == WIDTH - 1
        for j in range(d):
            if unbroken:
                lanes = broadcast(0.0)
                for i in range(d):
                    for lag in range(len(filters)):
                        past = load_at(columns, i * n_rows + row - lag)
                        lanes = multiply_add(broadcast(filters[lag, i, j]), past, lanes)
                store_at(result, j * n + start, lanes)
                continue
            for t in range(start, stop):
                result[j, t] = 0.0
                for lag, i in np.ndindex(len(filters), d):
                    result[j, t] += filters[lag, i, j] * columns[i, present[t] - lag]
    return result


@_filter_kernel
def _filter_transposed(
    columns: np.ndarray, filters: np.ndarray, present: np.ndarray, n_rows: int
) -> np.ndarray:
    """Set the columns among zeros at their rows, and filter them backwards in time."""
    order = len(filters) - 1
    padded = np.zeros((len(columns), n_rows + order))
    for i in range(len(columns)):
        for t in range(len(present)):
            padded[i, np.uint64(present[t])] = columns[i, t]
    return _filter(
        padded, filters[::-1].transpose(0, 2, 1).copy(), np.arange(order, n_rows + order)
    )

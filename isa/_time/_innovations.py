"""What a block's own past cannot predict, in units of its local loudness.

The gradient is written out, and the filters are compiled by Numba. JAX would take seconds to
compile them for each length of recording, and then run them several times more slowly.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from estimators._core.formulas import Array
from estimators._core.kernels import kernel

from .._data._batches import Batch, Timing

_TILE = 1024  # rows that stay in the fastest cache while every lag is applied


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
    errors = residuals(predictor.filters, block)
    d = errors.shape[1]
    power = np.einsum("ti,ti->t", errors, errors) / d
    scale = np.sqrt(block.timing.windows.variance(predictor.weights, power))
    errors /= scale[:, None]
    log_volume = d * np.log(scale).mean() - np.linalg.slogdet(predictor.filters[0])[1]
    return Innovations(errors, log_volume, scale)


def pull_back(
    timing: Timing, predictor: Predictor | None, found: Innovations, slopes: np.ndarray
) -> np.ndarray:
    """Turn the gradient of the innovations' entropy into that of the rate, at every row."""
    n, d = slopes.shape
    filters = np.eye(d)[None]
    if predictor is not None:
        in_variance = (d / n - np.einsum("ti,ti->t", slopes, found.values)) / found.scale**2
        in_power = timing.windows.pull_back(predictor.weights, in_variance) * found.scale / d
        slopes = slopes / found.scale[:, None] + found.values * in_power[:, None]
        filters = predictor.filters
    columns = np.ascontiguousarray(slopes.T)
    return _filter_transposed(columns, filters, timing.present, timing.n_rows).T


def residuals(filters: np.ndarray, block: Batch) -> np.ndarray:
    """Apply the filters at each of the block's present rows."""
    assert block.timing is not None
    return _filter(np.array(block.rows.T, order="C"), filters, block.timing.present).T


_filter_kernel = partial(kernel, fastmath={"contract", "nnan", "nsz"})


@_filter_kernel
def _filter(columns: np.ndarray, filters: np.ndarray, present: np.ndarray) -> np.ndarray:
    result = np.zeros((len(columns), len(present)))
    start = 0
    while start < len(present):
        stop = _end_of_tile(present, start)
        for lag, i, j in np.ndindex(filters.shape):
            _add(result[j, start:stop], filters[lag, i, j], columns[i, present[start] - lag :])
        start = stop
    return result


@_filter_kernel
def _filter_transposed(
    columns: np.ndarray, filters: np.ndarray, present: np.ndarray, n_rows: int
) -> np.ndarray:
    result = np.zeros((len(columns), n_rows))
    start = 0
    while start < len(present):
        stop = _end_of_tile(present, start)
        for lag, i, j in np.ndindex(filters.shape):
            first = present[start] - lag
            _add(result[i, first : first + stop - start], filters[lag, i, j], columns[j, start:])
        start = stop
    return result


@_filter_kernel
def _end_of_tile(present: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < min(len(present), start + _TILE) and present[stop] == present[stop - 1] + 1:
        stop += 1
    return stop


@_filter_kernel
def _add(total: np.ndarray, weight: float, values: np.ndarray) -> None:
    for t in range(len(total)):
        total[t] += weight * values[t]

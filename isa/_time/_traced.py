"""The innovations in JAX, for rows that are to stay on its device. `_innovations` is the host's."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from estimators._core.formulas import Array

from .._data._batches import Timing
from .._data._loudness import CELL


class DeviceTiming(NamedTuple):
    """The arrays of a `Timing` and of its windows."""

    lagged: Array  # (n_lags + 1, n_present): each present row's number, and then those of its past
    low: Array
    high: Array
    shares: Array

    @classmethod
    def of(cls, timing: Timing) -> Self:
        lagged, windows = timing.present - np.arange(timing.n_lags + 1)[:, None], timing.windows
        return jax.device_put(cls(lagged, windows.low, windows.high, windows.shares))

    def padded(self, filters: np.ndarray) -> np.ndarray:
        """Give filters every lag, so that blocks of one size share their compiled code."""
        return np.pad(filters, [(0, len(self.lagged) - len(filters)), (0, 0), (0, 0)])


@jax.jit
def standardise(
    rows: Array, filters: Array, weights: Array, timing: DeviceTiming
) -> tuple[Array, Array]:
    """Return the standardised residuals, and the mean log of the volume that their scale took."""
    errors = jnp.einsum("lti,lij->tj", rows[timing.lagged], filters)
    power = jnp.mean(errors**2, axis=1)
    cell = jnp.arange(len(power)) // CELL
    totals = jnp.zeros(timing.low.shape[1] + 1).at[cell + 1].add(power).cumsum()
    shares = weights[:-1, None] * timing.shares
    nearby = jnp.sum(shares * (totals[timing.high] - totals[timing.low]), axis=0)
    variance = weights[-1] + nearby[cell] - shares.sum(axis=0)[cell] * power
    return errors / jnp.sqrt(variance)[:, None], rows.shape[1] * jnp.log(variance).mean() / 2


@jax.jit
def pull_back(
    rows: Array, filters: Array, weights: Array, timing: DeviceTiming, slopes: Array
) -> Array:
    """Turn a gradient in the first of those results into that of the rate, at every row."""
    return jax.vjp(lambda y: standardise(y, filters, weights, timing), rows)[1]((slopes, 1.0))[0]

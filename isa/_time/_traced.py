"""The definition of the innovations, in JAX. `_innovations` has the CPU's kernels for it."""

import jax
import jax.numpy as jnp

from estimators._core.formulas import Array

from .._data._batches import Timing
from .._data._loudness import CELL


@jax.jit
def standardise(rows: Array, filters: Array, weights: Array, timing: Timing) -> tuple[Array, Array]:
    """Return the standardised residuals, and the mean log of the volume that their scale took."""
    lagged = rows[timing.present - jnp.arange(len(filters))[:, None]]
    errors = jnp.einsum("lti,lij->tj", lagged, filters)
    power = jnp.mean(errors**2, axis=1)
    cell, (low, high, shares) = jnp.arange(len(power)) // CELL, timing.windows
    totals = jnp.zeros(low.shape[1] + 1).at[cell + 1].add(power).cumsum()
    shares = weights[:-1, None] * shares
    nearby = jnp.sum(shares * (totals[high] - totals[low]), axis=0)
    variance = weights[-1] + nearby[cell] - shares.sum(axis=0)[cell] * power
    return errors / jnp.sqrt(variance)[:, None], rows.shape[1] * jnp.log(variance).mean() / 2


@jax.jit
def standardise_vjp(
    rows: Array, filters: Array, weights: Array, timing: Timing, slopes: Array
) -> Array:
    """Turn a gradient in the first of those results into that of the rate, at every row."""
    return jax.vjp(lambda y: standardise(y, filters, weights, timing), rows)[1]((slopes, 1.0))[0]

"""A leave-one-out kernel estimate of the ratio p(y | x) / p(y), normalised over the batch.

Its mean log bounds the information from below, as in InfoNCE (van den Oord et al., 2018), so the
bandwidths and the shrinkage are those that maximise it. Their choice needs no gradient.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .._core.formulas import Array
from ._batch import shuffled_rows, squared_distances

_MOST_ROWS = 1024  # compared at once, so that time and memory grow only in step with the rows
_BANDWIDTHS = 2.0 ** np.arange(1, -7, -1)  # from nearly linear to a hundred classes in a column
# The weight of the ratio 1. It also keeps a row whose neighbours all differ from counting much.
_SHRINKAGES = np.array([0.8, 0.5, 0.25, 0.1, 0.03, 0.01, 0.002])


def kernel_ratio(x: jax.Array, y: jax.Array, pairs: np.ndarray | None = None) -> jax.Array:
    """Estimate the ratio at each row, for centred variables of about unit scale.

    A `y` of shape (n,) is a label. Rows with the same number in `pairs` are left out together.
    """
    n = len(x)
    n_parts, order = math.ceil(n / _MOST_ROWS), shuffled_rows(n)
    parts = np.resize(order, (n_parts, math.ceil(n / n_parts)))
    units = jnp.asarray(np.arange(n) if pairs is None else pairs)
    bandwidths, shrinkages = (jnp.asarray(v, x.dtype) for v in (_BANDWIDTHS, _SHRINKAGES))

    def ratios(x: jax.Array, y: jax.Array, rows: Array, h_x: Array, h_y: Array) -> jax.Array:
        """Shape (len(h_x), len(h_y), len(rows))."""
        apart = units[rows, None] != units[rows]
        if y.ndim == 1:
            same = (y[rows, None] == y[rows]) & apart
            on_y = (same / jnp.maximum(same.sum(axis=0), 1)).astype(x.dtype)[None]
        else:
            on_y = _kernels(y[rows], apart, h_y)
        return apart.sum(axis=1) * jnp.einsum("ail,bil->abi", _kernels(x[rows], apart, h_x), on_y)

    tried = ratios(*stop_gradient((x, y)), parts[0], bandwidths, bandwidths)[:, :, None]
    bounds = jnp.log(tried + shrinkages[:, None] * (1 - tried)).mean(axis=-1)
    a, b, shrinkage = jnp.unravel_index(bounds.argmax(), bounds.shape)

    @jax.checkpoint
    def chosen(rows: jax.Array) -> jax.Array:
        return ratios(x, y, rows, bandwidths[a, None], bandwidths[b, None])[0, 0]

    found = jax.lax.map(chosen, parts).ravel()[np.argsort(order)]
    return found + shrinkages[shrinkage] * (1 - found)


def _kernels(points: jax.Array, apart: jax.Array, bandwidths: jax.Array) -> jax.Array:
    """Return Gaussian kernels whose columns sum to 1, and whose rows do roughly.

    The columns' sums give the ratio a mean of 1 over all pairings of the rows of x and y.
    """
    far = jnp.finfo(points.dtype).max ** 0.5
    squared = jnp.where(apart, squared_distances(points, points), far)
    excess = squared - stop_gradient(squared.min(axis=1, keepdims=True))
    # The floor keeps subnormal numbers, which are slow, and empty columns away.
    floor = 2 * math.log(jnp.finfo(points.dtype).eps)
    weights = jnp.exp(jnp.maximum(-excess / (2 * bandwidths[:, None, None] ** 2), floor)) * apart
    weights /= weights.sum(axis=2, keepdims=True)
    return weights / weights.sum(axis=1, keepdims=True)

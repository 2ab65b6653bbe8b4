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
# A row's scale is the root mean square distance to so many neighbours: the root of a usual batch.
_NEIGHBOURS = 16
# The kernels tried, as (bandwidth, whether it is in units of each row's scale). Fixed ones suit
# most data, and local ones suit ties, and clusters of very different sizes.
_KERNELS = np.array([(h, 0) for h in 2.0 ** -np.arange(5)] + [(h, 1) for h in (2, 1, 0.5, 0.25)])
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
    kernels, shrinkages = (jnp.asarray(v, x.dtype) for v in (_KERNELS, _SHRINKAGES))

    def ratios(x: jax.Array, y: jax.Array, rows: Array, h_x: Array, h_y: Array) -> jax.Array:
        """Shape (len(h_x), len(h_y), len(rows))."""
        apart = units[rows, None] != units[rows]
        if y.ndim == 1:
            on_y = ((y[rows, None] == y[rows]) & apart).astype(x.dtype)[None]
        else:
            on_y = _weights(y[rows], apart, h_y)
        # Each neighbour in x casts one vote in all, spread over the rows that are like it in y.
        votes = on_y / jnp.maximum(on_y.sum(axis=1, keepdims=True), jnp.finfo(x.dtype).eps)
        return apart.sum(axis=1) * jnp.einsum("ail,bil->abi", _weights(x[rows], apart, h_x), votes)

    tried = ratios(*stop_gradient((x, y)), parts[0], kernels, kernels)[:, :, None]
    bounds = jnp.log(tried + shrinkages[:, None] * (1 - tried)).mean(axis=-1)
    a, b, shrinkage = jnp.unravel_index(bounds.argmax(), bounds.shape)

    @jax.checkpoint
    def chosen(rows: jax.Array) -> jax.Array:
        return ratios(x, y, rows, kernels[a, None], kernels[b, None])[0, 0]

    found = jax.lax.map(chosen, parts).ravel()[np.argsort(order)]
    return found + shrinkages[shrinkage] * (1 - found)


def _weights(points: jax.Array, apart: jax.Array, kernels: jax.Array) -> jax.Array:
    """Return each of the Gaussian `kernels` between the rows, with rows that sum to 1."""
    limits = jnp.finfo(points.dtype)
    squared = jnp.where(apart, squared_distances(points, points), limits.max**0.5)
    closest = jax.lax.top_k(-stop_gradient(squared), min(_NEIGHBOURS, len(points) // 2))[1]
    near = jnp.take_along_axis(squared, closest, axis=1)
    # Equal rows lie apart by rounding error, which must not pass for their scale.
    local = near.mean(axis=1) + limits.eps**0.5 * (1 + stop_gradient(jnp.sum(points**2, axis=1)))
    variances = kernels[:, :1] ** 2 * jnp.where(kernels[:, 1:], local, 1)
    exponents = (near[:, :1] - squared) / (2 * variances[:, :, None])
    # The floor keeps subnormal numbers, which are slow, and empty columns away.
    weights = jnp.exp(jnp.maximum(exponents, 2 * math.log(limits.eps))) * apart
    return weights / weights.sum(axis=2, keepdims=True)

"""Evaluate a fitted Gaussian mixture in JAX."""

from functools import reduce

import jax
import jax.numpy as jnp

from .._core.formulas import Array
from .._kernels.mixture import N_CELLS, monomials, position

_CHUNK = 7  # components evaluated together; a chunk that is all padding is skipped


def negative_log_density(points: Array, table: Array) -> Array:
    """Return the value at each row, from the `table` of a `Density`."""
    points, table = jnp.asarray(points), jnp.asarray(table)
    if points.shape[1] == 1:
        return _interpolate(points[:, 0], table)
    # The gradient is that of the components' log densities, weighted by their responsibilities.
    # Differentiating only that mean keeps no (n, n_components) array.
    rows = monomials(points)
    fixed = jax.lax.stop_gradient(rows)
    log_density, mean_terms = _responsibilities(fixed, table.reshape(-1, _CHUNK, len(rows)))
    return -log_density - jnp.sum(mean_terms * (rows - fixed), axis=0)


def _interpolate(values: Array, table: Array) -> Array:
    """Read a table through a quadratic spline, whose slope is continuous."""
    at = position(values)
    cell = jnp.clip(at.astype(jnp.int32), 1, N_CELLS - 2)
    offset = at - cell - 0.5
    before, here, after = (table[cell + step] for step in (-1, 0, 1))
    slope, curvature = (after - before) / 2, after + before - 2 * here
    return here + offset * slope + (offset**2 + 0.25) * curvature / 2


def _responsibilities(rows: Array, terms: Array) -> tuple[Array, Array]:
    """Return the log density and the responsibility-weighted terms, by a streaming softmax."""

    def add(i: int, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        top, total, weighted = carry
        logs = terms[i, :, :1] + terms[i, :, 1:] @ rows[1:]
        # Written out one by one, these fuse. XLA's reductions over a short axis take far longer.
        higher = reduce(jnp.maximum, logs, top)
        shares, fade = jnp.exp(logs - higher), jnp.exp(top - higher)
        slopes = sum(map(jnp.outer, terms[i].at[:, 0].set(0), shares))
        return higher, fade * total + sum(shares), fade * weighted + slopes

    used = jnp.isfinite(terms[:, 0, 0]).sum()
    start = jnp.full_like(rows[0], -jnp.inf), jnp.zeros_like(rows[0]), jnp.zeros_like(rows)
    top, total, weighted = jax.lax.fori_loop(0, used, add, start)
    return top + jnp.log(total), weighted / total

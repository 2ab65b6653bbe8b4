"""Brute-force neighbour search and range counting in pure JAX, for accelerators.

Both functions trace under `jit`, `vmap` and `scan`. Queries go in tiles, so memory is bounded
(times the batch, under `vmap`). Distances come from coordinate differences: the shortcut through
a matrix product cancels badly between close points, and GPUs round such products to ten bits.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ._tree import Norm

# The distances that are held at once: 64 MiB in single precision.
_TILE = 2**24
# XLA's GPU kernel selects at most so many, and only in single precision. Otherwise it sorts.
_FAST_TOP_K = 16


@partial(jax.jit, static_argnames=("k", "norm"))
def nearest(
    points: jax.Array,
    k: int,
    *,
    queries: jax.Array | None = None,
    exclude: jax.Array | None = None,
    norm: Norm = "euclidean",
) -> tuple[jax.Array, jax.Array]:
    """Do what the tree's `nearest` does, ranking in single precision. No gradient flows."""
    if exclude is None:
        exclude = jnp.arange(len(points)) if queries is None else jnp.full(len(queries), -1)

    def search(query: jax.Array, banned: jax.Array) -> tuple[jax.Array, jax.Array]:
        allowed = jnp.arange(len(points)) != banned
        found = distances(points, query, norm)
        rows = _smallest(jnp.where(allowed, found, jnp.inf), k)
        return found[rows], rows

    return map_in_tiles(search, len(points), points if queries is None else queries, exclude)


@partial(jax.jit, static_argnames="norm")
def count_within(
    points: jax.Array, radii: jax.Array, *, queries: jax.Array | None = None, norm: Norm = "max"
) -> jax.Array:
    """Do what the tree's `count_within` does, in the precision of `points`."""

    def count(query: jax.Array, radius: jax.Array) -> jax.Array:
        return jnp.sum(distances(points, query, norm) < radius, dtype=jnp.int32)

    return map_in_tiles(count, len(points), points if queries is None else queries, radii)


def _smallest(values: jax.Array, k: int) -> jax.Array:
    """Return the places of the `k` smallest values, in order."""
    remaining, parts = -values.astype(jnp.float32), []
    for done in range(0, k, _FAST_TOP_K):
        parts.append(jax.lax.top_k(remaining, min(k - done, _FAST_TOP_K))[1])
        remaining = remaining.at[parts[-1]].set(-jnp.inf)
    return jnp.concatenate(parts).astype(jnp.int32)


def distances(points: jax.Array, query: jax.Array, norm: Norm) -> jax.Array:
    """Distances from `query` (..., d) to `points` (n, ..., d)."""
    gaps = jax.lax.stop_gradient(points - query)
    return jnp.abs(gaps).max(-1, initial=0) if norm == "max" else jnp.sqrt((gaps**2).sum(-1))


def map_in_tiles(function: Callable[..., Any], width: int, *arrays: Any) -> Any:
    """Apply `function` to the arrays' rows, when each application holds `width` distances."""
    batch_size = max(1, min(len(arrays[0]), _TILE // width))
    return jax.lax.map(lambda row: function(*row), arrays, batch_size=batch_size)

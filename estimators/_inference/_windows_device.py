"""The counts of `_windows` in JAX: a batch of reorderings is applied and counted on the device."""

import jax
import jax.numpy as jnp

from .._core.formulas import Array
from .._kernels.neighbours._device import distances, map_in_tiles
from ._windows import Window


@jax.jit
def count_in_windows(
    x: jax.Array, orders: jax.Array, windows: list[Window]
) -> list[list[jax.Array]]:
    """For each window, count the joint and the given neighbours under each of the `orders`."""
    shuffled = x[orders.T]

    def count(window: Window, neighbours: Array) -> jax.Array:
        def around(row: jax.Array, others: jax.Array) -> jax.Array:
            gaps = distances(shuffled[others], shuffled[row], "max")
            return jnp.sum(gaps <= window.radii[orders[:, row]], axis=0)

        width = max(1, neighbours.shape[1]) * shuffled[0].size
        return map_in_tiles(around, width, window.centres, neighbours)

    return [[count(window, window.joint), count(window, window.given)] for window in windows]

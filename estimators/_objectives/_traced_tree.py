"""The Euclidean minimum spanning tree in JAX: the definition of the kernel's."""

import jax
import jax.numpy as jnp

from .._core.formulas import Array


@jax.jit
def spanning_tree(points: Array) -> Array:
    """Return the ``n - 1`` edges by Prim's algorithm, which adds the point closest to the tree."""
    points, n = jax.lax.stop_gradient(points), len(points)

    def add(carry: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], Array]:
        last, outside, gaps, parents = carry
        outside, squared = (
            outside.at[last].set(False),
            jnp.sum((points - points[last]) ** 2, axis=1),
        )
        gaps, parents = jnp.minimum(gaps, squared), jnp.where(squared < gaps, last, parents)
        closest = jnp.where(outside, gaps, jnp.inf).argmin().astype(jnp.int32)
        return (closest, outside, gaps, parents), jnp.stack([parents[closest], closest])

    gaps = jnp.full(n, jnp.inf, points.dtype)
    first = jnp.int32(0), jnp.ones(n, bool), gaps, jnp.zeros(n, jnp.int32)
    return jax.lax.scan(add, first, length=n - 1)[1]

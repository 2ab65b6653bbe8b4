"""Read a batch, and prepare it with shapes that do not depend on its values.

A column that says nothing new is therefore set to zero, and never dropped.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.scipy.linalg import solve_triangular

from .._core.formulas import Array

_MOST_CLASSES = 32  # each costs a column, whether or not it occurs
_N_CENTRES = 64  # of a regression's radial functions: a quarter of a usual batch
_PENALTIES = np.logspace(2, -5, 8)  # of the largest variance: from no fit to float32's limit


class White(NamedTuple):
    """Columns with unit covariance, but for those that are constant or linear in earlier ones."""

    points: jax.Array
    live: jax.Array  # (d,) False for the columns that were set to zero
    log_scale: jax.Array  # of the factor by which volumes in the live columns shrank


def read(*variables: Any, given: Any, fewest_rows: int) -> list[jax.Array]:
    """Return float matrices with equally many rows. The last is the condition, maybe empty."""
    arrays = [_as_array(v) for v in (*variables, given) if v is not None]
    if any(a.ndim not in (1, 2) or len(a) != len(arrays[0]) for a in arrays):
        shapes = ", ".join(str(a.shape) for a in arrays)
        raise ValueError(f"Expected shapes (n,) or (n, d) with one n, got {shapes}.")
    if (n := len(arrays[0])) < fewest_rows:
        raise ValueError(
            f"A batch needs at least {fewest_rows} samples, got n_samples={n}. Rows are samples."
        )
    dtype = jnp.result_type(*arrays, jnp.float32)
    arrays = [a.reshape(n, -1).astype(dtype) for a in arrays]
    return arrays if given is not None else [*arrays, jnp.zeros((n, 0), dtype)]


def whiten(values: jax.Array) -> White:
    """Whiten by Cholesky's factor: eigenvectors have no derivative where variances are equal."""
    shifted = values - values[0]  # which leaves no rounding error in a constant
    centred = shifted - shifted.mean(axis=0)
    scales = stop_gradient(jnp.abs(centred).max(axis=0))
    scales = jnp.where(scales > 0, scales, 1)
    standard = centred / scales
    # With a ridge just above rounding error, a dependent column comes out with no variance.
    fixed = stop_gradient(standard)
    variances = jnp.mean(fixed**2, axis=0)
    ridge = rounding_error(values) * variances + (variances == 0)
    live = ~(jnp.mean(_solve(fixed, ridge)[0] ** 2, axis=0) < 1 / 2)  # NaN must stay
    points, pivots = _solve(standard * live, ~live)
    return White(points, live, jnp.sum(jnp.log(pivots * scales) * live))


def covariance(centred: jax.Array) -> jax.Array:
    return jnp.matmul(centred.T, centred, precision="highest") / len(centred)


def rounding_error(values: jax.Array) -> float:
    """Bound the error in the eigenvalues of the columns' correlation matrix."""
    return 4 * values.shape[1] * float(jnp.finfo(values.dtype).eps)


def squared_distances(a: jax.Array, b: jax.Array) -> jax.Array:
    """Between all rows of centred `a` and `b`, exactly enough for a smooth kernel."""
    products = jnp.matmul(a, b.T, precision="highest")
    return jnp.maximum(jnp.sum(a**2, axis=1)[:, None] + jnp.sum(b**2, axis=1) - 2 * products, 0)


def shuffled_rows(n: int, seed: int = 0) -> np.ndarray:
    """A permutation that is a constant of the trace, so that a loss has no key to carry."""
    return np.random.default_rng([n, seed]).permutation(n)


def expand_label(values: jax.Array) -> jax.Array:
    """Add indicators to a single column that is discrete, so that its codes' order is moot."""
    if values.shape[1] != 1:
        return values
    column = stop_gradient(values[:, 0])
    levels, discrete = _levels(column)
    return jnp.hstack([values, (column[:, None] == levels) & discrete])


def dither(values: jax.Array, seed: int) -> jax.Array:
    """Spread each discrete column over its cells, to give it a density and keep its classes."""
    levels, discrete = jax.vmap(_levels, in_axes=1)(stop_gradient(values))
    steps = jnp.nan_to_num(jnp.nanmin(jnp.diff(levels), axis=1)) * discrete
    return values + steps * np.random.default_rng(seed).uniform(-0.5, 0.5, values.shape)


def residuals(values: jax.Array, given: White) -> jax.Array:
    """Subtract a kernel ridge regression on `given`, which changes no conditional quantity.

    The linear part is not penalised. Each column's penalty is chosen by generalised
    cross-validation, and the radial functions pass no gradient to `given`.
    """
    n, z = len(values), given.points
    if not z.shape[1]:
        return values

    def beyond_linear(v: jax.Array, z: jax.Array) -> jax.Array:
        centred = v - v.mean(axis=0)
        return centred - z @ (z.T @ centred) / n

    fixed, rank = stop_gradient(z), given.live.sum()
    centres = fixed[shuffled_rows(n)[: min(_N_CENTRES, n // 2)]]
    r = jnp.sqrt(squared_distances(fixed, centres) / jnp.maximum(rank, 1))
    features = beyond_linear(jnp.exp(-r) * (1 + r + r**2 / 3), fixed)  # Matérn's kernel
    basis, sizes, _ = jnp.linalg.svd(features, full_matrices=False)
    shrinkage = sizes**2 / (sizes**2 + _PENALTIES[:, None] * jnp.maximum(sizes[0] ** 2, 1))
    rest = beyond_linear(values, z)
    weights = basis.T @ rest
    squares = jnp.sum(rest**2, axis=0) - shrinkage * (2 - shrinkage) @ weights**2
    spare = jnp.maximum(n - 1 - rank - shrinkage.sum(axis=1, keepdims=True), 1)
    rest -= basis @ (shrinkage[jnp.argmin(squares / spare**2, axis=0)].T * weights)
    # Of a column that the condition determines, only rounding error is left.
    return rest * ~(rest.var(axis=0) <= rounding_error(z) * values.var(axis=0))


def _levels(column: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return a column's smallest values, padded with NaN, and whether it has only a few."""
    most = min(_MOST_CLASSES, len(column) // 2)
    levels = jnp.unique(column, size=most + 1, fill_value=jnp.nan)
    return levels[:-1], jnp.isnan(levels[-1])


def _solve(centred: jax.Array, ridge: jax.Array) -> tuple[jax.Array, jax.Array]:
    factor = jnp.linalg.cholesky(covariance(centred) + jnp.diag(ridge))
    return solve_triangular(factor, centred.T, lower=True).T, factor.diagonal()


def _as_array(values: Any) -> Array:
    """Number the classes of a label that is text."""
    if not isinstance(values, jax.Array | list) and np.asarray(values).dtype.kind in "OSU":
        values = np.unique(values, return_inverse=True)[1]
    return jnp.asarray(values)

"""Fit a Gaussian mixture in JAX, in fixed shapes: the definition of the kernels' EM."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from .._core.formulas import Array
from .._kernels.mixture import (
    EM_STEPS,
    LEAST_VARIANCE,
    cell_centres,
    monomials,
    outlier_terms,
    subsample,
    supported_sizes,
)

_SHIFT, _UNEQUAL = 0.5, 0.4  # between a split's halves: both two modes and heavy tails can grow


@partial(jax.jit, static_argnums=1)
def fit_table(points: Array, n_terms: int) -> tuple[Array, Array]:
    """Grow a mixture by splits, and return the `table` and entropy of the best by Akaike's rule."""
    points = subsample(jax.lax.stop_gradient(points))
    (n, dim), rows = points.shape, monomials(points)
    sizes = np.array([1, *supported_sizes(n, dim)], np.int32)

    def grow(sums: Array, size: Array) -> tuple[Array, tuple[Array, Array]]:
        start = _split(sums, size, dim)
        sums, likelihoods = jax.lax.scan(lambda s, _: em_step(s, rows, dim), start, length=EM_STEPS)
        return sums, (sums, likelihoods[-1] - size * len(rows))

    first = jnp.zeros((sizes[-1], len(rows)), rows.dtype).at[0].set(rows.sum(axis=1))
    fits, evidence = jax.lax.scan(grow, first, sizes)[1]
    outlier = jnp.asarray(outlier_terms(dim), rows.dtype).at[0, 0].add(-np.log(n))
    terms, entropy = (
        jnp.vstack([outlier, maximise(fits[evidence.argmax()], dim)]),
        -evidence.max() / n,
    )
    if dim == 1:
        return -jax.nn.logsumexp(terms @ cell_centres().astype(rows.dtype), axis=0), entropy
    unused = jnp.zeros((n_terms, len(rows)), rows.dtype).at[:, 0].set(-jnp.inf)
    return unused.at[: len(terms)].set(terms), entropy


def em_step(sums: Array, rows: Array, dim: int) -> tuple[Array, Array]:
    """Return each component's new sums of the monomials `rows`, and the log-likelihood before."""
    terms = maximise(sums, dim)
    logs = terms[:, :1] + terms[:, 1:] @ rows[1:]
    density = jax.nn.logsumexp(logs, axis=0)
    return jnp.exp(logs - density) @ rows.T, density.sum()


def maximise(sums: Array, dim: int) -> Array:
    """Return the coefficients of the monomials in each component's weighted log density."""
    (sizes, means, covariances), (i, j) = _moments(sums, dim), np.tril_indices(dim)
    # A component with few rows is blurred, or it would close in on them and fit noise.
    blur = jnp.trace(covariances, axis1=1, axis2=2).clip(0) / dim * ((dim + 1) / (sizes + 1)) ** 2
    rounding = 10 * jnp.finfo(sums.dtype).eps * (1 + jnp.sum(means**2, axis=1))
    blur += LEAST_VARIANCE + (sizes + 0.5) ** -4 + rounding
    variances, axes = jnp.linalg.eigh(covariances)
    variances = variances.clip(0) + blur[:, None]
    precisions = axes / variances[:, None] @ axes.mT
    linear = jnp.einsum("cab,cb->ca", precisions, means)
    log_volumes = jnp.sum(jnp.log(2 * np.pi * variances) + linear * means, axis=1) / 2
    constants = jnp.log(sums[:, 0] / sums[:, 0].sum()) - log_volumes
    return jnp.column_stack([constants, linear, -precisions[:, i, j] / (1 + (i == j))])


def _moments(sums: Array, dim: int) -> tuple[Array, Array, Array]:
    sizes, (i, j) = sums[:, 0] + 1e-9, np.tril_indices(dim)
    means, products = sums[:, 1 : 1 + dim] / sizes[:, None], sums[:, 1 + dim :] / sizes[:, None]
    places = np.zeros((dim, dim), int)
    places[i, j] = places[j, i] = np.arange(len(i))
    return sizes, means, products[:, places] - means[:, :, None] * means[:, None]


def _split(sums: Array, size: Array, dim: int) -> Array:
    """Split the largest components along their longest axes, until `size` are in use."""
    (sizes, means, covariances), (i, j) = _moments(sums, dim), np.tril_indices(dim)
    variances, axes = jnp.linalg.eigh(covariances)
    shifts = _SHIFT * jnp.sqrt(variances[:, -1:].clip(0)) * axes[:, :, -1]
    rest = (covariances - shifts[:, :, None] * shifts[:, None])[:, i, j]

    def half(side: int) -> Array:
        centres = means + side * shifts
        products = rest * (1 + side * _UNEQUAL) + centres[:, i] * centres[:, j]
        return sizes[:, None] / 2 * jnp.column_stack([jnp.ones_like(sizes), centres, products])

    in_use = sums[:, 0] > 0
    order = jnp.argsort(jnp.where(in_use, -sizes * jnp.linalg.norm(shifts, axis=1), 1))
    place, n_used = jnp.arange(len(sums))[:, None], in_use.sum()
    kept = jnp.where(place < size - n_used, half(1)[order], sums[order])
    added = jnp.roll(half(-1)[order], n_used, axis=0)
    return jnp.where(place < n_used, kept, jnp.where(place < size, added, 0))

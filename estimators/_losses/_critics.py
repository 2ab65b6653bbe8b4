"""Information and divergence from two critics: a Gaussian one, and a kernel one for the rest.

The Gaussian figure is the closed form less its value on shuffled rows, which is its bias. It is
capped by its critic's variational bound, since data that are not Gaussian may hold less. The
kernel's bound counts as far as it is higher. Each is least, and flat, where the laws are equal.
"""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .._core.formulas import average
from .._core.measures import Measure
from ._batch import White, expand_label, residuals, shuffled_rows, whiten
from ._gaussian import gaussian_bound, gaussian_divergence, standardise, variational_bound
from ._kernel import kernel_ratio

_N_SHUFFLES = 8  # they add an eighth to the variance of the Gaussian figure


@partial(jax.jit, static_argnames=("measure", "whitened", "by_column"))
def information(
    blocks: Sequence[jax.Array],
    given: jax.Array,
    measure: Measure,
    whitened: bool,
    by_column: bool = False,
) -> jax.Array:
    """Estimate the information between the `blocks`, or among the columns of the only one."""
    n, z = len(given), whiten(expand_label(given))
    if by_column:
        columns = jax.vmap(whiten, in_axes=1)(blocks[0][:, :, None])
        rows = near = columns.points[:, :, 0].T
        live, owners = columns.live[:, 0], np.arange(rows.shape[1])
    else:
        parts = [whiten(residuals(expand_label(block), z)) for block in blocks]
        rows, live = jnp.hstack([p.points for p in parts]), jnp.hstack([p.live for p in parts])
        owners = np.repeat(np.arange(len(parts)), [len(part.live) for part in parts])
        near = rows if whitened else jnp.hstack([_own_units(block, z) for block in blocks])

    seeds = np.arange(_N_SHUFFLES * (owners[-1] + 1)).reshape(_N_SHUFFLES, -1)
    orders = np.array([[shuffled_rows(n, seed) for seed in row] for row in seeds])
    shuffles = rows[orders[:, owners].mT, np.arange(len(owners))]
    closed_form = partial(gaussian_divergence, live=live, alpha=measure.alpha)
    gaussian = jnp.minimum(
        closed_form(rows) - jax.lax.map(closed_form, stop_gradient(shuffles)).mean(),
        gaussian_bound(rows, shuffles.reshape(-1, len(owners)), live, measure.alpha),
    )

    def log_ratio(block: jax.Array) -> jax.Array:
        """One term of the chain rule: the block's information with those before it."""
        own, earlier = near * (owners == block), near * (owners < block)
        ratio = kernel_ratio(jnp.hstack([earlier, z.points]), own)
        return jnp.log(ratio / kernel_ratio(z.points, own) if given.shape[1] else ratio)

    pointwise = jax.lax.map(log_ratio, jnp.arange(1, owners[-1] + 1)).sum(axis=0)
    return measure.from_renyi(_combine(gaussian, average(pointwise, measure.order)))


@partial(jax.jit, static_argnames=("n", "measure", "whitened", "paired"))
def divergence(
    values: jax.Array, given: jax.Array, n: int, measure: Measure, whitened: bool, paired: bool
) -> jax.Array:
    """Estimate the divergence of the first `n` rows from the others."""
    z, total = whiten(expand_label(given)), len(values)
    x = whiten(residuals(expand_label(values), z))
    rows, live = jnp.hstack([z.points, x.points]), jnp.hstack([z.live, x.live])

    def standardised(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Take residuals from q's linear model, and give both samples p's conditions."""
        p, q = (part[:, len(z.live) :] for part in standardise(rows[:n], rows[n:], live))
        z_p = standardise(rows[:0, : len(z.live)], rows[:n, : len(z.live)], z.live)[1]
        return jnp.hstack([z_p, p]), jnp.hstack([z_p[np.arange(total - n) % n], q])

    def closed_form(rows: jax.Array) -> jax.Array:
        return gaussian_divergence(standardised(rows)[0], live, measure.alpha)

    deals = np.array([shuffled_rows(total, seed) for seed in range(_N_SHUFFLES)])
    gaussian = jnp.minimum(
        closed_form(rows) - jax.lax.map(closed_form, stop_gradient(rows)[deals]).mean(),
        gaussian_bound(*standardised(rows), live, measure.alpha),
    )

    in_p = np.arange(total) < n
    share = np.where(in_p, n, total - n) / total

    def log_ratio(points: jax.Array) -> jax.Array:
        """Estimate log p / q at every row, from the odds that it is in its own sample."""
        ratio = kernel_ratio(points, jnp.asarray(in_p), np.arange(total) % n if paired else None)
        other = jnp.maximum(1 - share * ratio, 1 / total) / (1 - share)
        return jnp.where(in_p, 1, -1) * jnp.log(ratio / other)

    critic = log_ratio(rows if whitened else jnp.hstack([z.points, _own_units(values, z)]))
    tilt = jnp.zeros(total - n, critic.dtype)
    if given.shape[1] and not paired:  # Weights move q's conditions to p's.
        in_z = log_ratio(z.points)
        critic, tilt = critic - in_z, in_z[n:] - average(in_z[n:], 1)
    kernel = variational_bound(critic[:n], critic[n:] + tilt / measure.alpha, measure.alpha)
    return measure.from_renyi(_combine(gaussian, kernel))


def _combine(gaussian: jax.Array, kernel: jax.Array) -> jax.Array:
    """Take the greater, but keep the Gaussian's noise below 0, and with it a gradient."""
    return gaussian + jax.nn.relu(kernel - jax.nn.relu(gaussian))


def _own_units(values: jax.Array, given: White) -> jax.Array:
    """Do as for whitening, but give all the columns one scale."""
    rest = residuals(expand_label(values - values[0]), given)
    centred = rest - rest.mean(axis=0)
    variance = jnp.mean(centred**2, axis=0).max()
    return centred / jnp.sqrt(jnp.where(variance > 0, variance, 1))

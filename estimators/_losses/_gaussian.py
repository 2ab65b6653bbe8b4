"""The divergence that means and covariances show, and a variational bound that keeps it honest."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.scipy.linalg import solve_triangular

from .._core.formulas import average
from ._batch import covariance, rounding_error

# Data with heavier tails than a Gaussian's, or with classes, need a flatter critic.
_TEMPERATURES = np.sqrt(0.5) ** np.r_[0:6, 6:20:2]
# Above order 1, Gaussians that differ much are infinitely far apart, and that has no gradient.
_LEAST_BLEND = 0.01


def variational_bound(at_p: jax.Array, at_q: jax.Array, alpha: float) -> jax.Array:
    """Bound a Rényi divergence from below, by a critic's values at the rows of both samples.

    The bound is tight where the critic is log p / q, and errs in the second order only (Birrell
    et al., 2021). At order 1 it is Donsker and Varadhan's.
    """
    return alpha * (average(at_p, alpha - 1) - average(at_q, alpha))


def gaussian_divergence(p: jax.Array, live: jax.Array, alpha: float) -> jax.Array:
    """Return the Rényi divergence of the Gaussian fitted to `p` from the standard one."""
    mean, fitted = _moments(p, live)
    identity = jnp.eye(len(mean), dtype=p.dtype)
    log_volume = jnp.log(jnp.linalg.cholesky(fitted).diagonal()).sum()
    if abs(alpha - 1) < rounding_error(p) ** 0.5:
        return (mean @ mean + jnp.trace(fitted - identity)) / 2 - log_volume
    blend = alpha * identity + (1 - alpha) * fitted
    if alpha > 1:
        blend += identity * jax.nn.relu(_LEAST_BLEND - jnp.linalg.eigvalsh(stop_gradient(blend))[0])
    factor = jnp.linalg.cholesky(blend)
    shift = solve_triangular(factor, mean, lower=True)
    return alpha * shift @ shift / 2 + jnp.log(factor.diagonal()).sum() / (1 - alpha) - log_volume


def gaussian_bound(p: jax.Array, q: jax.Array, live: jax.Array, alpha: float) -> jax.Array:
    """Bound the divergence by the best multiple of that Gaussian's log ratio. `q` is standard."""
    mean, fitted = _moments(p, live)
    rows = jnp.vstack([p, q])
    own = solve_triangular(jnp.linalg.cholesky(fitted), (rows - mean).T, lower=True)
    log_ratio = (jnp.sum(rows**2, axis=1) - jnp.sum(own**2, axis=0)) / 2
    critics = _TEMPERATURES.astype(p.dtype)[:, None] * (log_ratio - log_ratio[: len(p)].mean())
    return variational_bound(critics[:, : len(p)], critics[:, len(p) :], alpha).max()


def standardise(p: jax.Array, q: jax.Array, live: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Whiten both samples as for `q`. Each column becomes a residual given those before it."""
    mean, fitted = _moments(q, live)
    both = solve_triangular(jnp.linalg.cholesky(fitted), (jnp.vstack([p, q]) - mean).T, lower=True)
    return both.T[: len(p)], both.T[len(p) :]


def _moments(rows: jax.Array, live: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return the mean, and a covariance of full rank, for columns of about unit scale or more."""
    mean = rows.mean(axis=0)
    fitted = covariance(rows - mean)
    ridge = rounding_error(rows) * jnp.maximum(stop_gradient(fitted.diagonal()), 1)
    return mean, fitted + jnp.diag(jnp.where(live, ridge, 1))

"""Entropy, information and divergence as JAX functions, for use in a loss.

They are pure JAX, and work under `jax.jit`, `jax.grad`, `jax.vmap` and `jax.lax.scan`. Information
and divergence come from a Gaussian and a kernel estimate of the density ratio, which are fitted to
each batch. They are about 0 where the truth is, at any width, and least there at every order.
Columns that are constant, or linear in others of their variable, change nothing. A single column
with few values is a label, whatever its type.

Every function takes arrays of shape (n,) or (n, d), and returns a scalar array in nats. These
options must be static:

- `measure` and `alpha`, as in `estimators.mutual_information`.
- `whiten`, which makes the result indifferent to linear maps of a variable. Without it,
  distances are in the variable's own units, so that its faint columns count for little.
- `k`, an integer, to get exactly the estimate of ``KNN(k)``, whose gradient is rough.

>>> import jax
>>> x, noise = jax.random.normal(jax.random.key(0), (2, 2000))
>>> loss = jax.jit(lambda slope: mutual_information(x, slope * x + noise))
>>> round(float(loss(1.3)), 1)  # log(1 + slope ** 2) / 2
0.5
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from . import _losses
from ._core.checks import check_count
from ._core.forks import check_not_forked
from ._core.measures import MEASURES, Measure, MeasureName, choose_measure
from ._losses import Neighbours

__all__ = ["divergence", "entropy", "mutual_information", "total_correlation"]


def entropy(
    x: ArrayLike,
    *,
    given: ArrayLike | None = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    k: int | None = None,
    whiten: bool = True,
) -> jax.Array:
    """Estimate the Rényi or Tsallis entropy of `x`, or Shannon's given another variable.

    It is that of the columns that are not constant or linear in earlier ones. Discrete columns
    are spread over their cells, as in `estimators.entropy`.
    """
    chosen = choose_measure(measure, alpha, among=("renyi", "tsallis"))
    if given is not None and chosen.order:
        raise ValueError(f"A conditional entropy has a gradient at alpha=1 only, got {alpha=}.")
    values, z = _read(k, x, given=given)
    whole = -chosen.of(_neighbours(k, whiten, len(values)).log_density(values, chosen))
    return (
        whole if given is None else whole - _information([values, z], z[:, :0], chosen, k, whiten)
    )


def mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    *more: ArrayLike,
    given: ArrayLike | None = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    k: int | None = None,
    whiten: bool = True,
) -> jax.Array:
    """Estimate the information between two or more variables, optionally given another."""
    chosen = choose_measure(measure, alpha, among=MEASURES)
    *blocks, z = _read(k, x, y, *more, given=given)
    return _information(blocks, z, chosen, k, whiten)


def total_correlation(
    x: ArrayLike,
    *,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    k: int | None = None,
    whiten: bool = True,
) -> jax.Array:
    """Estimate the information among all the scalar columns of `x`."""
    chosen = choose_measure(measure, alpha, among=MEASURES[:-1])
    values, z = _read(k, x, given=None)
    if values.shape[1] == 1:
        return jnp.zeros((), values.dtype)
    if k is None:
        return _losses.information([values], z, chosen, whiten, by_column=True)
    return _information(jnp.hsplit(values, values.shape[1]), z, chosen, k, whiten)


def divergence(
    x: ArrayLike,
    y: ArrayLike,
    *,
    given: ArrayLike | None = None,
    given_y: ArrayLike | None = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    k: int | None = None,
    whiten: bool = True,
) -> jax.Array:
    """Estimate the divergence of the law of `x` from that of `y`, as `estimators.divergence`."""
    chosen = choose_measure(measure, alpha)
    paired = given is not None and given_y is None
    p, q = _read(k, x, given=given), _read(k, y, given=given if paired else given_y)
    widths = [tuple(part.shape[1] for part in sample) for sample in (p, q)]
    if widths[0] != widths[1]:
        raise ValueError(
            "(x, given) and (y, given_y) must have the same numbers of columns, "
            f"got {widths[0]} and {widths[1]}."
        )
    (values, z), n = map(jnp.vstack, zip(p, q, strict=True)), len(p[0])
    if measure == "jensen-shannon":  # the information about the sample, in a balanced pool
        half = min(n, len(q[0])) // (2 if paired else 1)  # Partners must not meet in it.
        rows = np.r_[:half, len(values) - half : len(values)]
        return _information(
            [values[rows], (rows < n).astype(z.dtype)[:, None]], z[rows], chosen, k, whiten
        )
    if k is None and measure != "euclidean":
        return _losses.divergence(values, z, n, chosen, whiten, paired)
    return _neighbours(k, whiten, min(n, len(q[0]))).divergence(values, z, n, chosen, paired)


def _information(
    blocks: list[jax.Array], given: jax.Array, measure: Measure, k: int | None, whiten: bool
) -> jax.Array:
    if k is None and measure.name != "euclidean":
        return _losses.information(blocks, given, measure, whiten)
    return _neighbours(k, whiten, len(given)).information(blocks, given, measure)


def _neighbours(k: int | None, whiten: bool, n: int) -> Neighbours:
    return Neighbours.smooth(n, whiten) if k is None else Neighbours(k, k, whiten)


def _read(k: int | None, *variables: ArrayLike, given: ArrayLike | None) -> list[jax.Array]:
    check_not_forked()
    if k is not None:
        check_count("k", k, 1)
    return _losses.read(*variables, given=given, fewest_rows=_neighbours(k, True, 0).k + 1)

"""Entropy, information and divergence as JAX functions, for use in a loss.

They work under `jax.jit`, `jax.grad` and `jax.vmap`, and evaluate the formulas of `KNN`. The
neighbours are found on the host and held fixed, so the gradient is exact wherever no two distances
tie. A row that coincides with its k-th neighbour takes the smallest distance of any other row,
which keeps values and gradients finite.

A variable with up to 20 different rows, which repeat, is a label, whatever its type. Information
with a label comes from a vote of each row's neighbours. Elsewhere discrete columns are spread over
their cells, as in `estimators.entropy`.

Every function takes arrays of shape (n,) or (n, d), and these options, which must be static:
`measure` and `alpha`, as in `estimators.mutual_information`; `k`; and `whiten`, which makes the
result indifferent to linear maps of a variable. Each returns a scalar array in nats.

An integer `k` gives exactly the estimate of ``KNN(k)``, whose gradient is too rough to descend
unless k is large. The default averages the log distances to neighbours sqrt(n) / 2 to sqrt(n).

>>> import jax
>>> x, noise = jax.random.normal(jax.random.key(0), (2, 2000))
>>> loss = jax.jit(lambda slope: mutual_information(x, slope * x + noise))
>>> round(float(loss(1.3)), 1)  # log(1 + slope ** 2) / 2
0.5
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ._core.forks import check_not_forked
from ._core.formulas import Array, log_moment
from ._core.measures import MEASURES, MeasureName, choose_measure
from ._core.whitening import whiten_traced
from ._kernels.neighbours import nearest
from ._methods import KNN, Run, Sample
from ._methods._volumes import Volumes
from ._traced_labels import class_codes, label_log_ratio, spread_labels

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
    """Estimate the Rényi or Tsallis entropy of `x`, or Shannon's given another variable."""
    chosen = choose_measure(measure, alpha, among=("renyi", "tsallis"))
    if given is not None and chosen.order:
        raise ValueError(f"A conditional entropy has a gradient at alpha=1 only, got {alpha=}.")
    estimator, run = _estimator(k, whiten, x), _run(chosen.alpha)
    values, z = estimator.read(x, given=given)
    log_density = estimator.log_density(_spread(values)[0], run)
    if given is not None:
        log_density += _log_ratio(estimator, chosen.alpha, [values, z], z[:, :0])
    return -chosen.of(log_density)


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
    chosen = choose_measure(measure, alpha)
    estimator = _estimator(k, whiten, x)
    *blocks, z = estimator.read(x, y, *more, given=given)
    if measure == "euclidean":
        *blocks, z = _spread(*blocks, z)
        return jnp.asarray(estimator.euclidean_information(blocks, z, _run(chosen.alpha)))
    return chosen.of(_log_ratio(estimator, chosen.alpha, blocks, z))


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
    estimator = _estimator(k, whiten, x)
    values, _ = estimator.read(x, given=None)
    if values.shape[1] == 1:
        return jnp.zeros((), values.dtype)
    return chosen.of(estimator.total_correlation(_spread(values)[0], _run(chosen.alpha)))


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
    estimator = _estimator(k, whiten, x, y)
    if given is not None and given_y is None:
        own, other, z = estimator.read(x, y, given=given)
        p, q = Sample(own, z), Sample(other, z)
    else:
        p, q = Sample(*estimator.read(x, given=given)), Sample(*estimator.read(y, given=given_y))
    widths = [(sample.values.shape[1], sample.given.shape[1]) for sample in (p, q)]
    if widths[0] != widths[1]:
        raise ValueError(
            "(x, given) and (y, given_y) must have the same numbers of columns, "
            f"got {widths[0]} and {widths[1]}."
        )
    own, other, z_p, z_q = _spread(p.values, q.values, p.given, q.given)
    p, q = Sample(own, z_p), Sample(other, z_p if p.given is q.given else z_q)
    if measure == "euclidean":
        return jnp.asarray(estimator.euclidean_divergence(p, q, _run(chosen.alpha)))
    return chosen.of(estimator.divergence(p, q, _run(chosen.alpha)))


@partial(jax.jit, static_argnums=(0, 1))  # or else each eager call would compile the branches
def _log_ratio(
    estimator: "_TracedKNN", alpha: float, blocks: list[jax.Array], given: jax.Array
) -> jax.Array:
    """Estimate the pointwise information: by a vote if one of two variables is a label."""
    *spread, z = _spread(*blocks, given)

    def by_volumes() -> jax.Array:
        return estimator.information(spread, z, _run(alpha))  # type: ignore[arg-type, return-value]

    def search(points: jax.Array, k: int) -> jax.Array:
        return _neighbours(points, points, np.arange(len(points)), k)

    if len(blocks) > 2:
        return by_volumes()
    of_x, of_y = map(class_codes, blocks)
    votes = [
        partial(label_log_ratio, other, abs(codes), z, estimator.k, estimator.whiten, search)
        for other, codes in ((spread[0], of_y), (spread[1], of_x))
    ]
    branch = jnp.argmax(jnp.array([of_y[0] >= 0, of_x[0] >= 0, True]))
    return jax.lax.switch(branch, [*votes, by_volumes])


def _spread(*variables: Array) -> list[Array]:
    return [spread_labels(v, seed) if v.shape[1] else v for seed, v in enumerate(variables)]


def _estimator(k: int | None, whiten: bool, *samples: ArrayLike) -> "_TracedKNN":
    check_not_forked()
    if k is not None:
        return _TracedKNN(k, prepare=False, whiten=whiten, first=k)
    k = max(5, math.isqrt(min(len(jnp.atleast_1d(sample)) for sample in samples)))
    return _TracedKNN(k, prepare=False, whiten=whiten, first=k // 2 + 1)


def _run(alpha: float) -> Run:
    return Run(alpha, np.random.default_rng(0))


@dataclass(frozen=True, kw_only=True)
class _TracedKNN(KNN):
    whiten: bool
    first: int

    def read(self, *variables: ArrayLike, given: ArrayLike | None) -> list[Array]:
        """Return the variables and the condition as float matrices with equally many rows."""
        arrays = [_as_array(v) for v in (*variables, given) if v is not None]
        if any(a.ndim not in (1, 2) or len(a) != len(arrays[0]) for a in arrays):
            shapes = ", ".join(str(a.shape) for a in arrays)
            raise ValueError(f"Expected shapes (n,) or (n, d) with one n, got {shapes}.")
        self.check_rows(len(arrays[0]))
        dtype = jnp.result_type(*arrays, jnp.float32)
        arrays = [a.reshape(len(a), -1).astype(dtype) for a in arrays]
        return arrays if given is not None else [*arrays, jnp.zeros((len(arrays[0]), 0), dtype)]

    def _volumes(self, run: Run) -> Volumes:
        return _TracedVolumes(self.k, run, split=False, whiten=self.whiten, first=self.first)


@dataclass(frozen=True)
class _TracedVolumes(Volumes):
    first: int  # the nearest of the neighbours whose distances are averaged

    def closest(self, points: jax.Array) -> jax.Array:
        points = self._whiten(points)[0] if self.whiten else points
        return _neighbours(points, points, np.arange(len(points)), 1)[:, 0]

    def _whiten(self, points: jax.Array) -> tuple[jax.Array, jax.Array]:
        return whiten_traced(points)

    def _radius(self, queries: jax.Array, points: jax.Array, exclude: np.ndarray) -> jax.Array:
        found = _neighbours(queries, points, exclude, self.k)[:, self.first - 1 :]
        squared = jnp.sum((queries[:, None] - points[found]) ** 2, axis=2)
        # Coincident points, even if rounding has parted them, would have an infinite derivative.
        coincide = squared <= jnp.finfo(squared.dtype).eps ** 2 * jnp.sum(queries**2, 1)[:, None]
        least = jax.lax.stop_gradient(jnp.where(coincide, jnp.inf, squared).min())
        squared = jnp.where(coincide, jnp.where(jnp.isinf(least), 1, least), squared)
        # Stretched to where the k-th neighbour is expected.
        log_orders = log_moment(np.arange(self.first, self.k + 1), 0)
        stretch = float(log_orders[-1] - log_orders.mean()) / points.shape[1]
        return jnp.exp(jnp.log(squared).mean(axis=1) / 2 + stretch)


def _as_array(values: Any) -> Array:
    """Number the classes of a label that is text."""
    if not isinstance(values, jax.Array | list) and np.asarray(values).dtype.kind in "OSU":
        values = np.unique(values, return_inverse=True)[1]
    return jnp.asarray(values)


def _neighbours(queries: jax.Array, points: jax.Array, exclude: np.ndarray, k: int) -> jax.Array:
    """Return the indices of each query's k neighbours. NaN or infinite points give a NaN loss."""

    def search(*arrays: np.ndarray) -> np.ndarray:
        asked, searched = (np.nan_to_num(np.asarray(a, float), posinf=0, neginf=0) for a in arrays)
        return nearest(searched, k, queries=asked, exclude=exclude)[1]

    result = jax.ShapeDtypeStruct((len(queries), k), jnp.int32)
    fixed = jax.lax.stop_gradient((queries, points))
    return jax.pure_callback(search, result, *fixed, vmap_method="sequential")

"""The formulas of `KNN`, with a search in JAX whose neighbours are held fixed in the gradient."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import digamma, gammaln

from .._core import formulas
from .._core.measures import Measure, check_k
from .._kernels.neighbours._device import nearest
from ._batch import White, dither, shuffled_rows, whiten

_MOST_SEARCHED = 2048  # rows, unless k is given: the cost then grows only in step with the batch


@dataclass(frozen=True)
class Neighbours:
    """Estimates from the mean log distance to the neighbours from the `first` to the `k`-th."""

    first: int
    k: int
    whitened: bool

    @classmethod
    def smooth(cls, n: int, whitened: bool) -> "Neighbours":
        """Average many distances: the gradient of a single one is too rough to descend."""
        k = max(5, math.isqrt(min(n, _MOST_SEARCHED)))
        return cls(k // 2 + 1, k, whitened)

    @partial(jax.jit, static_argnums=(0, 2))
    def log_density(self, x: jax.Array, measure: Measure) -> jax.Array:
        """Estimate it at each row. If `smooth`, less the error on a Gaussian reference sample."""
        check_k(self.k, measure.alpha, measure.order)
        x = dither(x, 0)
        pointwise = formulas.log_density(self._within(x), self.k, measure.order)
        if self.first == self.k:
            return pointwise
        live = whiten(x).live
        draws = np.random.default_rng(x.shape).normal(size=x.shape)
        reference = whiten(jnp.asarray(draws, x.dtype) * live).points
        found = formulas.log_density(self._within(reference), self.k, measure.order)
        excess = math.log(measure.alpha) / measure.order if measure.order else 1
        # A sample's covariance has too small a determinant, by Wishart's law.
        shortfall = digamma((len(x) - jnp.cumsum(live)) / 2) + math.log(2 / len(x))
        entropy = jnp.sum(math.log(2 * math.pi) + excess + shortfall, where=live) / 2
        return pointwise - formulas.average(found, measure.order) - entropy

    @partial(jax.jit, static_argnums=(0, 3))
    def information(
        self, blocks: Sequence[jax.Array], given: jax.Array, measure: Measure
    ) -> jax.Array:
        conditional = bool(given.shape[1])
        check_k(self.k, measure.alpha, abs(measure.order) * (len(blocks) - 1) ** conditional)
        *blocks, given = (dither(v, seed) for seed, v in enumerate([*blocks, given]))
        joint = self._within(jnp.hstack([*blocks, given]))
        margins = [self._within(jnp.hstack([block, given])) for block in blocks]
        z = self._within(given) if conditional else None
        if measure.name != "euclidean":
            return measure.of(formulas.separate_radii(joint, margins, z, self.k, measure.order))
        if conditional and len(blocks) > 2:
            raise ValueError(
                f"Conditional Euclidean information takes two variables, got {len(blocks)}."
            )
        partner = nearest(self._space(given).points, 1)[1][:, 0] if conditional else None
        return formulas.euclidean_information(joint, margins, self.k, z, partner)

    @partial(jax.jit, static_argnums=(0, 3, 4, 5))
    def divergence(
        self, values: jax.Array, given: jax.Array, n: int, measure: Measure, paired: bool
    ) -> jax.Array:
        """Estimate the divergence of the first `n` rows from the others."""
        check_k(self.k, measure.alpha, abs(measure.order))
        given = jnp.tile(dither(given[:n], 1), (2, 1)) if paired else dither(given, 1)
        spaces = [self._space(jnp.hstack([dither(values, 0), given]))]
        spaces += [self._space(given)] if given.shape[1] and not paired else []

        def across(own: slice, other: slice) -> list[jax.Array]:
            sides = [(own, True), (other, paired)]
            return [self._log_h(space, own, *side) for space in spaces for side in sides]

        pp, pq, *p_z = across(slice(n), slice(n, None))
        if measure.name != "euclidean":
            above, below = [pp, *p_z[1:]], [pq, *p_z[:1]]
            return measure.of(formulas.log_ratio(above, below, self.k, measure.order))
        qq, qp, *q_z = across(slice(n, None), slice(n))
        if p_z:
            return formulas.euclidean_unpaired(pp, pq, qq, p_z, q_z, self.k)
        z = self._within(given[:n]) if paired else None
        return formulas.euclidean_divergence(pp, pq, qq, qp, self.k, z)

    def _space(self, values: jax.Array) -> White:
        white = whiten(values)
        return white if self.whitened else White(values, white.live, 0 * white.log_scale)

    def _within(self, values: jax.Array) -> jax.Array:
        return self._log_h(self._space(values), slice(None), slice(None), True)

    def _log_h(self, space: White, at: slice, among: slice, paired: bool) -> jax.Array:
        """Return `formulas.log_volume`. If `paired`, a row may not use the one with its index."""
        queries, points = space.points[at], space.points[among]
        rows = shuffled_rows(len(points))[: None if self.first == self.k else _MOST_SEARCHED]
        exclude = np.full(len(queries), -1)
        if paired:
            exclude[rows] = np.arange(len(rows))
        found = nearest(points[rows], self.k, queries=queries, exclude=exclude)[1]
        squared = jnp.sum((queries[:, None] - points[rows][found[:, self.first - 1 :]]) ** 2, -1)
        # Coincident points, even if rounding has parted them, would have an infinite derivative.
        coincide = squared <= jnp.finfo(squared.dtype).eps ** 2 * jnp.sum(queries**2, 1)[:, None]
        least = jax.lax.stop_gradient(jnp.where(coincide, jnp.inf, squared).min())
        squared = jnp.where(coincide, jnp.where(jnp.isinf(least), 1, least), squared)
        half = space.live.sum() / 2
        log_ball = half * (jnp.log(squared).mean(axis=1) + math.log(math.pi)) - gammaln(half + 1)
        # The ball is stretched to where the k-th neighbour is expected.
        log_orders = formulas.log_moment(np.arange(self.first, self.k + 1), 0)
        constant = np.log(len(rows) - (exclude >= 0)) + log_orders[-1] - log_orders.mean()
        return log_ball + space.log_scale + constant.astype(squared.dtype)

"""The sum of the blocks' entropies under their mixtures, in JAX."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from .._core.kernels import share_rows
from .._core.mixture import (
    MAX_COMPONENTS,
    N_CELLS,
    GaussianMixture,
    best,
    fit_mixtures,
    monomials,
    position,
    tabulate,
)
from ._entropy import renyi_mean
from ._protocol import Array, Blocks

_CHUNK = 7  # parts evaluated together, so that unused ones cost nothing and shapes stay fixed
_SLIGHT_BLUR = 0.02


def by_size(blocks: Blocks) -> dict[int, list[int]]:
    """Number the blocks of each size. Equal blocks share one compiled loop."""
    sizes = sorted({len(block) for block in blocks})
    return {size: [i for i, block in enumerate(blocks) if len(block) == size] for size in sizes}


def stack(y: Array, blocks: Blocks, chosen: list[int]) -> Array:
    """Gather equal blocks into shape (n_blocks, n, size)."""
    return y.T[np.array([blocks[i] for i in chosen])].transpose(0, 2, 1)


def map_blocks(function: Callable[..., Array], points: Array, *others: Array) -> Array:
    """Evaluate a scalar function of each stacked block, with a first derivative in `points`.

    Each gradient is taken while its block is in the cache. Differentiating the loop as a whole
    would store every block's intermediate arrays, which takes up to three times as long.
    """
    fixed = jax.lax.stop_gradient(points)
    values, slopes = jax.lax.map(lambda each: jax.value_and_grad(function)(*each), (fixed, *others))
    return values + jnp.sum(slopes * (points - fixed), axis=(1, 2))


@jax.tree_util.register_static
@dataclass(frozen=True)
class Memory:
    """What a refit starts from. All memories are equal to JAX, so none makes it recompile."""

    ladders: list[list[GaussianMixture]] = field(compare=False)
    blur: float = field(compare=False)

    @property
    def mixtures(self) -> list[GaussianMixture]:
        return [best(rungs) for rungs in self.ladders]

    def start(self, block: int) -> list[GaussianMixture]:
        """The mixtures to go on from. A scalar's are fitted afresh until the blur is slight."""
        rungs = self.ladders[block] if self.ladders else []
        if rungs and rungs[0].dim > 1:
            return [best(rungs)]
        return rungs if self.blur < _SLIGHT_BLUR else []

    def blurred(self, y: np.ndarray) -> np.ndarray:
        return np.random.default_rng(0).normal(y, self.blur)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Pooled:
    """Each block's density, by block size: tables for scalars, and padded terms for vectors.

    Fits go from coarse to fine, on rows that are blurred less each time. Otherwise the first would
    learn the pattern in which the sources leak into each other, and hold them there.
    """

    densities: dict[int, Array]
    memory: Memory
    alpha: float = field(metadata={"static": True})

    @classmethod
    def fit(cls, y: np.ndarray, blocks: Blocks, alpha: float, memory: Memory | None = None) -> Self:
        # A rotation leaves leaks of about sqrt(n_columns / n_rows) in each column.
        memory = memory or Memory([], np.clip(2.5 * (y.shape[1] / len(y)) ** 0.5, 0.1, 0.3))
        y = memory.blurred(y)
        ladders: list[list[GaussianMixture]] = [[] for _ in blocks]

        def climb(first: int, stop: int) -> None:
            for i in range(first, stop):
                ladders[i] = fit_mixtures(y[:, blocks[i]], memory.start(i))

        share_rows(climb, len(blocks), None, cost=len(y))
        densities = {
            size: np.stack([(tabulate if size == 1 else _pad)(ladders[i]) for i in chosen])
            for size, chosen in by_size(blocks).items()
        }
        return cls(densities, Memory(ladders, memory.blur), alpha)

    def refit(self, y: np.ndarray, blocks: Blocks) -> Self:
        return self.fit(y, blocks, self.alpha, Memory(self.memory.ladders, self.memory.blur / 3))

    def entropies(self, y: Array, blocks: Blocks) -> dict[int, Array]:
        """Return each block's Rényi entropy, by block size."""

        def entropy(points: Array, density: Array) -> Array:
            surprise = _interpolate if points.shape[1] == 1 else _surprise
            return renyi_mean(surprise(points, density), self.alpha)

        return {
            size: map_blocks(entropy, stack(y, blocks, chosen), self.densities[size])
            for size, chosen in by_size(blocks).items()
        }


def _pad(rungs: list[GaussianMixture]) -> np.ndarray:
    terms = best(rungs).terms()
    padded = np.zeros((MAX_COMPONENTS + 1, terms.shape[1]))
    padded[:, 0] = -np.inf
    padded[: len(terms)] = terms
    return padded.reshape(-1, _CHUNK, terms.shape[1])


def _interpolate(points: Array, table: Array) -> Array:
    """Read a table through a quadratic spline, whose slope is continuous."""
    at = position(points[:, 0])
    cell = jnp.clip(at.astype(jnp.int32), 1, N_CELLS - 2)
    offset = at - cell - 0.5
    before, here, after = (table[cell + step] for step in (-1, 0, 1))
    return (
        here + offset * (after - before) / 2 + (offset**2 + 0.25) * (after + before - 2 * here) / 2
    )


def _surprise(points: Array, terms: Array) -> Array:
    """Minus the log density of a mixture.

    It equals the responsibility-weighted mean of the parts' log densities plus a term with no
    gradient, so only that mean is differentiated and no (n, n_parts) array is kept.
    """
    rows = monomials(points)
    log_density, mean_terms = _responsibilities(jax.lax.stop_gradient(rows), terms)
    return -log_density - jnp.sum(mean_terms * (rows - jax.lax.stop_gradient(rows)), axis=0)


def _responsibilities(rows: Array, terms: Array) -> tuple[Array, Array]:
    def add(i: int, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        top, total, weighted = carry
        logs = terms[i, :, :1] + terms[i, :, 1:] @ rows[1:]
        # Written out part by part, these fuse. XLA's reductions over a short axis take far longer.
        higher = reduce(jnp.maximum, logs, top)
        shares, fade = jnp.exp(logs - higher), jnp.exp(top - higher)
        slopes = sum(map(jnp.outer, terms[i].at[:, 0].set(0), shares))
        return higher, fade * total + sum(shares), fade * weighted + slopes

    used = jnp.isfinite(terms[:, 0, 0]).sum()
    start = jnp.full_like(rows[0], -jnp.inf), jnp.zeros_like(rows[0]), jnp.zeros_like(rows)
    top, total, weighted = jax.lax.fori_loop(0, used, add, start)
    return top + jnp.log(total), weighted / total

"""The built-in objectives once they are tuned to the data: blends of a fine and a coarse scale."""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from .._core.mixture import subsample
from ._entropy import fine_entropy, neighbour_entropy, neighbours, width
from ._pooled import Pooled, by_size, map_blocks, stack
from ._protocol import Array, Blocks

_NEGLIGIBLE = 0.2  # a smaller share does not repay a search
_static: Any = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AdaptedNeighbours:
    """Each block's entropy, from its neighbours by a `share` and from its mixture for the rest.

    A mixture whose entropy is `gap` nats above the neighbours' blurs the block's ridges by
    ``exp(gap)``, and so keeps ``exp(-2 gap)`` of its Fisher information. That is its weight.
    """

    pooled: Pooled
    shares: Array
    k: int = field(metadata=_static)
    traceable = True

    @classmethod
    def of(cls, pooled: Pooled, y: np.ndarray, blocks: Blocks, k: int) -> Self:
        # Rows that are repeated whole would pass for fine detail.
        distinct = np.sort(np.unique(y.sum(axis=1), return_index=True)[1])
        y, shares = pooled.memory.blurred(subsample(y[distinct])), np.zeros(len(blocks))
        for i, (block, mixture) in enumerate(zip(blocks, pooled.memory.mixtures, strict=True)):
            if len(block) > 1:  # On a line, the mixture's table is as fine as the neighbours are.
                gap = mixture.entropy - fine_entropy(y[:, block], max(width(k, len(y)) // 2, 1))
                shares[i] = -np.expm1(-2 * max(gap, 0))
        return cls(pooled, np.where(shares < _NEGLIGIBLE, 0, shares), k)

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Self:
        return self.of(self.pooled.refit(y, blocks), y, blocks, self.k)

    def search(self, y: Array, blocks: Blocks) -> dict[int, Array]:
        xp, k = y.__array_namespace__(), width(self.k, len(y))

        def find(i: int) -> Array:
            if xp is np and not self.shares[i]:
                return np.zeros((len(y), k), np.int32)
            return neighbours(y[:, blocks[i]], k)

        groups = by_size(blocks).items()
        return {size: xp.stack([find(i) for i in chosen]) for size, chosen in groups if size > 1}

    def evaluate(self, y: Array, blocks: Blocks, graph: dict[int, Array]) -> Array:
        def fine(points: Array, ends: Array, share: Array) -> Array:
            return jax.lax.cond(
                share > 0,
                lambda: share * neighbour_entropy(points, ends, self.pooled.alpha),
                lambda: jnp.zeros_like(share),
            )

        total, coarse = 0, self.pooled.entropies(y, blocks)
        for size, chosen in by_size(blocks).items():
            shares = self.shares[np.array(chosen)]
            total += (1 - shares) @ coarse[size]
            if size > 1:
                total += map_blocks(fine, stack(y, blocks, chosen), graph[size], shares).sum()
        return total


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AdaptedRanks:
    """REGO by a `share`, and the mixtures' entropies for the rest.

    REGO's joint term ties all the blocks together, so the smoothest of them sets the share.
    """

    pooled: Pooled
    share: Array
    rego: Any = field(metadata=_static)

    @property
    def traceable(self) -> bool:
        return self.rego.traceable

    @classmethod
    def of(cls, pooled: Pooled, rego: Any) -> Self:
        negentropy = min(mixture.negentropy for mixture in pooled.memory.mixtures)
        return cls(pooled, np.array(np.expm1(-max(negentropy, 0)) ** 2), rego)

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Self:
        return self.of(self.pooled.refit(y, blocks), self.rego)

    def search(self, y: Array, blocks: Blocks) -> Any:
        return self.rego.search(y, blocks)

    def evaluate(self, y: Array, blocks: Blocks, graph: Any) -> Array:
        coarse = sum(part.sum() for part in self.pooled.entropies(y, blocks).values())
        return self.share * self.rego.evaluate(y, blocks, graph) + (1 - self.share) * coarse

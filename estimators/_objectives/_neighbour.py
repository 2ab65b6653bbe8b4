"""The sum of the blocks' neighbour entropies, as an objective."""

import numpy as np

from ._entropy import neighbour_entropy, neighbours, width
from ._protocol import Array, Blocks, Contrast


class NeighbourObjective:
    """Makes `KNN` a `Contrast`."""

    k: int
    alpha: float | None
    traceable = True

    def search(self, y: Array, blocks: Blocks) -> tuple[Array, ...]:
        """Find each row's ``4 k`` nearest neighbours within each block."""
        return tuple(neighbours(y[:, block], width(self.k, len(y))) for block in blocks)

    def evaluate(self, y: Array, blocks: Blocks, graph: tuple[Array, ...]) -> Array:
        """Sum the blocks' Rényi entropies, up to a constant.

        Minus the log density at a row is the mean, over its neighbours, of
        ``d / 2 * log(r ** 2 + 0.3 * mean(r ** 2))``. At ``alpha=1`` the sum is the information
        between the blocks plus a constant. At other orders it is a different contrast, which
        is also stationary where the blocks are independent.
        """
        return sum(
            neighbour_entropy(y[:, block], ends, self.alpha or 1.0)
            for block, ends in zip(blocks, graph, strict=True)
        )

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Contrast:
        """Choose each block's scale: pooled neighbourhoods, and single ones for finer detail."""
        from ._adapted import AdaptedNeighbours, Pooled

        return AdaptedNeighbours.of(Pooled.fit(y, blocks, self.alpha or 1.0), y, blocks, self.k)

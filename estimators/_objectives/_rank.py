"""REGO as an objective: graph entropies of the blocks' ranks, less that of all the ranks."""

from math import isqrt
from typing import Any

import numpy as np

from .._core.graphs import edges
from ._entropy import edge_entropy, neighbour_entropy, neighbours, width
from ._protocol import Array, Blocks, Contrast

_DEFAULT_ALPHA = 0.9


class RankObjective:
    """Makes `REGO` a `Contrast`."""

    graph: Any
    k: int
    alpha: float | None
    robust = True

    @property
    def traceable(self) -> bool:
        """Whether `search` can run on a GPU."""
        return self.graph == "knn"

    def search(self, y: Array, blocks: Blocks) -> tuple[Any, ...]:
        """Sort each column, and find the graphs on the smoothed ranks."""
        xp = y.__array_namespace__()
        order = xp.astype(xp.argsort(y, axis=0, stable=True), xp.int32)
        knots = _knots(y, order)
        cells = [xp.searchsorted(k[1:-1], column) for k, column in zip(knots.T, y.T, strict=True)]
        sorting = order, xp.astype(xp.stack(cells, axis=1), xp.int32)
        cube = _smooth_ranks(y, *sorting)
        return sorting, tuple(self._connect(cube[:, space]) for space in _spaces(blocks))

    def evaluate(self, y: Array, blocks: Blocks, graph: tuple[Any, ...]) -> Array:
        """Sum the blocks' copula entropies and subtract the joint one, up to a constant.

        Hard ranks have no gradient, so this differentiates a piecewise linear distribution
        function, whose knots are means of runs of the sorted column and move with it. The order
        is 0.9 unless set. The value tends to the information between the blocks as it tends to 1.
        """
        sorting, graphs = graph
        cube = _smooth_ranks(y, *sorting)
        entropy = neighbour_entropy if self.graph == "knn" else edge_entropy
        *parts, joint = (
            entropy(cube[:, space], found, self._order())
            for space, found in zip(_spaces(blocks), graphs, strict=True)
        )
        return sum(parts) - joint

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Contrast:
        """Hand over to pooled neighbourhoods as far as the blocks are too smooth for a graph."""
        from ._adapted import AdaptedRanks, Pooled

        return AdaptedRanks.of(Pooled.fit(y, blocks, self._order()), self)

    def _order(self) -> float:
        alpha = self.alpha or _DEFAULT_ALPHA
        if alpha > 1 or (alpha == 1 and self.graph != "knn"):
            raise ValueError(
                f"REGO with graph={self.graph!r} is not defined at alpha={alpha}. "
                "Lower alpha below 1, or use KNN."
            )
        return alpha

    def _connect(self, points: Array) -> Array:
        n, d = points.shape
        if self.graph == "knn":
            return neighbours(points, width(self.k, n))
        return edges(points, self.graph, k=self.k, power=d * (1 - self._order()))


def _spaces(blocks: Blocks) -> Blocks:
    """The blocks that have a copula, and then all the columns together."""
    return (*(block for block in blocks if len(block) > 1), sum(blocks, ()))


def _knots(y: Array, order: Array) -> Array:
    """Each column's least value, the means of equal runs of its sorted values, and its greatest."""
    xp = y.__array_namespace__()
    ordered = xp.take_along_axis(y, order, axis=0)
    n_runs = max(isqrt(len(y)) // 2, 1)
    spare = len(y) % n_runs
    runs = xp.reshape(ordered[spare // 2 :][: len(y) - spare], (n_runs, -1, y.shape[1]))
    return xp.concat([ordered[:1], xp.mean(runs, axis=1), ordered[-1:]])


def _smooth_ranks(y: Array, order: Array, cells: Array) -> Array:
    """Interpolate between the knots, onto an interval on which a uniform law has variance 1."""
    xp = y.__array_namespace__()
    knots = _knots(y, order)
    n_runs = len(knots) - 2
    levels = xp.asarray(np.r_[0, np.arange(n_runs) + 0.5, n_runs] * 12**0.5 / n_runs)
    low, high = (xp.take_along_axis(knots, cells + step, axis=0) for step in (0, 1))
    along = (y - low) / (high - low + 1e-6)
    return levels[cells] + along * (levels[cells + 1] - levels[cells])

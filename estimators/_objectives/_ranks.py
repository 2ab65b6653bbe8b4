"""REGO as an objective: a graph's entropy of the copula, plus the entropies of the margins."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from .._core.formulas import Array
from .._kernels.entropies import RESOLUTION
from .._kernels.graphs import edges
from ._blend import Blend
from ._edges import entropy_from_edges, entropy_from_neighbours, find_neighbours
from ._likelihood import GMM
from ._protocol import Objective, State

_DEFAULT_ALPHA = 0.9  # near Shannon's order, at which only the graph "knn" is defined


class Ranks(NamedTuple):
    """The discrete part of a block's ranks."""

    order: Array  # (n, d): the rows that sort each column
    cells: Array  # (n, d): the knot below each value
    graph: Array | None = None  # on the smoothed ranks; a scalar has no copula, and so none


class RankObjective(Objective):
    """Makes `REGO` an `Objective`."""

    graph: Any
    k: int
    alpha: float | None
    robust = True

    @property
    def traceable(self) -> bool:
        """Whether `refresh` can run on a GPU."""
        return self.graph in ("knn", "mst")

    def refresh(self, state: State, y: Array) -> Ranks:
        """Sort each column, and find the graph on the smoothed ranks."""
        xp, (_, d) = y.__array_namespace__(), y.shape
        order = xp.astype(xp.argsort(y, axis=0, stable=True), xp.int32)
        knots = _knots(y, order)
        cells = [xp.searchsorted(k[1:-1], column) for k, column in zip(knots.T, y.T, strict=True)]
        ranks = Ranks(order, xp.astype(xp.stack(cells, axis=1), xp.int32))
        if d == 1:
            return ranks
        cube = _smooth_ranks(y, knots, ranks.cells)
        if self.graph == "knn":
            return ranks._replace(graph=find_neighbours(cube, self.k))
        if self.graph == "mst" and not isinstance(y, np.ndarray):
            from ._traced_tree import spanning_tree

            return ranks._replace(graph=spanning_tree(cube))
        return ranks._replace(graph=edges(cube, self.graph, k=1, power=d * (1 - self._alpha())))

    def value(self, state: Ranks, y: Array) -> Array:
        """Return the copula's Rényi entropy plus the margins' Shannon entropies, up to a constant.

        Hard ranks have no gradient, so this differentiates a piecewise linear distribution
        function, whose knots are means of runs of the sorted column and move with it. Its slopes
        give the margins' entropies. The order is 0.9 unless set.
        """
        xp, alpha = y.__array_namespace__(), self._alpha()
        knots = _knots(y, state.order)
        margins = xp.sum(np.diff(_levels(knots))[:, None] * xp.log(_widths(knots)))
        if state.graph is None:
            return margins
        entropy = entropy_from_neighbours if self.graph == "knn" else entropy_from_edges
        return margins + entropy(_smooth_ranks(y, knots, state.cells), state.graph, alpha)

    def blended(self) -> Blend:
        """Return the blend with a Gaussian mixture that ``ISA(adaptive=True)`` minimises."""
        return Blend(self, GMM(alpha=self._alpha()), share="negentropy")

    def _alpha(self) -> float:
        alpha = self.alpha or _DEFAULT_ALPHA
        if alpha > 1 or (alpha == 1 and self.graph != "knn"):
            raise ValueError(
                f"REGO with graph={self.graph!r} is not defined at alpha={alpha}. "
                "Lower alpha below 1, or use KNN."
            )
        return alpha


def _knots(y: Array, order: Array) -> Array:
    """Each column's least value, the means of equal runs of its sorted values, and its greatest."""
    xp = y.__array_namespace__()
    ordered = xp.take_along_axis(y, order, axis=0)
    n_runs = max(isqrt(len(y)) // 2, 1)
    spare = len(y) % n_runs
    runs = xp.reshape(ordered[spare // 2 :][: len(y) - spare], (n_runs, -1, y.shape[1]))
    return xp.concat([ordered[:1], xp.mean(runs, axis=1), ordered[-1:]])


def _levels(knots: Array) -> np.ndarray:
    """The distribution function at the knots."""
    n_runs = len(knots) - 2
    return np.r_[0, np.arange(n_runs) + 0.5, n_runs] / n_runs


def _widths(knots: Array) -> Array:
    return knots[1:] - knots[:-1] + RESOLUTION**0.5


def _smooth_ranks(y: Array, knots: Array, cells: Array) -> Array:
    """Interpolate between the knots, onto an interval on which a uniform law has variance 1."""
    xp = y.__array_namespace__()
    levels = xp.asarray(12**0.5 * _levels(knots))
    low, width = (xp.take_along_axis(table, cells, axis=0) for table in (knots, _widths(knots)))
    return levels[cells] + (y - low) / width * (levels[cells + 1] - levels[cells])

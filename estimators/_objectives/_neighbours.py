"""The nearest-neighbour entropy of a block, as an objective."""

import numpy as np

from .._core.formulas import Array
from .._kernels.entropies import neighbour_entropy
from .._kernels.mixture import subsample
from ._blend import Blend
from ._edges import entropy_from_neighbours, find_neighbours
from ._likelihood import GMM
from ._protocol import Objective, State, merge_penalty

_ENOUGH_ROWS = 4096


class NeighbourObjective(Objective):
    """Makes `KNN` an `Objective`."""

    k: int
    alpha: float | None
    traceable = True

    def refresh(self, state: State, y: Array) -> Array:
        """Find each row's ``4 k`` nearest neighbours."""
        return find_neighbours(y, self.k)

    def value(self, state: Array, y: Array) -> Array:
        """Return the Rényi entropy, up to a constant. The order is 1 unless set.

        Minus the log density at a row is the mean, over its neighbours at distances ``r``, of
        ``d / 2 * log(r ** 2 + 0.3 * mean(r ** 2))``.
        """
        return entropy_from_neighbours(y, state, self.alpha or 1.0)

    def score(self, state: State, y: Array) -> Array:
        """Return Kozachenko and Leonenko's entropy."""
        points = y
        if isinstance(y, np.ndarray):  # Rows that are repeated whole would pass for fine detail.
            # A tree saves little beyond four dimensions, so fewer rows are searched there.
            some = subsample(y)[:: 2 if y.shape[1] > 4 and len(y) > _ENOUGH_ROWS else 1]
            distinct = some[np.sort(np.unique(some.sum(axis=1), return_index=True)[1])]
            points = distinct if len(distinct) > self.k else y
        return neighbour_entropy(points, min(self.k, len(y) - 1)) + merge_penalty(*points.shape)

    def blended(self) -> Blend:
        """Return the blend with a Gaussian mixture that ``ISA(adaptive=True)`` minimises."""
        return Blend(self, GMM(alpha=self.alpha or 1.0))

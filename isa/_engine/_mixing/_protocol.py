"""What the descent asks of a mixing model."""

from typing import Any, Protocol

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ..._data._batches import Batch

Params = Any  # arrays, nested in tuples at will
Chart = Any  # the same: whatever `retract` needs to know about the point that it steps from


class MixingModel(Protocol):
    """How parameters turn rows into sources, and how they may change.

    A model is a hashable object of settings. JAX traces `demix`, `retract` and `step_size`. A step
    is shaped like the parameters, and zero stays where the chart was made.
    """

    def demix(self, params: Params, rows: Array) -> tuple[Array, Array]:
        """Return real sources (n, n_columns) in block order, and the map's log-determinant."""

    def mix(self, params: Params, sources: Array) -> Array:
        """Undo `demix`."""

    def normalise(self, params: Params, blocks: Blocks) -> Params:
        """Return the nearest parameters of this model under which each block is white."""

    def precondition(self, params: Params, blocks: Blocks, sources: Batch, scores: Array) -> Chart:
        """Choose coordinates around `params` in which the loss's Hessian is nearly the identity.

        `scores` is the gradient of the summed loss at each row of the `sources`.
        """

    def retract(self, chart: Chart, step: Params) -> Params:
        """Return the parameters that a step leads to."""

    def step_size(self, chart: Chart, step: Params) -> Array:
        """Return the largest share of any source that a step adds to another."""

    def n_free(self, blocks: Blocks) -> int:
        """Count the directions in which the parameters change the subspaces."""

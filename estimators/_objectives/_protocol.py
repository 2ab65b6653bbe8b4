"""What an optimiser asks of an estimator."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

Array = Any  # a NumPy or a JAX array
Blocks = tuple[tuple[int, ...], ...]  # the column numbers of each block


@runtime_checkable
class Contrast(Protocol):
    """A measure of the dependence between blocks of columns that `isa.ISA` can minimise.

    It must be hashable, as a frozen dataclass of settings is, and may leave out any term that is
    constant over linear maps of determinant 1, such as the joint entropy. Three members are
    optional:

    ``adapt(y, blocks)``
        Returns the contrast to use for the next few steps, tuned to these data.
    ``robust``
        If true, wild rows are left out of the whitening and of the fit.
    ``traceable``
        If true, `search` also works on traced JAX arrays, so a descent can stay on a GPU.

    `check_contrast` tests an implementation.
    """

    def search(self, y: np.ndarray, blocks: Blocks) -> Any:
        """Find neighbours, edges or orderings among the rows of `y`, shape (n, n_columns).

        Returns int32 arrays, nested in tuples at will, whose shapes depend only on the shape of
        `y` and on `blocks`.
        """

    def evaluate(self, y: Array, blocks: Blocks, graph: Any) -> Array:
        """Score the dependence between the blocks as a scalar, holding `graph` fixed.

        Functions come from ``y.__array_namespace__()``, so that JAX can differentiate it.
        """

"""Contrasts, which score all the blocks at once, and any objective in that form."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from .._core.blocks import Blocks
from .._core.formulas import Array
from ._protocol import Objective, State


@runtime_checkable
class Contrast(Protocol):
    """A measure of the dependence between blocks of columns that `isa.ISA` can minimise.

    Unlike an `Objective`, it need not be a sum over the blocks. It must be hashable, as a frozen
    dataclass of settings is, and may leave out any term that is constant over linear maps of
    determinant 1, such as the joint entropy. Three members are optional:

    ``adapt(y, blocks)``
        Returns the contrast to use for the next few steps, tuned to these data.
    ``robust``, ``traceable``
        As for an `Objective`, with `search` in place of ``refresh``.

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


@dataclass(frozen=True)
class BlockSum:
    """The sum of an objective over the blocks, as a `Contrast`."""

    objective: Objective
    # `evaluate` gets the states from `search`, so compiled code does not depend on these.
    states: tuple[State, ...] | None = field(default=None, compare=False)

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Self:
        """Fit each block. Until this is called, every search does so afresh."""
        if self.states is None:
            return replace(self, states=tuple(self.objective.init(y[:, b]) for b in blocks))
        pairs = zip(self.states, blocks, strict=True)
        return replace(self, states=tuple(self.objective.refit(s, y[:, b]) for s, b in pairs))

    def search(self, y: Array, blocks: Blocks) -> tuple[State, ...]:
        states = self.states or [self.objective.init(y[:, block]) for block in blocks]
        pairs = zip(states, blocks, strict=True)
        return tuple(self.objective.refresh(state, y[:, block]) for state, block in pairs)

    def evaluate(self, y: Array, blocks: Blocks, graph: tuple[State, ...]) -> Array:
        pairs = zip(graph, blocks, strict=True)
        return sum(self.objective.value(state, y[:, block]) for state, block in pairs)


class GraphObjective(Objective):
    """An objective whose whole state is a graph. It is also a `Contrast`."""

    def blended(self) -> Objective:
        """Return the blend with a Gaussian mixture that `isa.ISA` minimises by default."""
        raise NotImplementedError

    def search(self, y: Array, blocks: Blocks) -> tuple[State, ...]:
        """Find each block's graph."""
        return BlockSum(self).search(y, blocks)

    def evaluate(self, y: Array, blocks: Blocks, graph: tuple[State, ...]) -> Array:
        """Sum the blocks' entropies, up to a constant."""
        return BlockSum(self).evaluate(y, blocks, graph)

    def adapt(self, y: np.ndarray, blocks: Blocks) -> Contrast:
        """Return `blended`, fitted to these blocks."""
        return BlockSum(self.blended()).adapt(y, blocks)

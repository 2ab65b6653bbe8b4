"""What the optimiser asks of a mixing model."""

from collections.abc import Hashable
from typing import Protocol, Self

import numpy as np

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ..._data._batches import Batch


class Preconditioner(Protocol):
    """Coordinates in which the loss's Hessian is nearly the identity, as a tuple of arrays."""

    def change(self, step: Array) -> Array:
        """Map a step in them, linearly, to a relative change of the demixing matrix."""

    def size(self, change: Array) -> Array:
        """Return the largest share of any source that a change adds to another."""

    def padded(self, width: int) -> Self:
        """Return the same for matrices that are padded with zeros to this width."""


class MixingModel(Hashable, Protocol):
    """Which square matrices may demix the white rows, and how they may change.

    A model is a hashable object of settings. JAX traces `retract`.
    """

    def normalise(self, matrix: np.ndarray, blocks: Blocks) -> np.ndarray:
        """Return the nearest matrix of this model, with its free scales fixed."""

    def precondition(
        self, matrix: Array, blocks: Blocks, sources: Batch, scores: Array
    ) -> Preconditioner:
        """Estimate the Hessian from the `scores`: the summed loss's gradient at each row."""

    def retract(self, matrix: Array, change: Array) -> Array:
        """Return ``exp(change) @ matrix``, closely enough for steps along a line to add up."""

    def n_free(self, blocks: Blocks) -> int:
        """Count the directions in which the matrix changes the subspaces."""


def padded(matrix: np.ndarray, width: int) -> np.ndarray:
    """Set a square matrix in the corner of one of zeros."""
    wider = np.zeros((width, width))
    wider[: len(matrix), : len(matrix)] = matrix
    return wider

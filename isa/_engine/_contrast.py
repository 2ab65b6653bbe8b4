"""Let an `estimators.Contrast`, which scores all the blocks at once, serve as an objective."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from estimators import Contrast, Objective
from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from ._traced import double_precision


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    """A contrast that holds only settings, which JAX compiles into the code."""

    contrast: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.contrast, name)


class State(NamedTuple):
    contrast: Any  # as last adapted
    graph: Any = ()


@dataclass(frozen=True)
class ContrastObjective(Objective):
    """The contrast as one entropy of all the columns.

    It may or may not include the joint entropy, so it is shown rows scaled to a covariance of
    determinant 1, and the log volume of the true ones is added.
    """

    contrast: Contrast
    blocks: Blocks
    adaptive: bool

    def init(self, y: np.ndarray) -> State:
        return self.refit(State(self.contrast), y)

    def refit(self, state: State, y: np.ndarray) -> State:
        contrast = (
            state.contrast.contrast if isinstance(state.contrast, _Static) else state.contrast
        )
        if self.adaptive and hasattr(contrast, "adapt"):
            contrast = contrast.adapt(_unit_volume(y)[0], self.blocks)
        settings_only = isinstance(contrast, tuple) or jax.tree_util.all_leaves([contrast])
        return State(_Static(contrast) if settings_only else contrast)

    def refresh(self, state: State, y: Array) -> State:
        return state._replace(graph=state.contrast.search(_unit_volume(y)[0], self.blocks))

    def value(self, state: State, y: Array) -> Array:
        scaled, log_volume = _unit_volume(y)
        return state.contrast.evaluate(scaled, self.blocks, state.graph) + log_volume

    def score(self, state: State, y: np.ndarray) -> float:
        """Return the value, which compares only groupings of the same sizes."""
        with double_precision(on_device=False):
            return float(self.value_and_gradient(self.refresh(state, y), y)[0])


def _unit_volume(y: Array) -> tuple[Array, Array]:
    xp = y.__array_namespace__()
    log_volume = xp.linalg.slogdet(y.T @ y / len(y))[1] / 2
    return y * xp.exp(-log_volume / y.shape[1]), log_volume

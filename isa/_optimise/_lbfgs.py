"""L-BFGS with backtracking, for values that a changing graph makes slightly rough."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from estimators._core.formulas import Array

from ._protocol import Point

_DIRECTION = optax.scale_by_lbfgs(memory_size=10)
_blank_memory = jax.jit(_DIRECTION.init).eval_shape


class State(NamedTuple):
    """An `OptimiserState`, and what L-BFGS remembers. `gradient` and `move` are flat."""

    point: Point
    value: Array
    trial: Point
    n_accepted: Array
    promise: Array
    gradient: Array
    move: Array  # from the point to the trial
    memory: Any
    lowest: Array
    n_since_lowest: Array


@dataclass(frozen=True)
class LBFGS:
    """An `Optimiser` that takes its directions from Optax."""

    longest: float = 0.3  # the size of a move, beyond which no quadratic model holds
    patience: int = 6  # steps without a new lowest value
    shortening: float = 3.0  # of a move that failed

    def init(self, point: Point) -> State:
        # In NumPy, because each new shape would compile every one of JAX's small operations.
        zero, far = np.zeros(sum(map(np.size, jax.tree.leaves(point)))), np.float64(np.inf)
        memory = jax.tree.map(lambda s: np.zeros(s.shape, s.dtype), _blank_memory(zero))
        return State(point, far, point, np.int32(0), far, zero, zero, memory, far, np.int32(0))

    def step(
        self, state: State, value: Array, gradient: Point, size: Callable[[Point], Array]
    ) -> State:
        (trial, unravel), (slope, _) = ravel_pytree(state.trial), ravel_pytree(gradient)
        direction, memory = _DIRECTION.update(slope, state.memory, trial)
        # A new graph can make the curvature look negative.
        move = -jnp.where(direction @ slope > 0, direction, slope)
        # A graph makes the value jump by more than a short step changes it. So a trial also counts
        # while it keeps half of the slope, and the next one then goes twice as far.
        downhill = slope @ state.move < state.gradient @ state.move / 2
        stretch = jnp.maximum(1, 2 * downhill * jnp.linalg.norm(state.move) / jnp.linalg.norm(move))
        accepted = state._replace(
            point=state.trial,
            value=value,
            n_accepted=state.n_accepted + 1,
            gradient=slope,
            move=move * jnp.minimum(stretch, self.longest / size(unravel(move))),
            memory=memory,
            lowest=jnp.minimum(value, state.lowest),
            n_since_lowest=jnp.where(value < state.lowest, 0, state.n_since_lowest + 1),
        )
        shortened = state._replace(move=state.move / self.shortening)
        lower = ((value < state.value) | downhill) & jnp.isfinite(value + slope.sum())
        state = jax.tree.map(lambda a, b: jnp.where(lower, a, b), accepted, shortened)
        promise = jnp.nan_to_num(-state.move @ state.gradient / 2)
        return state._replace(
            trial=unravel(ravel_pytree(state.point)[0] + state.move),
            promise=jnp.where(state.n_since_lowest < self.patience, promise, 0),
        )

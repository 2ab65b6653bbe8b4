"""Optax's L-BFGS with backtracking, for values that a changing graph makes slightly rough.

`optax.lbfgs` searches along a line inside one update, and so must trace the loss. This one takes
one value an update, and goes back with the next if that was no better. So graphs can be searched,
and batches read, on the host between its updates.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

_PATIENCE = 6  # accepted steps without a new lowest value, after which only roughness is left
_SHORTENING = 3  # of a step that failed


class LBFGSState(NamedTuple):
    """`memory` also holds the point that was last accepted, and the gradient there."""

    memory: Any  # an `optax.ScaleByLBFGSState`
    value: jax.Array
    lowest: jax.Array
    n_since_lowest: jax.Array
    accepted: jax.Array  # whether the last point was
    predicted_decrease: jax.Array  # by the next step; 0 once the steps have stalled


def lbfgs() -> optax.GradientTransformationExtraArgs:
    """Minimise over one array, whose Hessian should be near the identity."""
    quasi_newton = optax.scale_by_lbfgs()

    def init(params: Any) -> LBFGSState:
        highest, memory = jnp.full((), jnp.inf, params.dtype), quasi_newton.init(params)
        return LBFGSState(memory, highest, highest, jnp.int32(0), jnp.bool(False), highest)

    def update(
        gradient: Any, state: Any, params: Any, *, value: jax.Array, **unused: Any
    ) -> tuple[jax.Array, LBFGSState]:
        memory, step = state.memory, params - state.memory.params
        slope, slope_before = jnp.vdot(gradient, step), jnp.vdot(memory.updates, step)
        # A graph makes the value jump by more than a short step changes it. So a step also counts
        # while it keeps half of the slope, and the next one then goes twice as far.
        steep = slope < slope_before / 2
        accepted = ((value < state.value) | steep) & jnp.isfinite(value + slope)

        # A new graph can make the curvature look negative. Such a step is not remembered.
        unmoved = memory._replace(params=params, updates=gradient)
        memory = optax.tree.where(slope > slope_before, memory, unmoved)
        direction, memory = quasi_newton.update(gradient, memory, params)
        least = 2 * jnp.linalg.norm(step) / jnp.linalg.norm(direction)
        onward = -direction * jnp.where(steep, jnp.maximum(least, 1), 1)
        moved = state._replace(
            memory=memory,
            value=value,
            lowest=jnp.minimum(value, state.lowest),
            n_since_lowest=jnp.where(value < state.lowest, 0, state.n_since_lowest + 1),
        )

        state = optax.tree.where(accepted, moved, state)
        step = jnp.where(accepted, onward, step / _SHORTENING) * (state.n_since_lowest < _PATIENCE)
        decrease = -jnp.vdot(step, state.memory.updates) / 2
        state = state._replace(accepted=accepted, predicted_decrease=decrease)
        return state.memory.params + step - params, state

    return optax.GradientTransformationExtraArgs(init, update)

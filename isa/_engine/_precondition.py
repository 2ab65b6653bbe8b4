"""The preconditioner, as an Optax transformation around any optimiser."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from ._mixing._protocol import Preconditioner

_LARGEST_CHANGE = 0.3  # the leak of one source into another, beyond which no quadratic model holds


class PreconditionedState(NamedTuple):
    position: jax.Array  # the sum of the inner optimiser's updates, which it sees as its parameters
    decrement: jax.Array  # the decrease that Newton's step predicted at the last gradient
    inner: optax.OptState


def preconditioned(
    optimizer: optax.GradientTransformation,
) -> optax.GradientTransformationExtraArgs:
    """Run an optimiser in coordinates where the Fisher information is the identity.

    A learning rate then means the same on any data, and ``optax.sgd(1)`` is Fisher's scoring.
    `value_fn` takes a relative change of the matrix, and `scale` shortens the update.
    """
    inner = optax.with_extra_args_support(optimizer)

    def init(params: Any) -> PreconditionedState:
        origin = jnp.zeros_like(params)
        return PreconditionedState(origin, jnp.zeros((), origin.dtype), inner.init(origin))

    def update(
        gradient: Any,
        state: Any,
        params: Any = None,
        *,
        preconditioner: Preconditioner,
        value: jax.Array,
        value_fn: Callable[[jax.Array], jax.Array],
        scale: float = 1.0,
    ) -> tuple[jax.Array, PreconditionedState]:
        position = state.position
        (slope,) = jax.linear_transpose(preconditioner.change, position)(gradient)
        step, inner_state = inner.update(
            slope,
            state.inner,
            position,
            value=value,
            grad=slope,
            value_fn=lambda point: value_fn(preconditioner.change(point - position)),
        )
        change = preconditioner.change(step)
        factor = jnp.minimum(scale, _LARGEST_CHANGE / preconditioner.size(change))
        decrement = jnp.vdot(slope, slope) / 2
        return factor * change, PreconditionedState(
            position + factor * step, decrement, inner_state
        )

    return optax.GradientTransformationExtraArgs(init, update)

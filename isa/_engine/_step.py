"""One step of any Optax optimiser on a demixing matrix, in pure JAX.

It serves two loops: `lax.scan` in `isa.functional`, and the host's in `_descent`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import optax

from estimators._core.formulas import Array

from ._lbfgs import LBFGSState, lbfgs
from ._mixing._protocol import MixingModel, Preconditioner
from ._precondition import PreconditionedState, preconditioned

Optimizer: TypeAlias = str | optax.GradientTransformation

# In the preconditioner's coordinates, a step of 1 changes the loss by about half a nat.
OPTIMIZERS = {"lbfgs": lbfgs(), "adam": optax.adam(0.05), "sgd": optax.sgd(0.5, momentum=0.5)}


class Iterate(NamedTuple):
    """A demixing matrix, and what the optimiser remembers of the way there."""

    matrix: Array
    optimizer: PreconditionedState


def choose_optimizer(optimizer: Optimizer) -> optax.GradientTransformation:
    if isinstance(optimizer, optax.GradientTransformation):
        return optimizer
    if isinstance(optimizer, optax.MultiSteps):
        return optimizer.gradient_transformation()
    if isinstance(optimizer, str) and optimizer in OPTIMIZERS:
        return OPTIMIZERS[optimizer]
    raise ValueError(
        f"optimizer={optimizer!r} is unknown. Choose from {', '.join(map(repr, OPTIMIZERS))}, or "
        "pass an Optax optimiser, such as optax.adam(0.02)."
    )


def init(optimizer: optax.GradientTransformation, matrix: jax.Array) -> Iterate:
    state: Any = preconditioned(optimizer).init(matrix)
    return Iterate(matrix, state)


def step(
    mixing: MixingModel,
    optimizer: optax.GradientTransformation,
    iterate: Iterate,
    value: jax.Array,
    gradient: jax.Array,
    preconditioner: Preconditioner,
    value_fn: Callable[[jax.Array], jax.Array],
    restart: jax.Array,
    scale: float = 1.0,
) -> Iterate:
    """Move the matrix, given the loss's value and gradient there.

    The optimiser sees the relative gradient, and its update ``E`` leads to ``exp(E) @ matrix``.
    Only a line search calls `value_fn`, the loss at another matrix. `restart` says that the loss
    has been fitted anew, and `scale` shortens the step.
    """
    state = iterate.optimizer
    if isinstance(state.inner, LBFGSState):  # Others go on, since they may follow a schedule.
        state = optax.tree.where(restart, init(optimizer, iterate.matrix).optimizer, state)
    retract = partial(mixing.retract, iterate.matrix)
    change, moved = preconditioned(optimizer).update(
        gradient @ iterate.matrix.T,
        state,
        value=value,
        preconditioner=preconditioner,
        value_fn=lambda change: value_fn(retract(change)),
        scale=scale,
    )
    return Iterate(retract(change), PreconditionedState(*moved))

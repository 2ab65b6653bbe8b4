"""One step of the descent, as pure JAX functions: Optax's L-BFGS in a chart around a matrix."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.linalg import block_diag

from estimators._objectives import Blocks

Array = Any
MOST_STEPS = 60
_PATIENCE = 6  # steps without a new lowest value
_LONGEST = 0.3  # the largest entry of one step's relative change
_LEAST_CURVATURE = 0.02  # between nearly Gaussian blocks there is none
_LBFGS = optax.scale_by_lbfgs(memory_size=10)


class Chart(NamedTuple):
    """Coordinates around `origin` in which the objective's Hessian is nearly the identity."""

    origin: Array
    basis: Array  # block-diagonal and orthogonal
    direct: Array
    crossed: Array
    opening: Array = 0.0  # the least length of the first step, as for `_LONGEST`

    def change(self, theta: Array) -> Array:
        """The relative change: zero inside the blocks, and skew if the chart is of rotations."""
        return self.basis @ (self.direct * theta + self.crossed * theta.T) @ self.basis.T

    def matrix(self, theta: Array) -> Array:
        """Cayley's transform, scaled to keep the determinant and with it the joint entropy."""
        half, eye = self.change(theta) / 2, jnp.eye(len(theta))
        move = jnp.linalg.solve(eye - half, eye + half)
        return move @ self.origin * jnp.exp(-jnp.linalg.slogdet(move)[1] / len(theta))


def chart(
    origin: np.ndarray, y: np.ndarray, scores: np.ndarray, blocks: Blocks, relaxed: bool
) -> Chart:
    """Build a chart from the Fisher information of the `scores`, the gradient at each row of `y`.

    Between independent blocks, and in the eigenvectors of each block's information, the Hessian
    couples entry (i, j) only to (j, i), through the matrix ``[[h_ij, 1], [1, h_ji]]``.
    """
    basis = block_diag(*(np.linalg.eigh(scores[:, b].T @ scores[:, b])[1] for b in blocks))
    between = 1 - block_diag(*(np.ones((len(b), len(b))) for b in blocks))
    h = np.maximum(((scores @ basis) ** 2).T @ (y @ basis) ** 2 / len(y), 1)
    if not relaxed:
        direct = between / np.sqrt(2 * np.maximum(h + h.T - 2, 2 * _LEAST_CURVATURE))
        return Chart(origin, basis, direct, -direct)
    values, vectors = np.linalg.eigh(
        np.stack([h, between, between, h.T], -1).reshape(*h.shape, 2, 2)
    )
    roots = np.einsum(
        "ijk,ijk,ijlk->lij", vectors[:, :, 0], np.maximum(values, _LEAST_CURVATURE) ** -0.5, vectors
    )
    return Chart(origin, basis, *(between * roots))


class State(NamedTuple):
    """The best point so far, and the next one to try."""

    theta: Array
    value: Array
    gradient: Array
    move: Array
    trial: Array  # the matrix at theta + move
    memory: Any
    values: Array  # at the start and after each step taken
    n_values: Array
    done: Array


def begin(origin: np.ndarray) -> State:
    """A state whose first trial is the origin itself."""
    zero = np.zeros_like(origin)
    memory = jax.tree.map(lambda s: np.zeros(s.shape, s.dtype), _blank_memory(zero))
    values = np.full(MOST_STEPS + 1, np.inf)
    return State(
        zero, np.float64(np.inf), zero, zero, origin, memory, values, np.int32(0), np.False_
    )


_blank_memory = jax.jit(_LBFGS.init).eval_shape


@jax.jit
def advance(
    chart: Chart, state: State, value: Array, slope: Array, enough: Array, limit: Array
) -> State:
    """Take the trial if it is lower, or else shorten it. `slope` is the gradient in the matrix.

    The descent is done when a move promises to gain less than `enough`, or after `limit` steps.
    """
    theta = state.theta + state.move
    (gradient,) = jax.vjp(chart.matrix, theta)[1](slope)
    direction, memory = _LBFGS.update(gradient, state.memory, theta)
    # A new graph can make the curvature look negative.
    move = -jnp.where(jnp.vdot(direction, gradient) > 0, direction, gradient)
    # A heuristic graph makes value and gradient jump by more than a short step changes them. So a
    # trial also counts while the slope stays steep, and the next one then goes twice as far.
    downhill = jnp.vdot(gradient, state.move) < 0.5 * jnp.vdot(state.gradient, state.move)
    stretch = jnp.maximum(1, 2 * downhill * jnp.linalg.norm(state.move) / jnp.linalg.norm(move))
    length = jnp.abs(chart.change(move)).max()
    stretch = jnp.maximum(stretch, (state.n_values == 0) * chart.opening / length)
    move *= jnp.minimum(stretch, _LONGEST / length)
    values = state.values.at[state.n_values].set(value)
    taken = State(
        theta, value, gradient, move, state.trial, memory, values, state.n_values + 1, state.done
    )
    lower = ((value < state.value) | downhill) & jnp.isfinite(value + gradient.sum())
    shortened = state._replace(move=state.move / 3)
    state = jax.tree.map(lambda a, b: jnp.where(lower, a, b), taken, shortened)
    promise = -jnp.vdot(state.move, state.gradient) / 2
    wandering = state.n_values - jnp.argmin(state.values) > _PATIENCE
    done = ~(promise > enough) | wandering | (state.n_values > limit)
    at = jnp.where(done, state.theta, state.theta + state.move)
    return state._replace(trial=chart.matrix(at), done=done)

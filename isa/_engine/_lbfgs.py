"""L-BFGS with backtracking, for values that a changing graph makes slightly rough.

It runs in NumPy. Compiling Optax's for each number of channels took longer than a whole small fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from ._protocol import Point

Pair = tuple[np.ndarray, np.ndarray]  # a move, and the change that it made in the gradient


class State(NamedTuple):
    """An `OptimiserState`, and what L-BFGS remembers. `gradient` and `move` are flat."""

    point: Point
    trial: Point
    gradient: np.ndarray
    move: np.ndarray  # from the point to the trial
    value: float = np.inf
    n_accepted: int = 0
    promise: float = np.inf
    memory: tuple[Pair, ...] = ()
    lowest: float = np.inf
    n_since_lowest: int = 0


@dataclass(frozen=True)
class LBFGS:
    """An `Optimiser` for real parameters."""

    longest: float = 0.3  # the size of a move, beyond which no quadratic model holds
    patience: int = 6  # steps without a new lowest value
    shortening: float = 3.0  # of a move that failed
    memory_size: int = 10

    def init(self, point: Point) -> State:
        zero = np.zeros_like(_flatten(point))
        return State(point, point, zero, zero)

    def step(
        self, state: State, value: float, gradient: Point, size: Callable[[Point], float]
    ) -> State:
        slope = _flatten(gradient)
        # A graph makes the value jump by more than a short step changes it. So a trial also counts
        # while it keeps half of the slope, and the next one then goes twice as far.
        downhill = slope @ state.move < state.gradient @ state.move / 2
        if (value < state.value or downhill) and np.isfinite(value + slope.sum()):
            least = 2 * float(np.linalg.norm(state.move)) if downhill else 0.0
            state = self._accept(state, value, slope, least, size)
        else:
            state = state._replace(move=state.move / self.shortening)
        stalled = state.n_since_lowest >= self.patience
        return state._replace(
            trial=_unflatten(_flatten(state.point) + state.move, state.point),
            promise=0.0 if stalled else float(-state.move @ state.gradient / 2),
        )

    def _accept(
        self,
        state: State,
        value: float,
        slope: np.ndarray,
        least_length: float,
        size: Callable[[Point], float],
    ) -> State:
        memory, change = state.memory, slope - state.gradient
        if state.move @ change > 0:  # A new graph can make the curvature look negative.
            memory = (*memory, (state.move, change))[-self.memory_size :]
        move = -_inverse_hessian_times(slope, memory)
        if length := float(np.linalg.norm(move)):
            longest = self.longest / size(_unflatten(move, state.point))
            move *= min(max(1, least_length / length), longest)
        return state._replace(
            point=state.trial,
            value=value,
            n_accepted=state.n_accepted + 1,
            gradient=slope,
            move=move,
            memory=memory,
            lowest=min(value, state.lowest),
            n_since_lowest=0 if value < state.lowest else state.n_since_lowest + 1,
        )


def _inverse_hessian_times(gradient: np.ndarray, memory: tuple[Pair, ...]) -> np.ndarray:
    """Nocedal's two-loop recursion."""
    direction, weights = gradient.copy(), []
    for move, change in reversed(memory):
        weights.append(move @ direction / (move @ change))
        direction -= weights[-1] * change
    if memory:
        move, change = memory[-1]
        direction *= move @ change / (change @ change)
    for (move, change), weight in zip(memory, reversed(weights), strict=True):
        direction += (weight - change @ direction / (move @ change)) * move
    return direction


def _flatten(point: Point) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(point)])


def _unflatten(flat: np.ndarray, like: Point) -> Point:
    leaves, structure = jax.tree.flatten(like)
    parts = np.split(flat, np.cumsum([np.size(leaf) for leaf in leaves])[:-1])
    return jax.tree.unflatten(structure, map(np.reshape, parts, map(np.shape, leaves)))

"""Call the step from the host, in few enough shapes that another fit compiles nothing."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from ._lbfgs import LBFGSState
from ._mixing._protocol import MixingModel, Preconditioner, padded
from ._step import Iterate, init, step

_WIDTH_STEP = 32  # matrices are padded to a multiple of this, which costs less than a call does
_MOST_PROGRAMS = 16  # each holds megabytes, and every call of `optax.adam` makes a new optimiser


class Outcome(NamedTuple):
    matrix: np.ndarray
    accepted: bool  # whether the point from which the step was taken is kept
    converged: bool


class Stepper:
    """The compiled step, and the optimiser's state between its calls."""

    def __init__(
        self, mixing: MixingModel, optimizer: optax.GradientTransformation, dim: int
    ) -> None:
        self._dim, self._width = dim, -(-dim // _WIDTH_STEP) * _WIDTH_STEP
        self._step, first, self._searches_lines = _programs(mixing, optimizer)
        self._state = first(np.zeros((self._width,) * 2)).optimizer
        self.backtracks = isinstance(self._state.inner, LBFGSState)

    def restart(self, preconditioner: Preconditioner) -> None:
        """Take note that the loss has changed, and that this is its preconditioner."""
        self._preconditioner = jax.device_put(preconditioner.padded(self._width))
        self._restart = True

    def step(
        self,
        matrix: np.ndarray,
        value: np.ndarray,
        gradient: np.ndarray,
        make_value_fn: Callable[[], jax.tree_util.Partial],
        enough: float,
        scale: float,
    ) -> Outcome:
        """Step, and tell whether less than `enough` is left to gain."""
        moved, self._state = self._step(
            Iterate(padded(matrix, self._width), self._state),
            value,
            padded(gradient, self._width),
            self._preconditioner,
            # The rows would tie the compiled step to their shape, so they go only where needed.
            make_value_fn() if self._searches_lines else None,
            restart=self._restart,
            scale=scale,
        )
        self._restart, inner = False, self._state.inner
        moved = np.array(np.asarray(moved)[: self._dim, : self._dim])
        if not np.isfinite(moved).all():
            raise ValueError("The optimizer's update is not finite. Choose another optimizer.")
        if self.backtracks:  # It predicts only the next step's share of what is left.
            converged = float(inner.predicted_decrease) <= enough / 10
            return Outcome(moved, bool(inner.accepted), converged)
        return Outcome(moved, True, float(self._state.decrement) <= enough)


@lru_cache(_MOST_PROGRAMS)
def _programs(
    mixing: MixingModel, optimizer: optax.GradientTransformation
) -> tuple[Callable[..., Any], Callable[..., Any], bool]:
    """Return `step` and `init` for `jit` to compile, and whether the optimiser searches lines."""
    calls: list[None] = []

    def value_fn(point: jax.Array) -> jax.Array:
        calls.append(None)
        return point.sum()

    def update(point: jax.Array) -> Any:
        extra = {"value": point.sum(), "grad": point, "value_fn": value_fn}
        inner = optax.with_extra_args_support(optimizer)
        return inner.update(point, inner.init(point), point, **extra)

    jax.eval_shape(update, np.eye(2))
    return jax.jit(partial(step, mixing, optimizer)), jax.jit(partial(init, optimizer)), bool(calls)

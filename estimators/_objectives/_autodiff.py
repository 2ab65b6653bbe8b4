"""Differentiate an objective with JAX, and keep only the latest of the compiled programs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax

from .._core.formulas import Array

_MOST_PROGRAMS = 32  # each holds megabytes, and a fit needs one for each size of block


def value_and_gradient(objective: Any, state: Any, y: Array) -> tuple[Array, Array]:
    with jax.enable_x64(True):
        return _program(objective, y.shape)(state, y)


@lru_cache(_MOST_PROGRAMS)
def _program(objective: Any, shape: tuple[int, ...]) -> Callable[..., tuple[Array, Array]]:
    return jax.jit(jax.value_and_grad(lambda state, y: objective.value(state, y), argnums=1))

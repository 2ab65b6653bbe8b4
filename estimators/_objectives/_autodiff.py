"""Differentiate an objective with JAX, and keep only the latest of the compiled programs."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from .._core.formulas import Array

_MOST_PROGRAMS = 32  # each holds megabytes, and a fit needs one for each size of block


def value_and_gradient(objective: Any, state: Any, y: Array) -> tuple[Array, Array]:
    """Differentiate NumPy's rows in double precision, and JAX's in their own."""
    with jax.enable_x64(True) if isinstance(y, np.ndarray) else nullcontext():
        try:
            return _program(objective, y.shape)(state, y)
        except jax.errors.TracerArrayConversionError as error:
            raise TypeError(
                f"JAX cannot differentiate the value of {objective!r}. Take its functions from "
                "y.__array_namespace__(), and not from NumPy."
            ) from error


@lru_cache(_MOST_PROGRAMS)
def _program(objective: Any, shape: tuple[int, ...]) -> Callable[..., tuple[Array, Array]]:
    return jax.jit(jax.value_and_grad(lambda state, y: objective.value(state, y), argnums=1))

"""Choose between the compiled kernels and JAX."""

from typing import Literal, get_args

from ..._core.forks import check_not_forked

Backend = Literal["auto", "numba", "jax"]


def uses_jax(backend: Backend) -> bool:
    """Whether searches should run in JAX: only on request, as a GPU is not known to be faster."""
    if backend not in get_args(Backend):
        raise ValueError(f"Unknown backend={backend!r}. Choose from {get_args(Backend)}.")
    if backend == "jax":
        check_not_forked()
    return backend == "jax"

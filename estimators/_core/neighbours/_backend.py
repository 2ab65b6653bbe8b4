"""Choose between the compiled kernels and JAX, without importing JAX where it has no GPU."""

from importlib.util import find_spec
from typing import Literal, get_args

from ..forks import check_not_forked

Backend = Literal["auto", "numba", "jax"]


def uses_jax(backend: Backend) -> bool:
    """Whether searches should run in JAX: on request, or by default when it has a GPU."""
    if backend not in get_args(Backend):
        raise ValueError(f"Unknown backend={backend!r}. Choose from {get_args(Backend)}.")
    # JAX reaches a GPU only through a plugin, and those install into this namespace.
    if backend == "numba" or (backend == "auto" and find_spec("jax_plugins") is None):
        return False
    check_not_forked()
    import jax

    return backend == "jax" or jax.default_backend() == "gpu"

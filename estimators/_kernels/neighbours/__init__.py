"""Exact neighbour search and range counting, in compiled kernels that run on threads.

`_device` has the same two searches in JAX. It is imported by name, so that JAX loads on demand.
"""

from ._backend import Backend, uses_jax
from ._count import count_within
from ._foreign import Components
from ._nearest import nearest
from ._tree import Norm

__all__ = [
    "Backend",
    "Components",
    "Norm",
    "count_within",
    "nearest",
    "uses_jax",
]

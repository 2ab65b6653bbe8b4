"""Compile serial Numba kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from .cache import KernelCache

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile `function` on first use, without the GIL, and keep the code on disk if possible."""
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError, OSError):  # No directory is writable, or there are no sources.
        compiled._cache = KernelCache(function)  # where `cache=True` would put Numba's own
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel. It cannot allocate, so its arrays need no reference counts."""
    options: dict[str, Any] = _OPTIONS | {
        "forceinline": True,
        "no_cpython_wrapper": True,
        "_nrt": False,
    }
    return numba.njit(**options)(function)

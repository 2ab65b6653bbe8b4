"""Numba's cache of compiled kernels, made to compile again where a file is stale or damaged.

`cache=True` looks only at the kernel's own file, and trusts whatever it finds on disk. Numba has
no public way to change either, so this module alone extends its classes.
"""

import inspect
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching, serialize
from numba.extending import is_jitted


def _sources(namespace: dict[str, Any], seen: set[str]) -> Iterator[bytes]:
    """Yield all that may be compiled into a module's kernels: files, and imported constants."""
    if (file := namespace["__file__"]) in seen:
        return
    seen.add(file)
    yield Path(file).read_bytes()
    for value in namespace.values():
        if isinstance(value, int | float):
            yield repr(value).encode()
        elif is_jitted(value):
            yield from _sources(value.py_func.__globals__, seen)
        elif (home := inspect.getmodule(value)) and home.__name__.startswith(__package__):
            yield from _sources(vars(home), seen)  # intrinsics, and the compiler's options


class _Checksummed(caching.CompileResultCacheImpl):
    """The checksum covers the machine code, and the sources that it was compiled from."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._of_sources = zlib.crc32(b"".join(_sources(function.__globals__, set())))

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return zlib.crc32(content, self._of_sources), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content, self._of_sources) != checksum:
            raise ValueError("The cached kernel is stale or damaged.")
        return super().rebuild(target_context, pickle.loads(content))


class KernelCache(caching.FunctionCache):
    """A cache whose failure costs a compilation, and never the result."""

    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # The disk may be full, or a damaged index read-only.
            super().save_overload(sig, data)

"""Numba's cache of compiled kernels, made to compile again where a file is damaged."""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize


class _Checksummed(caching.CompileResultCacheImpl):
    """Machine code with a changed byte would still load, and then crash or give wrong results."""

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("The cached kernel is damaged.")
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

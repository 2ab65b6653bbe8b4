"""Keep JAX's compiled steps between runs. It is a global setting, so only a program may make it."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

_FOLDER = "JAX_COMPILATION_CACHE_DIR"
_TROUBLE = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(.+?)':")


def cache_compilations() -> None:
    """Point JAX at the user's cache folder, unless it has been given another."""
    from platformdirs import user_cache_path

    with suppress(OSError):
        folder = user_cache_path("renyi-isa", ensure_exists=True)
        if os.access(folder, os.W_OK):
            os.environ.setdefault(_FOLDER, str(folder / "jax"))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def healed(warning: str) -> bool:
    """If this warning is of a damaged entry, delete the entry, and say so.

    JAX then compiles the step again and stores it, but it would never replace a file by itself.
    """
    trouble = _TROUBLE.match(warning)
    if not (trouble and _FOLDER in os.environ):
        return False
    try:
        for entry in Path(os.environ[_FOLDER]).glob(f"{glob.escape(trouble[2])}*-cache"):
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return True

"""Our models and tests inside other libraries, which are installed separately.

Each module loads on first use, and imports its host.
"""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("causallearn", "mne", "tigramite"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")

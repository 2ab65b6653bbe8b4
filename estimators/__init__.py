"""Nonparametric estimates of information. The public names are listed in ``__init__.pyi``."""

import lazy_loader

from ._core import forks as _forks  # noqa: F401 (it must be there to see a fork)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

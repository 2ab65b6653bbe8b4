"""Independent subspace analysis. The public names are listed in ``__init__.pyi``."""

from importlib import import_module

import lazy_loader

from ._shadow import check_estimators

check_estimators()
import_module("estimators")  # which must be there to see a fork

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

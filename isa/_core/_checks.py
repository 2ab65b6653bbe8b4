"""Checks of the arguments that several models share."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def check_positive(name: str, value: Any) -> None:
    if not is_positive(value):
        raise ValueError(f"{name} must be a positive number, got {value!r}.")

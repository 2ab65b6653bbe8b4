"""Checks of the arguments that several models share."""

from collections.abc import Sequence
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


def check_subspaces(subspaces: int | Sequence[int], count: int) -> list[int]:
    """List the numbers of some of `count` subspaces."""
    numbers = np.ravel(subspaces).tolist()
    if not all(is_count(number, 0) and number < count for number in numbers):
        raise ValueError(f"Subspaces are numbered 0 to {count - 1}, got {subspaces!r}.")
    return numbers

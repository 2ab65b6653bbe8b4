"""Correct p-values for the number of tests."""

import math
from typing import Literal, get_args

import numpy as np

from .checks import check_count, check_share

Correction = Literal["holm", "fdr"]

_FEWEST_PERMUTATIONS = 999
_RESOLUTION = 2  # the strictest level is this many times the least p-value


def check_correction(correction: Correction) -> None:
    if correction not in get_args(Correction):
        raise ValueError(f"correction={correction!r} is unknown. Pick from {get_args(Correction)}.")


def enough_permutations(n_permutations: int | None, n_tests: int, what: str, level: float) -> int:
    """Choose or check the number of permutations, so that one test among all can reach `level`."""
    check_share("level", level)
    needed = math.ceil(n_tests / level) - 1
    if n_permutations is None:
        return max(_FEWEST_PERMUTATIONS, _RESOLUTION * (needed + 1) - 1)
    check_count("n_permutations", n_permutations, 1)
    if n_permutations < needed:
        raise ValueError(
            f"With n_permutations={n_permutations}, no one of {n_tests} {what} could reach "
            f"level={level}. Use at least {needed}."
        )
    return n_permutations


def adjust(pvalues: np.ndarray, correction: Correction) -> np.ndarray:
    """Apply Holm's rule, or Benjamini and Hochberg's."""
    order, count = pvalues.argsort(), len(pvalues)
    if correction == "holm":
        adjusted = np.maximum.accumulate(pvalues[order] * np.arange(count, 0, -1))
    else:
        adjusted = pvalues[order] * count / np.arange(1, count + 1)
        adjusted = np.minimum.accumulate(adjusted[::-1])[::-1]
    return np.minimum(adjusted, 1)[order.argsort()]

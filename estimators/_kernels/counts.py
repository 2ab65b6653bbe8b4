"""Kraskov's counts: the rows, in each margin, that are closer than the k-th joint neighbour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.data import check_apart
from .._core.formulas import shared_radius
from .neighbours import count_within, nearest


class Counts(NamedTuple):
    """The information at each row, and what it was made from."""

    pointwise: np.ndarray  # (n,)
    distances: np.ndarray  # (n, k) to the neighbours in all the columns
    margins: list[np.ndarray]  # for each block, the (n,) counts in it and the condition


def kraskov_counts(
    blocks: Sequence[np.ndarray], given: np.ndarray, k: int, order: float, n_jobs: int | None
) -> Counts:
    """Count for the information between `blocks`. `given` has no columns if there is none."""
    distances = nearest(np.hstack([*blocks, given]), k, norm="max", n_jobs=n_jobs)[0]
    radius = distances[:, -1]
    check_apart(radius, k)
    margins = [count_within(np.hstack([b, given]), radius, n_jobs=n_jobs) for b in blocks]
    z = count_within(given, radius, n_jobs=n_jobs) if given.shape[1] else len(given)
    # Tied distances can leave fewer than k rows strictly inside: too few for a high order.
    *margins, z = (np.maximum(count, 1 + max(0, int(order))) for count in (*margins, z))
    return Counts(shared_radius(k, margins, z, order), distances, margins)

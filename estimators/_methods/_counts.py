"""The shared-radius estimator on data as they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._formulas import shared_radius
from .._neighbours import count_within, nearest
from ._base import Run
from ._volumes import check_apart


@dataclass(frozen=True)
class Estimate:
    """Pointwise information, and how far the counts behind it are from their least, in nats."""

    pointwise: np.ndarray
    headroom: float = np.inf


def count_information(
    blocks: Sequence[np.ndarray], given: np.ndarray, k: int, run: Run
) -> Estimate:
    """Count, in each margin, the rows closer than the k-th neighbour in the joint space."""
    radius = nearest(np.hstack([*blocks, given]), k, norm="max", n_jobs=run.n_jobs)[0][:, -1]
    check_apart(radius, k)
    margins = [count_within(np.hstack([b, given]), radius, n_jobs=run.n_jobs) for b in blocks]
    z = count_within(given, radius, n_jobs=run.n_jobs) if given.shape[1] else len(given)
    # Tied distances can leave fewer than k rows strictly inside, too few for a high order.
    floor = max(1, int(run.order) + 1)
    *margins, z = (np.maximum(count, floor) for count in (*margins, z))
    headroom = sum(np.log(np.median(count) / k) for count in margins)
    return Estimate(shared_radius(k, margins, z, run.order), headroom)

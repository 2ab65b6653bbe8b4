"""The shared-radius estimator, with no correction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._core.data import prepare
from ..._core.run import Run
from ..._kernels.counts import kraskov_counts
from ..._learned import Learn
from .._choice import Candidate

FITTING_ROWS = 4000  # enough for the checks behind the corrections, whatever the sample's size
_LEAST_HEADROOM = 0.8  # nats; with less, the margins hold hardly more rows than the joint space
_NULL_DEVIATION = 1.3  # the standard deviation of an estimate in simulations, times sqrt(k n)


@dataclass(frozen=True)
class Problem:
    """The information between `blocks`, conditional on `given`, which may have no columns."""

    blocks: Sequence[np.ndarray]
    given: np.ndarray
    k: int
    run: Run
    learn: Learn = False

    def __len__(self) -> int:
        return len(self.given)

    @property
    def points(self) -> np.ndarray:
        return np.hstack([*self.blocks, self.given])

    @property
    def columns(self) -> list[np.ndarray]:
        """The positions in `points` of each block, and last of the condition."""
        ends = np.cumsum([block.shape[1] for block in self.blocks])
        return np.split(np.arange(ends[-1] + self.given.shape[1]), ends)

    @property
    def noise(self) -> float:
        """Roughly the standard deviation of an estimate, if the variables are independent."""
        return _NULL_DEVIATION * max(1, self.run.alpha) / np.sqrt(self.k * len(self))

    def at(self, points: np.ndarray) -> Self:
        """Ask the same question of other points."""
        *blocks, given = (points[:, columns] for columns in self.columns)
        return replace(self, blocks=blocks, given=given)

    def at_alpha(self, alpha: float) -> Self:
        return replace(self, run=replace(self.run, alpha=alpha))

    def prepared(self) -> Self:
        blocks, given = prepare(self.blocks, self.given, self.run.rng)
        return replace(self, blocks=blocks, given=given).without_constants()

    def without_constants(self) -> Self:
        """Drop the variables that preparation has left with no columns."""
        return replace(self, blocks=[block for block in self.blocks if block.shape[1]])

    def fitting_rows(self) -> np.ndarray:
        return self.run.rng.choice(len(self), min(len(self), FITTING_ROWS), replace=False)


@dataclass(frozen=True)
class Estimate(Candidate):
    """Pointwise information, and what counting showed of the data."""

    saturated: bool = False  # the sample could hardly have shown more
    radius: float = 0.0  # the median distance to the k-th neighbour
    dispersion: float = 0.0  # of the distances to the k neighbours; it falls as 1 / local dimension
    low_dimensional: bool = False  # the rows fill much less of the space than a Gaussian's
    like_gaussian: bool = False  # the data count as their Gaussian references do, within the noise
    exact: bool = False  # the variables are linear in one another, so the truth is infinite


def count_information(problem: Problem) -> Estimate:
    """Count, in each margin, the rows closer than the k-th neighbour in the joint space."""
    k, order, n_jobs = problem.k, problem.run.order, problem.run.n_jobs
    if len(problem.blocks) < 2:
        return Estimate(np.zeros(len(problem)), order)
    pointwise, distances, margins = kraskov_counts(problem.blocks, problem.given, k, order, n_jobs)
    some = distances[:: 1 + len(problem) // FITTING_ROWS]
    headroom = sum(np.log(count / k).mean() for count in margins)
    saturated = headroom < _LEAST_HEADROOM and pointwise.mean() > max(headroom, _LEAST_HEADROOM)
    typical, dispersion = np.median(some[:, -1]), 1 - np.mean(some / some[:, -1:])
    return Estimate(
        pointwise, order, saturated=saturated, radius=float(typical), dispersion=float(dispersion)
    )

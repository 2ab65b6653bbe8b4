"""Entropy as the sum of the columns' entropies, less the information among the columns.

Balls in many dimensions spill over the edges of the support; intervals and ranks hardly do.
"""

import numpy as np

from ..._core.data import check_apart
from ..._core.formulas import average, log_volume
from ..._core.formulas import log_density as log_density_from_volume
from ..._core.neighbours import nearest
from ..._core.whitening import whiten_space
from ..._run import Run
from ._counts import Problem, count_information
from ._twin import gaussian_twin

_NEARLY_INDEPENDENT = 0.1  # nats


def log_density(points: np.ndarray, k: int, run: Run, *, twin: bool = True) -> np.ndarray:
    """Estimate the log density at each row."""
    white, shrinkage = whiten_space(points)
    columns = np.hsplit(white, white.shape[1])
    problem = Problem(columns, white[:, :0], k, run).prepared()
    among = count_information(problem)
    among = gaussian_twin(problem, among) if twin else among
    # Away from alpha = 1, the entropies add up only if the columns are independent.
    if run.order and among.value > _NEARLY_INDEPENDENT + 3 * problem.noise:
        return _in_balls(white, k, run) - shrinkage
    parts = np.array([among.pointwise, *(_in_balls(column, k, run) for column in columns)])
    pointwise = parts.sum(axis=0)
    return pointwise - average(pointwise, run.order) + average(parts, run.order).sum() - shrinkage


def _in_balls(points: np.ndarray, k: int, run: Run) -> np.ndarray:
    radius = nearest(points, k, n_jobs=run.n_jobs)[0][:, -1]
    check_apart(radius, k)
    return log_density_from_volume(
        log_volume(radius, points.shape[1], len(points) - 1), k, run.order
    )

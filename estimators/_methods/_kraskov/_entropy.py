"""Entropy as the sum of the columns' entropies, less the information among the columns.

Balls in many dimensions spill over the edges of the support; intervals and ranks hardly do.
"""

import numpy as np

from ..._core import formulas
from ..._core.formulas import average
from ..._core.run import Run
from ..._core.whitening import whiten_space
from .._volumes import Volumes
from ._counts import Problem, count_information
from ._reference import subtract_bias

_NEARLY_INDEPENDENT = 0.1  # nats


def log_density(points: np.ndarray, k: int, run: Run, *, correct: bool = True) -> np.ndarray:
    """Estimate the log density at each row."""
    white, shrinkage = whiten_space(points)
    columns = np.hsplit(white, white.shape[1])
    problem = Problem(columns, white[:, :0], k, run).prepared()
    among = count_information(problem)
    among = subtract_bias(problem, among) if correct else among
    # Away from alpha = 1, the entropies add up only if the columns are independent.
    if run.order and among.value > _NEARLY_INDEPENDENT + 3 * problem.noise:
        return _in_balls(white, k, run) - shrinkage
    terms = np.array([among.pointwise, *(_in_balls(column, k, run) for column in columns)])
    pointwise = terms.sum(axis=0)
    return pointwise - average(pointwise, run.order) + average(terms, run.order).sum() - shrinkage


def _in_balls(points: np.ndarray, k: int, run: Run) -> np.ndarray:
    log_volumes = Volumes(k, run, split=False, whiten=False).within(points)
    return formulas.log_density(log_volumes, k, run.order)

"""Kraskov's shared-radius estimator, and the corrections that make it the default.

Neighbour counts fail by smoothing dependence away. Gaussian reference samples measure that loss
where the data are like them, and learned maps recover it elsewhere.
"""

from ._counts import Estimate, Problem, count_information
from ._default import default_information
from ._discrete import cell_sizes
from ._entropy import log_density
from ._reference import subtract_bias

__all__ = [
    "Estimate",
    "Problem",
    "cell_sizes",
    "count_information",
    "default_information",
    "log_density",
    "subtract_bias",
]

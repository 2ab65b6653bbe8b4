"""Kraskov's shared-radius estimator, and the corrections that make it the default.

Neighbour counts fail by smoothing dependence away. Gaussian twins measure that loss where the data
are like them, and learned maps recover it elsewhere.
"""

from ._counts import Estimate, Problem, count_information
from ._default import default_information
from ._discrete import cell_sizes
from ._entropy import log_density
from ._twin import chance, gaussian_twin, n_twins

__all__ = [
    "Estimate",
    "Problem",
    "cell_sizes",
    "chance",
    "count_information",
    "default_information",
    "gaussian_twin",
    "log_density",
    "n_twins",
]

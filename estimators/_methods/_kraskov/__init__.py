"""Kraskov's shared-radius estimator, and the corrections that make it the default.

Neighbour counts fail by smoothing dependence away. So the same information is estimated along
several routes, each of which gives up unless the data suit it, and the Gaussian twin is replaced
only by a route that finds clearly more.
"""

from ._counts import Estimate, Problem, cell_sizes, count_information
from ._entropy import log_density
from ._routes import corrected_information
from ._twin import chance, gaussian_twin, n_twins

__all__ = [
    "Estimate",
    "Problem",
    "cell_sizes",
    "chance",
    "corrected_information",
    "count_information",
    "gaussian_twin",
    "log_density",
    "n_twins",
]

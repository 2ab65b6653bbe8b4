"""Pictures of sources and of fitted models. Each function takes axes as `ax`, and returns them."""

from ._signals import convergence, scatter, time_courses
from ._structure import dendrogram, dependence, hinton
from ._tables import selection

__all__ = [
    "convergence",
    "dendrogram",
    "dependence",
    "hinton",
    "scatter",
    "selection",
    "time_courses",
]

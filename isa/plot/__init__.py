"""Pictures of sources and of fitted models. Each function takes axes as `ax`, and returns them."""

from ._recordings import before_after, card, scalp_map, spectrum
from ._signals import convergence, scatter, time_courses
from ._structure import dendrogram, dependence, hinton
from ._tables import loadings, selection

__all__ = [
    "before_after",
    "card",
    "convergence",
    "dendrogram",
    "dependence",
    "hinton",
    "loadings",
    "scalp_map",
    "scatter",
    "selection",
    "spectrum",
    "time_courses",
]

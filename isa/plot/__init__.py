"""Pictures of sources and of fitted models. Each function takes axes as `ax`, and returns them."""

from ._signals import convergence, scatter, time_courses
from ._structure import dendrogram, dependence, hinton

__all__ = ["convergence", "dendrogram", "dependence", "hinton", "scatter", "time_courses"]

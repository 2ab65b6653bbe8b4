"""The estimates behind `estimators.differentiable`, in pure JAX."""

from ._batch import read
from ._critics import divergence, information
from ._neighbours import Neighbours

__all__ = ["Neighbours", "divergence", "information", "read"]

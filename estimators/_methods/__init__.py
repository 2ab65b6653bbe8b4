"""The estimators: frozen settings that turn checked arrays into pointwise values."""

from .._run import Run
from ._base import Estimator, Sample
from ._contrast import ContrastEstimator
from ._knn import KNN
from ._ksg import KSG
from ._rego import REGO

__all__ = ["KNN", "KSG", "REGO", "ContrastEstimator", "Estimator", "Run", "Sample"]

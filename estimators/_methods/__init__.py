"""The estimators: frozen settings that turn checked arrays into pointwise values."""

from .._core.run import Run
from ._base import Estimator, Sample
from ._choice import DRIFT_TO_COME, incidental
from ._knn import KNN
from ._ksg import KSG
from ._objective import ObjectiveEstimator
from ._rego import REGO

__all__ = [
    "DRIFT_TO_COME",
    "KNN",
    "KSG",
    "REGO",
    "Estimator",
    "ObjectiveEstimator",
    "Run",
    "Sample",
    "incidental",
]

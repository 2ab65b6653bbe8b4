"""The settings that the built-in estimators share."""

from dataclasses import dataclass
from numbers import Integral

from .._core.measures import check_alpha
from .._core.parameters import Parameters
from ._base import Estimator
from ._choice import check_learn


@dataclass(frozen=True)
class NeighbourEstimator(Parameters, Estimator):
    """An estimator that looks at `k` neighbours of each row."""

    k: int

    def __post_init__(self) -> None:
        if isinstance(self.k, bool) or not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a positive integer, got k={self.k!r}.")
        if (alpha := getattr(self, "alpha", None)) is not None:
            check_alpha(alpha)
        check_learn(getattr(self, "learn", False))

    def check_rows(self, n: int) -> None:
        if n <= self.k:
            raise ValueError(
                f"k={self.k} needs at least {self.k + 1} samples, got n_samples={n}. "
                "Rows are samples: lower k, or bring more rows."
            )

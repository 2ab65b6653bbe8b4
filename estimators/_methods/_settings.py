"""The settings that the built-in estimators share, and scikit-learn's access to them."""

from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

from .._measures import check_alpha
from ._base import Estimator


@dataclass(frozen=True)
class NeighbourEstimator(Estimator):
    """An estimator that looks at `k` neighbours of each row."""

    k: int

    def __post_init__(self) -> None:
        if isinstance(self.k, bool) or not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a positive integer, got k={self.k!r}.")
        if (alpha := getattr(self, "alpha", None)) is not None:
            check_alpha(alpha)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name, as scikit-learn expects."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change settings in place, as scikit-learn's searches do to their own clones."""
        known = self.get_params()
        if unknown := params.keys() - known.keys():
            raise ValueError(f"{self!r} has no setting {min(unknown)!r}. It has {list(known)}.")
        vars(self).update(vars(replace(self, **params)))
        return self

    def check_rows(self, n: int) -> None:
        if n <= self.k:
            raise ValueError(
                f"k={self.k} needs at least {self.k + 1} samples, got n_samples={n}. "
                "Rows are samples: lower k, or bring more rows."
            )

"""What the estimators share."""

from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from .._measures import check_alpha


@dataclass(frozen=True)
class Sample:
    """One side of a divergence. Paired samples hold the same `given` object."""

    values: np.ndarray
    given: np.ndarray  # with no columns if there is no condition


@dataclass(frozen=True)
class Estimator:
    """The base of `KSG`, `KNN` and `REGO`.

    A subclass supports a quantity by defining `_log_density`, `_information`,
    `_total_correlation` or `_divergence`, which return one log density or log density ratio a
    row, or `_euclidean_information` or `_euclidean_divergence`, which return a number.
    """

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

    def _check_rows(self, n: int) -> None:
        if n <= self.k:
            raise ValueError(
                f"k={self.k} needs at least {self.k + 1} samples, got n_samples={n}. "
                "Rows are samples: lower k, or bring more rows."
            )

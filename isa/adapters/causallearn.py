"""`estimators.independence_test` for causal-learn's PC, FCI and other searches."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from causallearn.utils.cit import CIT_Base, register_ci_test

from estimators import independence_test

_NAME = "renyi_isa"


class InformationTest(CIT_Base):
    """A test between columns of `data`, which remembers its answers.

    The options are those of `estimators.independence_test`. A search asks hundreds of
    questions, so `stop_above` defaults to 0.1: raise it if the search's level is higher.
    """

    def __init__(self, data: np.ndarray, **options: Any) -> None:
        super().__init__(data)
        self.method = _NAME
        self.options: dict[str, Any] = {"stop_above": 0.1} | options
        self._pvalues: dict[tuple[int, ...], float] = {}

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        """Return the p-value, which does not depend on the order of the columns named."""
        key = (*sorted((X, Y)), *sorted(() if condition_set is None else condition_set))
        if key not in self._pvalues:
            x, y, z = np.hsplit(self.data[:, key], [1, 2])
            self._pvalues[key] = independence_test(
                x, y, z if z.size else None, **self.options
            ).pvalue
        return self._pvalues[key]


def register() -> str:
    """Make the test known to causal-learn, and return the name to pass as `indep_test`."""
    register_ci_test(_NAME, InformationTest)
    return _NAME

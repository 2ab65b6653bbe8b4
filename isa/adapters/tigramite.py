"""`estimators.independence_test` for tigramite's PCMCI and its relatives."""

from typing import Any

import numpy as np
from tigramite.independence_tests.independence_tests_base import CondIndTest

from estimators import PermutationResult, independence_test


class InformationTest(CondIndTest):
    """A conditional independence test whose value is the estimated information, in nats.

    Parameters
    ----------
    mask_type, verbosity
        As for tigramite's own tests.
    **options
        Those of `estimators.independence_test`. PCMCI conditions on the past, which removes
        autocorrelation, so `surrogates` defaults to "permute". Discrete columns are recognised
        by their ties, so tigramite's `data_type` is not needed.
    """

    measure = "renyi_isa"
    two_sided = False

    def __init__(self, *, mask_type: str | None = None, verbosity: int = 0, **options: Any) -> None:
        self.options: dict[str, Any] = {"surrogates": "permute"} | options
        super().__init__(significance="shuffle_test", mask_type=mask_type, verbosity=verbosity)

    def get_dependence_measure(
        self, array: np.ndarray, xyz: np.ndarray, data_type: np.ndarray | None = None
    ) -> float:
        """Estimate the information; `xyz` says which variable each row of `array` belongs to."""
        return self._test(array, xyz, n_permutations=1).statistic

    def get_shuffle_significance(
        self,
        array: np.ndarray,
        xyz: np.ndarray,
        value: float,
        data_type: np.ndarray | None = None,
        return_null_dist: bool = False,
    ) -> float:
        """Return the p-value."""
        if return_null_dist:
            raise ValueError(
                "return_null_dist=True is not supported: the p-value combines several statistics, "
                "so no one null distribution of the value lies behind it."
            )
        return self._test(array, xyz).pvalue

    def _test(self, array: np.ndarray, xyz: np.ndarray, **overrides: Any) -> PermutationResult:
        x, y, z = (array[xyz == role].T for role in range(3))
        return independence_test(x, y, z if z.size else None, **self.options | overrides)

"""`estimators.independence_test` for tigramite's PCMCI and its relatives."""

from typing import Any

import numpy as np
from scipy.special import stdtrit
from tigramite.independence_tests.independence_tests_base import CondIndTest

from estimators import KSG, independence_test, mutual_information

from ._options import translate

_HOST_OPTIONS = {"significance", "recycle_residuals", "confidence"}
_HOST_OPTIONS |= {"conf_lev", "conf_samples", "conf_blocklength"}
_ESTIMATE_OPTIONS = {"measure", "alpha", "estimator", "unit", "repeats", "random_state", "n_jobs"}


class InformationTest(CondIndTest):
    """A conditional independence test whose value is the estimated information, in nats.

    Parameters
    ----------
    mask_type : str, optional
        As for tigramite's own tests.
    verbosity : int
        Likewise.
    **options
        Those of `estimators.independence_test`, and tigramite's, such as `sig_samples`, `seed` and
        `confidence`. By default it takes 499 permutations and extrapolates small p-values, and
        `surrogates` is "auto", since a condition may leave memory in the series. Discrete columns
        are recognised by their ties, so tigramite's `data_type` is not needed.
    """

    measure = "renyi_isa"
    two_sided = False

    def __init__(self, *, mask_type: str | None = None, verbosity: int = 0, **options: Any) -> None:
        host = {name: options.pop(name) for name in _HOST_OPTIONS & options.keys()}
        if host.setdefault("significance", "shuffle_test") not in ("shuffle_test", "fixed_thres"):
            raise ValueError(
                f"significance={host['significance']!r} is not available. Choose 'shuffle_test' "
                "or 'fixed_thres'."
            )
        if "seed" in options:
            host["seed"] = options["seed"]
        self.options = translate(options, surrogates="auto")
        host |= {"sig_samples": self.options["n_permutations"], "recycle_residuals": False}
        super().__init__(mask_type=mask_type, verbosity=verbosity, **host)

    def get_dependence_measure(
        self, array: np.ndarray, xyz: np.ndarray, data_type: np.ndarray | None = None
    ) -> float:
        """Estimate the information; `xyz` says which variable each row of `array` belongs to."""
        x, y, z = _variables(array, xyz)
        options = {name: self.options[name] for name in _ESTIMATE_OPTIONS & self.options.keys()}
        if options.get("estimator") is None and options.get("measure") != "euclidean":
            options["estimator"] = KSG(learn=False)
        return mutual_information(x, y, given=z, **options)

    def get_model_selection_criterion(
        self, j: int, parents: list[tuple[int, int]], tau_max: int = 0
    ) -> float:
        """Score a set of parents for `pc_alpha=None`: minus their information about variable j."""
        if not parents:
            return 0.0
        # As in tigramite's own tests the parents are Z, which decides the rows that a mask leaves.
        array, xyz, *_ = self._get_array(X=[(j, 0)], Y=[(j, 0)], Z=parents, tau_max=tau_max)
        return -self.get_dependence_measure(array[xyz > 0], 2 - xyz[xyz > 0])

    def get_bootstrap_confidence(
        self,
        array: np.ndarray,
        xyz: np.ndarray,
        *,
        conf_samples: int = 100,
        conf_blocklength: int | None = None,
        conf_lev: float = 0.95,
        **_: Any,
    ) -> tuple[float, float]:
        """Return Student's interval, from estimates on `conf_samples` halves of the time blocks.

        A bootstrap repeats rows, which neighbours take for information. Two disjoint halves repeat
        none, and a quarter of their squared difference estimates the variance of the whole.
        """
        n_steps, n_splits = array.shape[1], conf_samples // 2
        length = conf_blocklength or int(n_steps**0.5)
        blocks = np.arange(n_steps) // min(length, n_steps // 2)
        gaps = []
        for _split in range(n_splits):
            first = self.random_state.permutation(blocks[-1] + 1)[blocks] % 2 == 0
            halves = [self.get_dependence_measure(array[:, rows], xyz) for rows in (first, ~first)]
            gaps.append(halves[0] - halves[1])
        margin = stdtrit(n_splits, (1 + conf_lev) / 2) * np.sqrt(np.mean(np.square(gaps))) / 2
        value = self.get_dependence_measure(array, xyz)
        return value - margin, value + margin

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
        x, y, z = _variables(array, xyz)
        # The effect is the variable to reorder: its past, in the condition, leaves it no memory.
        return independence_test(y, x, z, **self.options).pvalue


def _variables(
    array: np.ndarray, xyz: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    x, y, z = (array[xyz == role].T for role in range(3))
    return x, y, z if z.size else None

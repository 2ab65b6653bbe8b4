"""Test terms against the target where the rows come in groups: between the groups, and within."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from estimators._core.data import Groups
from estimators._core.regression import HeldOutGroups
from estimators._dependence import (
    Expansion,
    left_at,
    levels_of,
    orthonormal,
    smooth_regression,
)

from .._memory import Series
from ._conditional import TRUNCATIONS, Given, residuals_of, smooth_test
from ._target import Measurement, Target
from ._terms import Candidates, Term


class GivenInGroups(Given):
    """The regression among all the rows only nominates sets. Each level has its own for tests."""

    def __init__(
        self,
        columns: list[int],
        sets: Sequence[Term],
        candidates: Candidates,
        target: Target,
        groups: Groups,
    ) -> None:
        super().__init__(columns, sets, candidates, target)
        self._model, self._groups, self._levels = target, groups, []
        continuous = isinstance(target, Measurement)
        functions = target.functions[: len(self._target.functions) if continuous else None]
        for level in levels_of(groups, self._target.functions[0]):
            if not orthonormal(level(functions)).any():
                continue
            ridge = smooth_regression(*self._regressors, np.arange(candidates.n_rows), level)
            left = orthonormal(left_at(level, ridge, functions.astype(float), continuous))
            n, freedom = left.shape[1], ridge.fit(level(functions)[0], 1).freedom
            cuts = level.truncations(TRUNCATIONS, given=bool(columns))
            expansion = Expansion(left, cuts, design_effect=n / max(n - freedom, 1))
            self._levels.append((level, ridge, expansion))
        if not self._levels:
            raise ValueError(
                f"y is the same throughout each of only {len(groups)} groups, so nothing that "
                "predicts it can be told from chance. Bring more groups."
            )

    @cached_property
    def information(self) -> float:
        """What the columns say about the target in groups that the regression has not seen."""
        return self._model.explain(HeldOutGroups(self._ridge, self._groups.codes)).information

    def _may_refine(self, target: Series | None) -> bool:
        return True  # The groups explain the table's order.

    def _test_batch(self, terms: Sequence[Term]) -> np.ndarray:
        wholes = [self._product(term) for term in terms]
        multiplicities = len(self._levels) * np.array([term.multiplicity for term in terms])
        found = []
        for level, ridge, target in self._levels:
            units = [level(level.expand(whole)) for whole in wholes]
            lefts = list(map(orthonormal, residuals_of(ridge, units)))
            strengths, pvalues = smooth_test(target, lefts, multiplicities)
            found.append([strengths * target.functions.shape[1] / len(wholes[0].T), pvalues])
        strengths, pvalues = np.sum(found, axis=0)[0], multiplicities * np.min(found, axis=0)[1]
        # No likelihood ratio among the rows may lower these p-values.
        return np.array([strengths, pvalues, pvalues])

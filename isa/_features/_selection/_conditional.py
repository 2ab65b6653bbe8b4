"""Test terms against the target, given the selected columns.

Functions of both are regressed on those columns, and the smooth test compares the residuals. As in
the generalised covariance measure (Shah and Peters, 2020), one good regression of the two suffices.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from estimators._core.regression import Ridge, local_functions
from estimators._dependence import (
    Expansion,
    Truncation,
    compare,
    functions_each,
    orthonormal,
    smooth_regression,
)

from .._memory import Series
from ._target import Target
from ._terms import Candidates, Term

_ALL = 10_000
# (functions of the target, functions of the term, share of the level). Most goes to effects on the
# target's mean, and to smooth ones.
TRUNCATIONS = [
    Truncation(*cut)
    for cut in [
        *[(1, 1, 0.3), (1, 2, 0.12), (1, 4, 0.1), (1, _ALL, 0.1), (2, 1, 0.05), (2, 2, 0.05)],
        *[(4, 4, 0.08), (_ALL, 1, 0.08), (_ALL, 3, 0.06), (_ALL, _ALL, 0.06)],
    ]
]
_MOST_BUMPS, _BUMP_WEIGHT = 30, 10  # of each column; the weight undoes that of additive functions
_BATCH = 128  # terms whose residuals are held at once


class Evidence(NamedTuple):
    """For each of several terms."""

    pvalues: np.ndarray  # times Bonferroni's factor, so they may exceed 1
    gains: np.ndarray  # a rough conditional information, in nats, that allows for that factor
    floors: np.ndarray  # the least p-values that the memory of the rows allows, or 0


class Given:
    """The regression on some `columns`, and on the `sets` among them that act together."""

    def __init__(
        self, columns: list[int], sets: Sequence[Term], candidates: Candidates, target: Target
    ) -> None:
        self.columns, self._candidates = list(columns), candidates
        # What is tested must not be finer than what the regression can remove.
        self._width = functions_each(len(columns))
        functions = [candidates.functions[j][: self._width] for j in columns]
        products = [np.prod(s.factors, axis=0) for s in sets if set(s.columns) <= set(columns)]
        n = candidates.n_rows
        # Cosines of the ranks blur an effect's tails, and a proxy would be taken for what is left.
        whole_series = self._series(target.functions)
        n_bumps = min(_MOST_BUMPS, self._width // 2) if self._may_refine(whole_series) else 0
        products += [_BUMP_WEIGHT * local_functions(part[0], n_bumps) for part in functions]
        self._regressors = functions, products
        self._ridge = smooth_regression(functions, products, np.arange(n))
        self._information, left, freedom = target.explain(self._ridge)
        left = orthonormal(self._ridge.residuals(left)).astype(np.float32)
        self._target = Expansion(left, TRUNCATIONS, design_effect=n / max(n - freedom, 1))
        self._left_series = self._series(left)
        self._whole_series = self._left_series and whole_series

    @cached_property
    def information(self) -> float:
        """What the columns say about the target, in nats."""
        return self._information

    def test(self, terms: Sequence[Term]) -> Evidence:
        """Test whether each term adds to what the columns say about the target."""
        batches = (terms[at : at + _BATCH] for at in range(0, len(terms), _BATCH))
        strengths, pvalues, floors = np.hstack([self._test_batch(batch) for batch in batches])
        pvalues = np.maximum(pvalues, floors)
        # The log p-value is about the log likelihood ratio, less a charge for each function.
        gains = -np.log(np.where(pvalues > 0, pvalues, 1)) / self._target.functions.shape[1]
        return Evidence(pvalues, np.where(pvalues > 0, gains, strengths), floors)

    def nominate(self) -> list[Term]:
        """Search for sets of columns that may add something together."""
        candidates, target = self._candidates, self._target.functions
        leading = [functions[: candidates.pair_width] for functions in candidates.functions]
        left = np.zeros((len(leading), candidates.pair_width, target.shape[1]), np.float32)
        for j, residuals in enumerate(residuals_of(self._ridge, leading)):
            functions = orthonormal(leading[j] if j in self.columns else residuals)
            left[j, : len(functions)] = functions
        pairs = candidates.pairs(target, left, self.columns)
        return pairs + candidates.larger_sets(target, self.columns)

    def _may_refine(self, target: Series | None) -> bool:
        """Fine functions of one slow series would trace another's course by chance."""
        return target is None

    def _test_batch(self, terms: Sequence[Term]) -> np.ndarray:
        wholes = [self._product(term) for term in terms]
        lefts = [orthonormal(part) for part in residuals_of(self._ridge, wholes)]
        multiplicities = np.array([term.multiplicity for term in terms])
        strengths, pvalues = smooth_test(self._target, lefts, multiplicities)
        floors = np.zeros(len(terms))
        if self._left_series:
            floors[:] = list(map(self._serial_pvalue, wholes, lefts))
        return np.array([strengths, multiplicities * pvalues, multiplicities * floors])

    def _serial_pvalue(self, whole: np.ndarray, left: np.ndarray) -> float:
        """Allow for memory that a term shares with what is left of the target.

        Innovations are those of the whole functions: a regression of one slow series on another
        has chance slopes, which would put the selected columns' innovations into both residuals.
        """
        ours, theirs = self._left_series, self._series(left)
        if not (ours and theirs):
            return 0.0
        pvalues = [2 * ours.regression_pvalues([theirs]), 2 * theirs.regression_pvalues([ours])]
        if self._whole_series and (series := self._series(whole)):
            pvalues.append(compare(self._whole_series.innovations, [series.innovations]).pvalues)
        return 2 * float(np.min(pvalues))

    def _series(self, functions: np.ndarray) -> Series | None:
        return Series.of(Expansion(functions[:, self._candidates.table_order], TRUNCATIONS))

    def _product(self, term: Term) -> np.ndarray:
        """A new column's factors are centred given the selected ones, so a copy adds nothing."""
        if len(term.columns) == 1:
            return term.factors[0][: self._width]
        factors = [
            factor if j in self.columns else self._ridge.residuals(factor)
            for j, factor in zip(term.columns, term.factors, strict=True)
        ]
        return np.prod(factors, axis=0)


def residuals_of(ridge: Ridge, parts: list[np.ndarray]) -> list[np.ndarray]:
    ends = np.cumsum([len(part) for part in parts])
    return np.split(ridge.residuals(np.vstack(parts)), ends[:-1])


def smooth_test(
    target: Expansion, lefts: list[np.ndarray], multiplicities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the strength and the p-value of each term's residual functions."""
    strengths, _, pvalues = compare(target, [replace(target, functions=f) for f in lefts])
    # However tight a link, the smooth test's squared t stays below a third of the rows, and
    # Bonferroni's bound asks for twice the log of its factor. There must be room to spare.
    short = target.functions.shape[1] / 3 < 3 * 2 * np.log(multiplicities)
    student = _student(target, np.array([functions[0] for functions in lefts]))
    return strengths, np.where(short, np.minimum(pvalues, student), pvalues)


def _student(target: Expansion, firsts: np.ndarray) -> np.ndarray:
    """Student's test of the first functions, which holds if either has light tails."""
    first, n = target.functions[0], firsts.shape[1]
    freedom = max(n / target.design_effect - 1, 1)
    pvalues = betainc(freedom / 2, 1 / 2, np.maximum(1 - (firsts @ first / n) ** 2, 1 / n))
    light = np.minimum(np.mean(firsts**4, axis=1), np.mean(first**4)) <= 3
    return np.where(light, pvalues / TRUNCATIONS[0].share, np.inf)

"""Find sets of three or more columns that depend on each other although no two of them need to.

A quick search of all the sets nominates some. Each nominee is then tested for a parity, a product
and a sum modulo 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb
from typing import Self

import numpy as np
from scipy.special import chdtrc

from .._core.data import midrank_scores, ranks
from ._expansions import SCORE_LIMIT
from ._parities import Search, bits_of, plan_search, strongest_parities
from ._serial import product_memory

ORDERS = range(3, 7)  # the sizes of the sets

# `hidden_sets` runs many times in one fit, so it is brief, and all but never wrong.
_BRIEF_ROWS = 2000
_BRIEF_BUDGET = 1.5e8  # about a tenth of a second for each order
_BRIEF_PATIENCE = 5
_BRIEF_LEVEL = 1e-4


@dataclass(frozen=True)
class RankedColumns:
    """The columns of a table, as (p, n) arrays."""

    grades: np.ndarray  # ranks in (0, 1), with ties broken at random and noise in the gaps
    scores: np.ndarray  # normal scores, with ties kept and zero in the gaps
    memory: np.ndarray  # (p,) how many rows count as one in a set: the least of its columns'

    @classmethod
    def of(cls, values: np.ndarray, rng: np.random.Generator) -> Self:
        grades, scores = rng.random(values.T.shape), np.zeros(values.T.shape)
        for column, grade, score in zip(values.T, grades, scores, strict=True):
            present = ~np.isnan(column)
            grade[present] = (ranks(column[present, None], rng)[:, 0] + 0.5) / present.sum()
            score[present] = midrank_scores(column[present]).clip(-SCORE_LIMIT, SCORE_LIMIT)
        return cls(grades, scores, np.ones(len(grades)))

    def serial(self, slow: np.ndarray | slice = slice(None)) -> Self:
        """Make tests allow for autocorrelation in the `slow` columns."""
        angles, memory = 2 * np.pi * self.grades[slow], self.memory.copy()
        if len(angles):
            factors = np.vstack([self.scores[slow], np.cos(angles), np.sin(angles)])
            memory[slow] = product_memory(factors.T)
        return replace(self, memory=memory)

    def reordered(self, rows: np.ndarray) -> Self:
        return replace(self, grades=self.grades[:, rows], scores=self.scores[:, rows])

    def take(self, columns: np.ndarray) -> Self:
        return type(self)(self.grades[columns], self.scores[columns], self.memory[columns])


def hidden_sets(y: np.ndarray) -> list[tuple[int, ...]]:
    """Return disjoint, dependent sets of the columns of `y`, whose rows may be autocorrelated."""
    y = y[:: -(-len(y) // _BRIEF_ROWS)]
    columns = RankedColumns.of(y, np.random.default_rng(0)).serial()
    free, found = np.ones(y.shape[1], bool), []
    for order in ORDERS:
        left = np.flatnonzero(free)
        if search := plan_search(order, len(y), len(left), _BRIEF_BUDGET):
            for members in dependent_sets(
                columns.take(left), left.copy(), search, _BRIEF_LEVEL, patience=_BRIEF_PATIENCE
            ):
                if free[left[members]].all():
                    free[left[members]] = False
                    found.append(tuple(left[members].tolist()))
    return sorted(found)


def dependent_sets(
    columns: RankedColumns,
    labels: np.ndarray,
    search: Search,
    level: float,
    *,
    patience: int,
    n_jobs: int | None = 1,
    progress: str | None = None,
) -> Iterator[np.ndarray]:
    """Yield the sets that link groups of columns, and join those groups in `labels`.

    A nominee must pass `level` shared among all the sets that could have been nominated, so the
    chance of any false link is at most `level`. The search ends once `patience` have failed.
    """
    bits = bits_of(columns.grades, search.n_bits)
    threshold, failures = level / comb(len(labels), search.order), 0
    for nominee in strongest_parities(bits, labels, search, n_jobs, progress):
        members, which = np.divmod(nominee, search.n_bits)
        groups = labels[members]
        if len(set(groups)) == 1:
            continue
        signs, waves = 1 - 2.0 * bits[members, which], _strongest_waves(columns.grades[members])
        memory = columns.memory[members].min()
        # Each p-value pays for the choices that led to its factors.
        pvalues = [
            search.n_bits**search.order * _product_pvalue(signs, groups, memory),
            _product_pvalue(columns.scores[members], groups, memory),
            2 ** (search.order - 1) * _product_pvalue(waves, groups, memory),
        ]
        if len(pvalues) * min(pvalues) <= threshold:
            labels[np.isin(labels, groups)] = groups[0]
            yield members
        elif (failures := failures + 1) == patience:
            return


def _strongest_waves(grades: np.ndarray) -> np.ndarray:
    """Put the ranks on a circle, with the signs for which their sum clusters most modulo 1."""
    waves = np.exp(2j * np.pi * grades)
    products = waves[:1]
    for wave in waves[1:]:
        products = np.vstack([products * wave, products * wave.conj()])
    # Bit j of a product's row number says whether it subtracts column j + 1.
    subtracted = (2 * np.abs(products.sum(axis=1)).argmax() >> np.arange(len(waves))) & 1
    return np.where(subtracted[:, None], waves.conj(), waves)


def _product_pvalue(factors: np.ndarray, groups: np.ndarray, memory: float) -> float:
    """Test for a mean in the product of the factors, centred within each group of columns."""
    by_group = [factors[groups == group].prod(axis=0) for group in set(groups)]
    terms = np.prod([product - product.mean() for product in by_group], axis=0)
    expected = len(terms) * np.prod([product.var() for product in by_group])
    variance = memory * max(np.sum(np.abs(terms) ** 2), expected, 1e-12)
    freedom = 2 if np.iscomplexobj(terms) else 1
    return float(chdtrc(freedom, freedom * np.abs(terms.sum()) ** 2 / variance))

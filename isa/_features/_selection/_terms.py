"""The candidates of a selection: single columns, and sets that may matter only together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import comb

import numpy as np

from estimators._core.data import indicators
from estimators._core.whitening import unit_variance
from estimators._dependence import (
    RankedColumns,
    bits_of,
    column_expansion,
    plan_search,
    strongest_parities,
)

# The level's shares, by the number of columns in a term.
_SHARES = {1: 0.7, 2: 0.2, 3: 0.05, 4: 0.03, 5: 0.02}
_MOST_LEVELS = 64
_N_NOMINEES = 5  # from each search
_PAIR_FUNCTIONS = 4  # of each column: enough for a sum modulo 1, or for five categories
_MOST_PAIR_FUNCTIONS = 1000  # of all columns together: the search costs their square
_MOST_PAIRED = 3000  # columns, whose table of pairs takes about 200 MB
_PAIR_TARGETS = 3  # functions of the target
_BUDGET = 5e8  # words counted by one search for parities: about a third of a second


@dataclass(frozen=True, eq=False)
class Term:
    """Functions that are products of one factor from each of the columns."""

    columns: tuple[int, ...]
    factors: Sequence[np.ndarray]  # for each column, (n_functions, n)
    multiplicity: float  # Bonferroni's factor, for all the terms that could have been tried


def column_functions(column: np.ndarray, categorical: bool) -> np.ndarray:
    """Expand a column in standardised functions, the smoothest first. A gap is a value too."""
    gaps = np.isnan(column)
    if categorical:
        levels = indicators(np.where(gaps, -1, column), _MOST_LEVELS + 1)[:, :-1]
        return unit_variance(levels).T.astype(np.float32)
    functions = column_expansion(column, categorical=False).functions
    return np.insert(functions, 1, unit_variance(1.0 * gaps), axis=0) if gaps.any() else functions


class Candidates:
    """A table's columns as terms, with the rows shuffled, and searches that nominate sets."""

    def __init__(
        self,
        values: np.ndarray,
        categorical: np.ndarray,
        shuffle: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        values, self.table_order = values[shuffle], np.argsort(shuffle)
        self.functions = list(map(column_functions, values.T, categorical))
        self.n_rows, p = values.shape
        self.singles = [Term((j,), [self.functions[j]], p / _SHARES[1]) for j in range(p)]
        self.pair_width = int(np.clip(_MOST_PAIR_FUNCTIONS // p, 1, _PAIR_FUNCTIONS))
        self._grades, self._rng = RankedColumns.of(values, rng).grades, rng

    def pairs(self, target: np.ndarray, left: np.ndarray, selected: list[int]) -> list[Term]:
        """Nominate the pairs whose products correlate most with functions of the `target`.

        `left` (p, pair_width, n) holds what the `selected` columns leave of the leading functions.
        """
        kept = np.arange(len(left))
        if len(left) > _MOST_PAIRED:
            kept = np.union1d(self._likeliest(target, left), selected).astype(int)
        p, width, n = len(kept), *left.shape[1:]
        flat, chosen = left[kept].reshape(-1, n), np.searchsorted(kept, selected)
        squares = np.zeros((p, width, p, width), left.dtype)
        for function in target[:_PAIR_TARGETS]:
            weighted = flat * function
            variances = np.maximum(weighted**2 @ flat.T**2, n)
            squared_t = ((weighted @ flat.T) ** 2 / variances).reshape(squares.shape)
            squares = np.maximum(squares, squared_t)
        merit = squares.max(axis=(1, 3)) + squares[:, 0, :, 0]  # A plain product is the likeliest.
        merit[np.ix_(chosen, chosen)] = 0
        merit = np.triu(merit, 1)
        best = np.argpartition(-merit, min(_N_NOMINEES, merit.size - 1), axis=None)[:_N_NOMINEES]
        return [self._pair(*kept[[*divmod(at, p)]].tolist()) for at in best if merit.flat[at]]

    def larger_sets(self, target: np.ndarray, selected: list[int]) -> list[Term]:
        """Nominate sets of three to five whose ranks form a parity with the `target`'s."""
        p, n = self._grades.shape
        grades = np.vstack([RankedColumns.of(target[:1].T, self._rng).grades, self._grades])
        terms = []
        for size in range(3, max(_SHARES) + 1):
            # The plan is for all sets, of which only this share hold the target.
            search = plan_search(size + 1, n, p + 1, _BUDGET * (p + 1) / (size + 1))
            if search is None:
                break
            bits = bits_of(grades, search.n_bits)
            found = strongest_parities(bits, np.arange(p + 1), search, 1, None, with_first=True)
            nominees = [
                divmod(np.array(s[1:]), search.n_bits) for s in dict.fromkeys(map(tuple, found))
            ]
            nominees = [(rows, which) for rows, which in nominees if set(rows - 1) - set(selected)]
            multiplicity = comb(p, size) * search.n_bits**size / _SHARES[size]
            for rows, which in nominees[:_N_NOMINEES]:
                signs = 1 - 2 * bits[rows, which].astype(np.float32)
                columns = tuple((rows - 1).tolist())
                firsts = np.array([self.functions[j][0] for j in columns])
                terms.append(Term(columns, list(np.stack([signs, firsts], axis=1)), multiplicity))
        return terms

    def _likeliest(self, target: np.ndarray, left: np.ndarray) -> np.ndarray:
        """Screen the columns. A factor of a product shows, if at all, in the target's scale."""
        firsts = left[:, 0]
        merit = sum(np.sum((f @ target[:2].T) ** 2, axis=1) for f in (firsts, firsts**2 / 2**0.5))
        return np.argsort(merit)[-_MOST_PAIRED:]

    def _pair(self, a: int, b: int) -> Term:
        first, second = (self.functions[j][:_PAIR_FUNCTIONS] for j in (a, b))
        rows = np.array(sorted(product(range(len(first)), range(len(second))), key=max))
        multiplicity = comb(len(self.functions), 2) / _SHARES[2]
        return Term((a, b), [first[rows[:, 0]], second[rows[:, 1]]], multiplicity)

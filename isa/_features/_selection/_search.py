"""Add the most informative term while any is significant, and drop what others make redundant."""

import numpy as np
from tqdm import tqdm

from estimators._core.data import Groups

from ._conditional import Given
from ._grouped import GivenInGroups
from ._target import Target
from ._terms import Candidates, Term

_BORDERLINE = 10  # times the level: up to here, a p-value gets a second opinion


class Stepwise:
    """A forward and backward search, in which a dropped column never returns."""

    def __init__(
        self,
        candidates: Candidates,
        target: Target,
        groups: Groups | None,
        level: float,
        verbose: bool,
    ) -> None:
        self._candidates, self._target, self._level = candidates, target, level
        self._groups, self._verbose = groups, verbose
        self._information: dict[frozenset[int], float] = {}
        self._dropped: set[int] = set()
        self._nominees: list[Term] = []
        self._searched: list[int] | None = None  # the columns given at the last search for sets
        self.sets: list[Term] = []  # the selected terms of several columns
        self.pvalues: dict[int, float] = {}  # of each selected column, given all the others
        self._given = self._fit([])
        self.marginal = self._given.test(candidates.singles)

    @property
    def selected(self) -> list[int]:
        return self._given.columns

    def run(self, n_features: int | None) -> None:
        """Select as many columns as the tests support, or else exactly `n_features`."""
        most = n_features or len(self._candidates.singles)
        with tqdm(desc="Steps", disable=not self._verbose, leave=False) as bar:
            while True:
                while len(self.selected) < most and self._forward(most, self._level):
                    bar.update()
                if not self._backward():
                    break
            if n_features and len(self.selected) < n_features:
                self._dropped, self._nominees = set(), []
                while len(self.selected) < n_features:
                    self._forward(n_features, np.inf)
                    bar.update()
                self.pvalues = {j: self._pvalue(j, self._without(j)) for j in self.selected}

    def information(self, columns: list[int]) -> float:
        """The information that `columns` show about the target, in nats."""
        known = self._information.get(frozenset(columns))
        return self._fit(columns).information if known is None else known

    def _forward(self, most: int, level: float) -> bool:
        """Add a term. Sets are sought whenever the selection has doubled, and before giving up."""
        if self._searched is None or len(self.selected) > 2 * len(self._searched):
            self._search_sets()
        if self._add_best(most, level):
            return True
        if self._searched == self.selected:
            return False
        self._search_sets()
        return self._add_best(most, level)

    def _search_sets(self) -> None:
        self._searched, self._nominees = self.selected, self._given.nominate()

    def _add_best(self, most: int, level: float) -> bool:
        """Add the term that gains most for each new column, if it is significant."""
        terms = [
            term
            for term in self._candidates.singles + self._nominees
            if 0 < len(self._new(term)) <= most - len(self.selected)
            and self._dropped.isdisjoint(term.columns)
        ]
        if not terms:
            return False
        pvalues, gains, floors = self._given.test(terms)
        costs = np.array([len(self._new(term)) for term in terms])
        best = np.lexsort([np.minimum(gains, gains / costs), pvalues <= level])[-1]
        if pvalues[best] > _BORDERLINE * level:
            return False
        term = terms[best]
        sets = [*self.sets, term] if len(term.columns) > 1 else self.sets
        larger = self._fit(self.selected + self._new(term), sets)
        if max(self._revised(pvalues[best], term, self._given, larger), floors[best]) > level:
            return False
        self._given, self.sets = larger, sets
        return True

    def _revised(self, pvalue: float, term: Term, smaller: Given, larger: Given) -> float:
        """Let the held-out likelihood ratio of two models settle a borderline p-value.

        The smooth test is weak once few rows are left in doubt, as with well separated classes.
        The ratio is not, but alone it would take columns that merely ease the regression.
        """
        if not self._level < pvalue <= _BORDERLINE * self._level:
            return pvalue
        log_ratio = self._candidates.n_rows * max(larger.information - smaller.information, 0)
        return min(pvalue, term.multiplicity * np.exp(-log_ratio))

    def _backward(self) -> bool:
        """Test each column given the others, drop those that fail, and say whether any did."""
        n_dropped = len(self._dropped)
        for column in self.selected:
            rest = self._without(column)
            self.pvalues[column] = self._pvalue(column, rest)
            if self.pvalues[column] > self._level:
                self._given = rest
                self._dropped.add(column)
                self.sets = [term for term in self.sets if column not in term.columns]
        return len(self._dropped) > n_dropped

    def _pvalue(self, column: int, rest: Given) -> float:
        terms = [self._candidates.singles[column], *(s for s in self.sets if column in s.columns)]
        pvalues, _, floors = rest.test(terms)
        best = pvalues.argmin()
        return max(self._revised(pvalues[best], terms[best], rest, self._given), floors[best])

    def _without(self, column: int) -> Given:
        return self._fit([j for j in self.selected if j != column])

    def _new(self, term: Term) -> list[int]:
        return [j for j in term.columns if j not in self.selected]

    def _fit(self, columns: list[int], sets: list[Term] | None = None) -> Given:
        arguments = columns, sets or self.sets, self._candidates, self._target
        if self._groups is not None:  # Its information costs more, so it is found when asked for.
            return GivenInGroups(*arguments, self._groups)
        given = Given(*arguments)
        self._information[frozenset(columns)] = given.information
        return given

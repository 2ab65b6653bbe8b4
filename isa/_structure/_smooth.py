"""The smooth test between groups of separated components, at a cost that suits their number."""

from collections.abc import Sequence

import numpy as np

from estimators._core.threads import share_items
from estimators._dependence import (
    Evidence,
    Expansion,
    compare,
    compare_all,
    critical_score,
    profile,
)

from .._core._progress import advance
from .._data._rows import WIDE
from ._merge import Agglomeration, without_group

# Every function meets every other, so wide data get fewer for each component: the smoothest.
_ALL_FUNCTIONS, _FEWEST_EACH = 1024, 3


def expand(y: np.ndarray, groups: Sequence[Sequence[int]], linear: bool) -> list[Expansion]:
    """Expand groups of the columns of `y`. `linear` is as in `profile`."""
    each = max(_ALL_FUNCTIONS // y.shape[1], _FEWEST_EACH)
    return share_items(lambda g: profile(y[:, list(g)], linear, each * len(g)), groups, len(y))


def compare_groups(expansions: Sequence[Expansion]) -> Evidence:
    advance("testing")
    return compare_all(expansions, None if len(expansions) > WIDE else 1)


class Merger(Agglomeration):
    """Merge the components in the columns of `y` by their dependence.

    A new group takes the sum of its parts' strengths and the mean of their scores, until `retest`
    tests all the new groups as wholes, in one product.
    """

    def __init__(self, y: np.ndarray, linear: bool = False) -> None:
        super().__init__(y.shape[1])
        self._y, self._linear, self._measuring = y, linear, False
        self._expansions: dict[tuple[int, ...], Expansion] = {}
        self._stale, self.strengths, self.scores = True, np.zeros((1, 1)), np.zeros((1, 1))
        self.retest()
        self.pairwise = self.strengths.copy()

    def retest(self) -> bool:
        """Test the groups afresh, if any has changed, and tell whether one had."""
        if not self._stale or len(self.groups) == 1:
            return False
        self.strengths, self.scores, _ = compare_groups(self._expanded(self.groups))
        self._expansions = {tuple(g): self._expansions[tuple(g)] for g in self.groups}
        self._stale = False
        return True

    def complete(self, labels: np.ndarray) -> None:
        """Merge within each label, measuring the two sides of each merge as wholes."""
        self._measuring = True
        super().complete(labels)
        self._measuring = False
        self.retest()

    def dependent(self) -> np.ndarray:
        """Which pairs of groups depend on each other significantly."""
        return self.scores > critical_score(self.n_leaves)

    def linkage(self) -> np.ndarray:
        """Dependence for each pair of variables that a merge would join, so size wins nothing."""
        return self.strengths / np.outer(self.sizes, self.sizes)

    def _update(self, a: int, b: int, first: list[int], second: list[int]) -> float:
        strength, share = self.strengths[a, b], len(second) / (len(first) + len(second))
        if self._measuring and len(first) + len(second) > 2:
            one, other = self._expanded([first, second])
            strength = compare(one, [other]).strengths[0]
            del self._expansions[tuple(first)], self._expansions[tuple(second)]
        strengths = self.strengths[a] + self.strengths[b]
        scores = (1 - share) * self.scores[a] + share * self.scores[b]
        for table, row in ((self.strengths, strengths), (self.scores, scores)):
            row[a] = 0
            table[a] = table[:, a] = row
        self.strengths, self.scores = (
            without_group(self.strengths, b),
            without_group(self.scores, b),
        )
        self._stale = True
        return strength

    def _expanded(self, groups: list[list[int]]) -> list[Expansion]:
        new = [key for key in map(tuple, groups) if key not in self._expansions]
        self._expansions.update(zip(new, expand(self._y, new, self._linear), strict=True))
        return [self._expansions[tuple(group)] for group in groups]

"""Merge components into groups, the most dependent first."""

from collections.abc import Iterable

import numpy as np

from estimators._core.dependence import compare, compare_all, critical_score, profile

from ._hierarchy import Hierarchy


class Merger:
    """Groups of the columns of `y`, and the evidence between them, as they are merged."""

    def __init__(self, y: np.ndarray, linear: bool = False) -> None:
        self._y, self._linear = y, linear
        self.groups = [[column] for column in range(y.shape[1])]
        self._numbers = list(range(y.shape[1]))
        self._profiles = [profile(y[:, group], linear) for group in self.groups]
        self.strengths, self.scores = compare_all(self._profiles)
        self.pairwise = self.strengths.copy()
        self._merges: list[tuple[int, int, float]] = []

    def merge(self, allowed: np.ndarray) -> bool:
        """Join the most dependent pair of groups among those `allowed`, if there is one."""
        allowed = np.triu(allowed, 1)
        if not allowed.any():
            return False
        pair = np.argmax(np.where(allowed, self.linkage(), -np.inf))
        a, b = divmod(int(pair), len(allowed))
        self._merges.append((self._numbers[a], self._numbers[b], self.strengths[a, b]))
        self.groups[a] += self.groups.pop(b)
        del self._numbers[b], self._profiles[b]
        self._numbers[a] = self._y.shape[1] + len(self._merges) - 1
        self._profiles[a] = profile(self._y[:, self.groups[a]], self._linear)
        tables = np.delete(np.delete([self.strengths, self.scores], b, axis=1), b, axis=2)
        others = np.arange(len(self.groups)) != a
        rest = self._profiles[:a] + self._profiles[a + 1 :]
        tables[:, a, others] = tables[:, others, a] = compare(self._profiles[a], rest)
        self.strengths, self.scores = tables
        return True

    def linkage(self) -> np.ndarray:
        """Dependence for each pair of components that a merge would join, so size wins nothing."""
        sizes = np.array([len(group) for group in self.groups])
        return self.strengths / np.outer(sizes, sizes)

    def dependent(self) -> np.ndarray:
        """Which pairs of groups depend on each other beyond doubt."""
        return self.scores > critical_score(self._y.shape[1])

    def join(self, sets: Iterable[Iterable[int]]) -> None:
        """Merge the groups that hold the members of each set."""
        for members in map(set, sets):
            while True:
                inside = np.array([not members.isdisjoint(group) for group in self.groups])
                if not self.merge(np.outer(inside, inside)):
                    break

    def hierarchy(self) -> Hierarchy:
        """Finish merging, and return all the merges."""
        self.join([range(self._y.shape[1])])
        table = np.array(self._merges).reshape(-1, 3)
        return Hierarchy(table[:, :2].astype(int), table[:, 2])

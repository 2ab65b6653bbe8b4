"""Merge components or columns into groups, two groups at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

import numpy as np

from estimators._dependence import Expansion, compare, compare_all

from ._hierarchy import Hierarchy


class Agglomeration(ABC):
    """Groups of `n_leaves` variables, and the merges that made them."""

    def __init__(self, n_leaves: int) -> None:
        self.n_leaves = n_leaves
        self.groups = [[leaf] for leaf in range(n_leaves)]
        self._numbers = list(range(n_leaves))
        self._merges: list[tuple[int, int, float]] = []

    @property
    def sizes(self) -> np.ndarray:
        return np.array([len(group) for group in self.groups])

    @property
    def labels(self) -> np.ndarray:
        """Each variable's group."""
        return np.repeat(range(len(self.groups)), self.sizes)[np.argsort(np.hstack(self.groups))]

    @abstractmethod
    def linkage(self) -> np.ndarray:
        """How well each two groups would go together."""

    @abstractmethod
    def _update(self, a: int, b: int, first: list[int], second: list[int]) -> float:
        """Note that group `a`, once `first`, has absorbed `b`, once `second`. Give the strength."""

    def merge(self, allowed: np.ndarray) -> bool:
        """Join the pair of groups with the highest linkage among those `allowed`, if any is."""
        allowed = np.triu(allowed, 1)
        if not allowed.any():
            return False
        a, b = divmod(int(np.argmax(np.where(allowed, self.linkage(), -np.inf))), len(allowed))
        first, second = self.groups[a], self.groups.pop(b)
        self.groups[a] = first + second
        strength = self._update(a, b, first, second)
        self._merges.append((self._numbers[a], self._numbers.pop(b), strength))
        self._numbers[a] = self.n_leaves + len(self._merges) - 1
        return True

    def complete(self, labels: np.ndarray) -> None:
        """Merge until the variables with each label form one group."""
        while True:
            of_groups = labels[[group[0] for group in self.groups]]
            if not self.merge(of_groups[:, None] == of_groups):
                return

    def join(self, sets: Iterable[Iterable[int]]) -> None:
        """Merge the groups that hold the members of each set."""
        for members in map(set, sets):
            while True:
                inside = np.array([not members.isdisjoint(group) for group in self.groups])
                if not self.merge(np.outer(inside, inside)):
                    break

    def hierarchy(self) -> Hierarchy:
        """Finish merging, and return all the merges."""
        self.join([range(self.n_leaves)])
        table = np.array(self._merges).reshape(-1, 3)
        return Hierarchy(table[:, :2].astype(int), table[:, 2])


class SmoothMerger(Agglomeration):
    """Merge by the smooth test, which is run afresh on each new group as `expand` describes it."""

    def __init__(
        self, n_leaves: int, expand: Callable[[list[int]], Expansion], n_jobs: int | None = 1
    ) -> None:
        super().__init__(n_leaves)
        self._expand = expand
        self._expansions = [expand(group) for group in self.groups]
        self.strengths, self.scores, self.pvalues = compare_all(self._expansions, n_jobs)

    def linkage(self) -> np.ndarray:
        """Dependence for each pair of variables that a merge would join, so size wins nothing."""
        return self.strengths / np.outer(self.sizes, self.sizes)

    def _update(self, a: int, b: int, first: list[int], second: list[int]) -> float:
        strength = self.strengths[a, b]
        del self._expansions[b]
        self._expansions[a] = self._expand(self.groups[a])
        tables = without_group(np.array([self.strengths, self.scores, self.pvalues]), b)
        others = np.arange(len(self.groups)) != a
        rest = self._expansions[:a] + self._expansions[a + 1 :]
        tables[:, a, others] = tables[:, others, a] = compare(self._expansions[a], rest)
        self.strengths, self.scores, self.pvalues = tables
        return strength


class SimilarityMerger(Agglomeration):
    """Merge by a table of similarities between the variables, whose diagonal is 1.

    While `ward` is set, Ward's method joins variables that are similar to the same variables.
    Comparing whole rows of the table averages out the noise of single pairs, and keeps two strong
    clusters apart while weaker variables find theirs. Otherwise the linkage is the mean similarity.
    """

    def __init__(self, similarity: np.ndarray) -> None:
        super().__init__(len(similarity))
        self.ward = False
        directions = similarity / np.linalg.norm(similarity, axis=1, keepdims=True)
        self._sums = np.array([similarity, directions @ directions.T])

    def linkage(self) -> np.ndarray:
        pairs = np.outer(self.sizes, self.sizes)
        if not self.ward:
            return self._sums[0] / pairs
        products = self._sums[1] / pairs  # of the groups' centroids
        distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        return -distances * pairs / np.add.outer(self.sizes, self.sizes)

    def _update(self, a: int, b: int, first: list[int], second: list[int]) -> float:
        self._sums[:, a] += self._sums[:, b]
        self._sums[:, :, a] += self._sums[:, :, b]
        self._sums = without_group(self._sums, b)
        return np.nan  # a similarity is no dependence in nats


def without_group(tables: np.ndarray, group: int) -> np.ndarray:
    return np.delete(np.delete(tables, group, axis=-1), group, axis=-2)

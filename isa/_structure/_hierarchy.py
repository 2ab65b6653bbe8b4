"""The order in which variables merge into groups, and cuts through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_MOST_NAMED, _MOST_ROWS = 6, 40  # in a display


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Merges of ``n`` variables into one group, in the order in which they were made.

    Attributes
    ----------
    merges : ndarray of int, shape (n - 1, 2)
        The two groups joined by each merge. As in SciPy, numbers below ``n`` are variables and
        ``n + i`` is the group made by merge ``i``.
    strengths : ndarray, shape (n - 1,)
        The dependence between those two groups, in nats. It need not fall from row to row: a
        dependence among three variables appears only with the merge that completes them.
    names : sequence, optional
        What to call the variables in `to_frame` and in a notebook.

    Examples
    --------
    >>> Hierarchy(np.array([[0, 2], [1, 3]]), np.array([0.8, 0.01])).cut(2)
    array([0, 1, 0])
    """

    merges: np.ndarray
    strengths: np.ndarray
    names: Sequence[Any] | None = None

    def __repr__(self) -> str:
        table = self.to_frame().to_string(max_rows=_MOST_ROWS, float_format="{:z.3f}".format)
        return f"Hierarchy of {self.n_leaves} variables\n{table}"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=_MOST_ROWS, float_format="{:z.3f}".format, border=0)

    @property
    def n_leaves(self) -> int:
        """The number of variables."""
        return len(self.merges) + 1

    def members(self) -> list[list[int]]:
        """List the variables of every group, indexed by its number in `merges`."""
        groups = [[leaf] for leaf in range(self.n_leaves)]
        for a, b in self.merges:
            groups.append(groups[a] + groups[b])
        return groups

    def to_frame(self) -> pd.DataFrame:
        """List the two sides and the strength of each merge, by the number of groups it leaves."""
        names, members = self.names or range(self.n_leaves), self.members()

        def listed(group: int) -> str:
            shown = ", ".join(str(names[i]) for i in sorted(members[group])[:_MOST_NAMED])
            n_more = len(members[group]) - _MOST_NAMED
            return f"{shown} and {n_more} more" if n_more > 0 else shown

        sides = [(listed(a), listed(b)) for a, b in self.merges]
        index = pd.RangeIndex(self.n_leaves - 1, 0, -1, name="groups left")
        return pd.DataFrame(sides, index, ["joins", "with"]).assign(nats=self.strengths)

    def linkage(self) -> np.ndarray:
        """Return the merges as a linkage matrix, for `scipy.cluster.hierarchy` and seaborn.

        The height of a merge is its position, from 1, so SciPy's cuts are those of `cut`.
        """
        sizes = [len(group) for group in self.members()[self.n_leaves :]]
        return np.column_stack([self.merges, np.arange(1.0, self.n_leaves), sizes])

    def cut(self, n_groups: int) -> np.ndarray:
        """Label each variable, stopping the merges when `n_groups` groups are left.

        Groups are numbered in the order of their first variable.
        """
        n = self.n_leaves
        if not 1 <= n_groups <= n:
            raise ValueError(f"Cannot cut {n} variables into {n_groups} groups. Ask for 1 to {n}.")
        first = np.arange(n)
        for group in self.members()[n : 2 * n - n_groups]:
            first[group] = min(group)
        return np.unique(first, return_inverse=True)[1]

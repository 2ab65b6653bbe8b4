"""Measure the dependence inside and between the subspaces of a result."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators._core.dependence import critical_score

from .._data._rows import SAMPLE_ROWS, Rows
from .._mixing._layout import Layout
from ._gaussian import gaussian_groups
from ._hierarchy import Hierarchy
from ._merge import Merger
from ._verdict import Verdict

_FEWEST_ROWS = 30  # for each component
_NEGLIGIBLE = 0.005  # nats


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The findings, kept by component so that they give a verdict for any cut of the hierarchy."""

    merges: np.ndarray
    strengths: np.ndarray
    pairwise: np.ndarray  # the dependence between two components alone
    shares: np.ndarray  # their share of the dependence between the groups that hold them
    linked: np.ndarray  # whether that dependence is real
    gaussian: np.ndarray
    few_rows: np.ndarray  # a scalar

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.merges, self.strengths)

    def verdict(self, labels: np.ndarray) -> Verdict:
        member = labels == np.arange(labels.max() + 1)[:, None]
        between = ~np.eye(len(member), dtype=bool)
        return Verdict(
            between * (member @ self.shares @ member.T),
            between & (member @ self.linked @ member.T),
            ~(member @ ~self.gaussian),
            bool(self.few_rows),
        )

    def reordered(self, order: np.ndarray) -> Self:
        numbers = np.r_[np.argsort(order), len(order) + np.arange(len(self.merges))]
        both = np.ix_(order, order)
        return type(self)(
            numbers[self.merges],
            self.strengths,
            self.pairwise[both],
            self.shares[both],
            self.linked[both],
            self.gaussian[order],
            self.few_rows,
        )


def diagnose(rows: Rows, layout: Layout, orthogonal: bool) -> Diagnosis:
    """Merge the components into the layout's blocks, test those, and merge on."""
    y, n_rows = rows.sample(SAMPLE_ROWS) @ layout.matrix.T, len(rows)
    labels = np.repeat(np.arange(len(layout.dims)), layout.dims)
    spread, inside = np.ix_(labels, labels), labels[:, None] == labels
    gaussian = gaussian_groups(y, layout.blocks)
    # The best rotation leaks by about 1 / sqrt(n), which is no failure.
    merger = Merger(y, linear=not orthogonal)
    while merger.merge(np.equal.outer(*[[labels[group[0]] for group in merger.groups]] * 2)):
        pass
    shares = (merger.strengths / np.outer(layout.dims, layout.dims))[spread]
    linked = (merger.scores > critical_score(len(gaussian), odds=20)) & (
        merger.strengths > _NEGLIGIBLE
    )
    hierarchy = merger.hierarchy()
    members = hierarchy.members()
    for (a, b), strength in zip(
        hierarchy.merges[: len(labels) - len(gaussian)], hierarchy.strengths, strict=False
    ):
        share = strength / (len(members[a]) * len(members[b]))
        shares[np.ix_(members[a], members[b])] = shares[np.ix_(members[b], members[a])] = share
    linked = np.where(inside, ~gaussian[labels], linked[spread])
    return Diagnosis(
        hierarchy.merges,
        hierarchy.strengths,
        merger.pairwise,
        shares,
        linked,
        gaussian[labels],
        np.array(n_rows < _FEWEST_ROWS * len(labels)),
    )

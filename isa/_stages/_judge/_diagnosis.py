"""Measure the dependence inside and between the subspaces of a result, and look for its causes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.fft import dct

from estimators._dependence import critical_score

from ..._data._batches import Batch
from ..._engine._mixing._demixing import Demixing
from ..._structure._clusters import stable_clusters
from ..._structure._gaussian import gaussian_remainders
from ..._structure._hierarchy import Hierarchy
from ..._structure._links import INSTANT, LAGGED, Components, measure_links, shared_size
from ..._structure._merge import SimilarityMerger
from ..._structure._smooth import Merger
from ._verdict import Verdict

NEGLIGIBLE = 0.005  # nats
_DRIFT_CYCLES = 5  # a drift has most of its variance in so few cycles over the whole recording
_ECHOING = 0.15  # the mean coherence between subspaces: a room gives more, and a body less


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The findings, kept by component so that they give a verdict for any cut of the hierarchy."""

    merges: np.ndarray
    strengths: np.ndarray
    pairwise: np.ndarray  # the dependence between two components alone
    shares: np.ndarray  # their share of the dependence between the groups that hold them
    linked: np.ndarray  # whether that dependence is real
    gaussian: np.ndarray
    few_rows: np.ndarray = field(default_factory=lambda: np.array(False))
    drift: np.ndarray = field(default_factory=lambda: np.array(False))
    delays: np.ndarray = field(default_factory=lambda: np.array(False))
    bursts: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    slips: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))  # row and channel
    clipped: np.ndarray = field(default_factory=lambda: np.zeros(1))  # as in `Prepared`

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.merges, self.strengths)

    def verdict(self, labels: np.ndarray, names: Sequence[str | int] = ()) -> Verdict:
        member = labels == np.arange(labels.max() + 1)[:, None]
        between = ~np.eye(len(member), dtype=bool)
        return Verdict(
            between * (member @ self.shares @ member.T),
            between & (member @ self.linked @ member.T),
            ~(member @ ~self.gaussian),
            bool(self.few_rows),
            bool(self.drift),
            bool(self.delays),
            self.bursts,
            tuple(self.slips[:, 0].tolist()),
            tuple(None if channel < 0 else names[channel] for channel in self.slips[:, 1]),
            float(self.clipped[-1]),
            tuple(names[channel] for channel in np.flatnonzero(self.clipped[:-1]).tolist()),
        )

    def delayed(self, n_rows: int) -> Self:
        """Number the rows as if so many had come before."""
        return replace(self, bursts=self.bursts + n_rows, slips=self.slips + np.array([n_rows, 0]))

    def reordered(self, order: np.ndarray) -> Self:
        numbers = np.r_[np.argsort(order), len(order) + np.arange(len(self.merges))]
        both = np.ix_(order, order)
        return replace(
            self,
            merges=numbers[self.merges],
            pairwise=self.pairwise[both],
            shares=self.shares[both],
            linked=self.linked[both],
            gaussian=self.gaussian[order],
        )


def diagnose(z: Batch, demixing: Demixing, orthogonal: bool) -> Diagnosis:
    """Test the subspaces that `demixing` makes of a white sample."""
    components, labels = Components.of(z.mapped(demixing.matrix)), demixing.labels
    gaussian = np.zeros(len(labels), bool)
    for columns in gaussian_remainders(components, demixing.blocks):
        gaussian[columns] = True
    if components.temporal:
        found = _diagnose_recording(components, labels, gaussian)
    else:
        found = _diagnose_draws(components.sample().values, labels, gaussian, orthogonal)
    inside = labels[:, None] == labels
    return replace(found, linked=np.where(inside, ~gaussian, found.linked))


def _diagnose_draws(
    y: np.ndarray, labels: np.ndarray, gaussian: np.ndarray, orthogonal: bool
) -> Diagnosis:
    """Merge the components into the subspaces, test those as wholes, and merge on."""
    # The best rotation leaks by about 1 / sqrt(n), which is no failure.
    merger = Merger(y, linear=not orthogonal)
    merger.complete(labels)
    by_component, n_blocks = np.ix_(labels, labels), len(merger.groups)
    shares = (merger.strengths / np.outer(merger.sizes, merger.sizes))[by_component]
    linked = (merger.scores > critical_score(n_blocks, odds=20)) & (merger.strengths > NEGLIGIBLE)
    sizes = shared_size(y, merger.groups)
    linked |= sizes > max(critical_score(n_blocks, odds=5), np.sqrt(2 * len(y) * NEGLIGIBLE))
    tree = merger.hierarchy()
    members = tree.members()
    for (a, b), strength in zip(
        tree.merges[: len(labels) - n_blocks], tree.strengths, strict=False
    ):
        share = strength / (len(members[a]) * len(members[b]))
        shares[np.ix_(members[a], members[b])] = shares[np.ix_(members[b], members[a])] = share
    return Diagnosis(
        tree.merges, tree.strengths, merger.pairwise, shares, linked[by_component], gaussian
    )


def _diagnose_recording(
    components: Components, labels: np.ndarray, gaussian: np.ndarray
) -> Diagnosis:
    """Only the links of a stable cluster count: real signals are never quite independent."""
    links, n = measure_links(components), len(labels)
    similarity = links.similarity()
    pairwise = -np.log1p(-similarity) / 2
    merger = SimilarityMerger(similarity + np.eye(n))
    merger.complete(labels)
    tree = merger.hierarchy()
    members = tree.members()
    strengths = np.array([pairwise[np.ix_(members[a], members[b])].sum() for a, b in tree.merges])
    linked = np.zeros((n, n), bool)
    for cluster in stable_clusters(components, links, labels):
        linked[np.ix_(cluster, cluster)] = True

    apart = (labels[:, None] != labels) if labels.any() else ~np.eye(n, dtype=bool)
    delays = n > 1 and np.mean((links.shares * links.significant)[LAGGED][apart]) > _ECHOING
    # One drifting component may be a source of its own, if it is alone and independent.
    drifting = _drifting(components.values)
    entangled = np.isin(labels, labels[drifting]).sum() > 1
    drift = entangled or (links.significant[INSTANT] & apart)[drifting].any()
    found = Diagnosis(tree.merges, strengths, pairwise, pairwise, linked & (pairwise > 0), gaussian)
    return replace(found, drift=np.array(drift), delays=np.array(delays))


def _drifting(y: np.ndarray) -> np.ndarray:
    power = dct(y, axis=0, norm="ortho") ** 2
    return power[: 2 * _DRIFT_CYCLES].sum(axis=0) > power.sum(axis=0) / 2

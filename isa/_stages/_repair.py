"""Solve again the blocks that still depend on each other, or that may be several in one."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._core.tasks import run_tasks
from estimators._core.whitening import inverse_root
from estimators._dependence import critical_score

from .._core._progress import advance
from .._data._batches import Batch
from .._data._rows import WIDE
from .._engine._mixing._demixing import Demixing
from .._ica._pursuit import REACH
from .._structure._gaussian import gaussian_groups
from .._structure._links import Components, shared_size
from .._structure._smooth import compare_groups, expand
from .._time._predictor import LEAST_GAIN
from ._group import Sizes, partitions
from ._score import Scorer
from ._start import Way, start

_SWEPT_ALONE = 3  # in so few dimensions, Jacobi sweeps find any split that ICA would


@dataclass(frozen=True, eq=False)
class Repair:
    """Proposals for the sample that `scorer` holds."""

    scorer: Scorer
    sizes: Sizes

    def __call__(self, demixing: Demixing, rng: np.random.Generator) -> Demixing | None:
        """Return a better demixing from which to descend, if one is found."""
        scores, parts = self._dependence(demixing), demixing.parts
        # A false doubt costs only time, as the estimator decides.
        n_sets, labels = connected_components(scores > critical_score(len(parts), odds=3))
        sets = [np.flatnonzero(labels == label) for label in range(n_sets)]
        old = [Demixing.of(parts[i] for i in members) for members in sets]
        new = list(old)
        for number, members in enumerate(sets):
            advance("repairing")
            if ways := self._ways(old[number], len(demixing.matrix)):
                merged = _merged([parts[i] for i in members], scores[np.ix_(members, members)])
                new[number] = self._improve(old[number], merged, ways, rng)
        return None if new == old else Demixing.of(part for each in new for part in each.parts)

    def _dependence(self, demixing: Demixing) -> np.ndarray:
        y = Components.of(self.scorer.z.mapped(demixing.matrix)).sample().innovations
        smooth = compare_groups(expand(y, demixing.blocks, linear=True))
        return np.maximum(smooth.scores, shared_size(y, demixing.blocks))

    def _improve(
        self, old: Demixing, merged: Demixing, ways: list[Way], rng: np.random.Generator
    ) -> Demixing:
        """Return the best of several proposals in the span of `old`, or else `old` itself."""
        gain = self.scorer.gain
        sizes = old.dims if isinstance(self.sizes, tuple) else self.sizes and len(old.dims)
        tasks = list(zip(ways, rng.spawn(len(ways)), strict=True))
        found = run_tasks(partial(_propose, self.scorer.z, old.matrix, sizes), tasks, n_jobs=None)
        proposals = [new for each in found for new in each if len(old.dims) + len(new.dims) > 2]
        # A proposal has not descended yet, so the old blocks too are judged at a rotation.
        gains = [gain(old.orthogonal(), new) for new in proposals]
        if self.sizes is None and len(old.dims) > 1:
            proposals.append(merged)
            gains.append(gain(old, merged))
        enough = LEAST_GAIN / len(self.scorer.z.present)
        return proposals[np.argmax(gains)] if max(gains, default=0) > enough else old

    def _ways(self, old: Demixing, n_components: int) -> list[Way]:
        z, width = self.scorer.z, len(old.matrix)
        if width > WIDE and width > n_components / 2:
            return []  # Dependence is everywhere, and a new start would only repeat the first.
        if len(old.dims) == 1:
            # A lone block may be several in one, unless the start has searched it as noise.
            if self.sizes or width == 1 or gaussian_groups(z.present @ old.matrix.T, old.blocks)[0]:
                return []
            if width <= _SWEPT_ALONE or n_components > WIDE:
                return ["sweep"]
        if z.timing is not None:
            return ["ica"]
        return ["sweep", "ica", "pursuit"] if width <= REACH else ["sweep", "ica"]


def _propose(
    z: Batch, span: np.ndarray, sizes: Sizes, task: tuple[Way, np.random.Generator]
) -> list[Demixing]:
    """Start afresh in the span of some rows, and group the components."""
    way, rng = task
    y = z.present @ span.T
    span = inverse_root(y.T @ y / len(y)) @ span
    found = start(z.mapped(span), way, rng)
    matrix = found.matrix @ span
    groupings = partitions(z.mapped(matrix), sizes, found.links, rng, split=z.rows.shape[1] <= WIDE)
    return [Demixing.grouped(matrix, groups) for groups in groupings]


def _merged(parts: list[np.ndarray], scores: np.ndarray) -> Demixing:
    """Join the two blocks whose dependence is most certain."""
    pair = set(divmod(int(np.triu(scores, 1).argmax()), len(parts)))
    rest = [part for i, part in enumerate(parts) if i not in pair]
    return Demixing.of([np.vstack([parts[i] for i in sorted(pair)]), *rest])

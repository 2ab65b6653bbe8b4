"""Propose layouts from which to descend: a first one, and repairs of a doubtful result."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._core.dependence import compare_all, critical_score, profile
from estimators._core.tasks import run_tasks

from .._data._whiten import inverse_root
from .._mixing._layout import Layout
from .._start._ica import start
from .._start._pursuit import pursue
from .._start._sweep import sweep
from .._structure._gaussian import entropy, gaussian_groups
from .._structure._partition import Sizes, group

_WAYS = ("regroup", "restart", "pursue")


@dataclass(frozen=True, eq=False)
class Proposer:
    """Works on a centred sample `z` of the white rows.

    Unless the sources can be `exact`ly independent, dependence left is no sign of a hidden one.
    """

    z: np.ndarray
    exact: bool

    def propose(
        self, span: np.ndarray, sizes: Sizes, task: tuple[str, np.random.Generator]
    ) -> Layout:
        """Find and group components in the span of some rows, in one of the `_WAYS`."""
        way, rng = task
        span = inverse_root(span @ (self.z.T @ self.z / len(self.z)) @ span.T) @ span
        y = self.z @ span.T
        if way == "regroup":
            turn, peaks = sweep(y), y[:0]
        else:
            turn, peaks = start(y, rng) if way == "restart" else pursue(y, 0, rng)
        groups = group(y @ turn.T, sizes, rng, self.exact, peaks)
        return Layout.of(turn[members] @ span for members in groups)

    def repair(self, layout: Layout, sizes: Sizes, rng: np.random.Generator) -> Layout | None:
        """Solve each set of dependent blocks again, and return a new layout if any set improved."""
        parts = layout.parts
        # A false doubt costs only time, as the entropies decide.
        doubts = self._scores(layout) > critical_score(len(parts), odds=3)
        n_sets, labels = connected_components(doubts)
        old = [Layout.of(parts[i] for i in np.flatnonzero(labels == s)) for s in range(n_sets)]
        new = [self._improve(blocks, sizes, rng) for blocks in old]
        return None if new == old else Layout.of(part for blocks in new for part in blocks.parts)

    def cost(self, layout: Layout) -> float:
        """The information between the blocks, plus a constant of their span."""
        log_volume = np.linalg.slogdet(layout.matrix @ layout.matrix.T)[1] / 2
        return float(sum(entropy(self.z @ part.T) for part in layout.parts) - log_volume)

    def _scores(self, layout: Layout) -> np.ndarray:
        return compare_all([profile(self.z @ part.T, linear=True) for part in layout.parts])[1]

    def _merged(self, layout: Layout) -> Layout:
        """Join the two blocks whose dependence is most certain."""
        parts = layout.parts
        later, earlier = divmod(int(np.tril(self._scores(layout), -1).argmax()), len(parts))
        return Layout.of([np.vstack([parts.pop(later), parts.pop(earlier)]), *parts])

    def _improve(self, old: Layout, sizes: Sizes, rng: np.random.Generator) -> Layout:
        """Return the best of several other layouts in the span of `old`, or else `old` itself."""
        alone, width = len(old.dims) == 1, len(old.matrix)
        # A lone block is in doubt only if it may be several in one, and the start searched noise.
        if alone and (sizes or width == 1 or gaussian_groups(self.z @ old.matrix.T, old.blocks)[0]):
            return old
        inner = old.dims if isinstance(sizes, tuple) else sizes and len(old.dims)
        ways = _WAYS[: 1 if alone and width <= 3 else 3 if self.exact else 2]
        tasks = list(zip(ways, rng.spawn(len(ways)), strict=True))
        proposals = list(run_tasks(partial(self.propose, old.matrix, inner), tasks, n_jobs=None))
        if alone:
            proposals = [new for new in proposals if len(new.dims) > 1]
        # A proposal has not descended yet, so the old blocks too are judged at a rotation.
        bar = self.cost(old.orthogonal()) if proposals else 0
        gains = [bar - self.cost(new) for new in proposals]
        if sizes is None and not alone:
            proposals.append(self._merged(old))
            gains.append(self.cost(old) - self.cost(proposals[-1]))
        return proposals[np.argmax(gains)] if max(gains, default=0) > 10 / len(self.z) else old

"""Find log h, the volume out to the k-th neighbour, in the spaces that each formula needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.data import check_apart
from .._core.formulas import Array, join, log_volume
from .._core.run import Run
from .._core.whitening import whiten_space
from .._kernels.neighbours import nearest
from ._base import Sample

Rows = np.ndarray | None  # the part of a sample that is searched, or None for all of it


@dataclass(frozen=True)
class Volumes:
    """The searches of one estimate. Every row is a query, and never its own neighbour."""

    k: int
    run: Run
    split: bool  # whether each space searches its own part of the rows
    whiten: bool  # whether each space is searched whitened; volumes keep their units either way

    def within(self, points: Array, rows: Rows = None) -> Array:
        """Return log h at each point, among the other points."""
        points, shrinkage = self._whiten(points) if self.whiten else (points, 0.0)
        return self._log_h(points, points, rows, paired=True) + shrinkage

    def nested(self, blocks: Sequence[Array], given: Array) -> tuple[Array, list[Array], Array]:
        """Return log h in the joint space, in each variable with the condition, and in that."""
        spaces = [[*blocks, given], *([block, given] for block in blocks)]
        spaces += [[given]] if given.shape[1] else []
        parts = self._deal(len(given), len(spaces))
        log_h = [self.within(join(*s), rows) for s, rows in zip(spaces, parts, strict=True)]
        return log_h[0], log_h[1 : len(blocks) + 1], log_h[-1] if given.shape[1] else None

    def across(self, p: Sample, q: Sample) -> list[Array]:
        """Return log h at p's rows, among its own and among q's.

        Separate samples with a condition add the same two volumes in the condition alone.
        """
        joints = join(p.values, p.given), join(q.values, q.given)
        if p.given is q.given:
            return self._both(*joints, self._deal(len(p.values), 2), paired=True)
        spaces = [joints, (p.given, q.given)] if p.given.shape[1] else [joints]
        deals = [self._deal(len(sample.values), len(spaces)) for sample in (p, q)]
        return [
            log_h
            for (own, other), *rows in zip(spaces, *deals, strict=True)
            for log_h in self._both(own, other, rows, paired=False)
        ]

    def closest(self, points: Array) -> Array:
        """Return the index of each point's nearest other point."""
        return nearest(points, 1, n_jobs=self.run.n_jobs)[1][:, 0]

    def _both(self, own: Array, other: Array, rows: Sequence[Rows], *, paired: bool) -> list[Array]:
        shrinkage = 0.0
        if self.whiten:
            pooled, shrinkage = self._whiten(join(own, other, axis=0))
            own, other = pooled[: len(own)], pooled[len(own) :]
        return [
            self._log_h(own, own, rows[0], paired=True) + shrinkage,
            self._log_h(own, other, rows[1], paired=paired) + shrinkage,
        ]

    def _log_h(self, queries: Array, points: Array, rows: Rows, *, paired: bool) -> Array:
        """Search `points[rows]`. If `paired`, a query may not use the point with its own index."""
        exclude = np.full(len(queries), -1)
        searched = points if rows is None else points[rows]
        if paired:
            exclude[slice(None) if rows is None else rows] = np.arange(len(searched))
        radius = self._radius(queries, searched, exclude)
        return log_volume(radius, points.shape[1], len(searched) - (exclude >= 0))

    def _deal(self, n: int, n_parts: int) -> list[Rows]:
        if not self.split or n_parts == 1:
            return [None] * n_parts
        if n // n_parts <= self.k:
            raise ValueError(
                f"split=True with k={self.k} needs at least {n_parts * (self.k + 1)} samples here, "
                f"got n_samples={n}. Lower k, or do not split."
            )
        return list(np.array_split(self.run.rng.permutation(n), n_parts))

    def _whiten(self, points: Array) -> tuple[Array, Array]:
        return whiten_space(points)

    def _radius(self, queries: Array, points: Array, exclude: np.ndarray) -> Array:
        others = {} if queries is points else {"queries": queries, "exclude": exclude}
        radius = nearest(points, self.k, n_jobs=self.run.n_jobs, **others)[0][:, -1]
        check_apart(radius, self.k)
        return radius

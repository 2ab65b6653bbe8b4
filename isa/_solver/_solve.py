"""Start, group and descend; then regroup or restart wherever the result looks wrong."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._inference._tasks import run_tasks

from ._descent import Descent, Settings, descend
from ._evidence import compare_all, critical_score, profile
from ._gaussian import entropy
from ._group import Sizes, group, is_recording
from ._layout import Layout
from ._pursuit import pursue
from ._rows import Rows
from ._start import start
from ._sweep import sweep
from ._whiten import inverse_root

Parts = list[np.ndarray]  # the rows of each block
SAMPLE_ROWS = 8192  # enough for every stage but the descent
_MOST_REPAIRS = 4
_LARGEST_UNION = 6
_WAYS = ("regroup", "restart", "pursue")


def solve(
    rows: Rows,
    sizes: Sizes,
    settings: Settings,
    rng: np.random.Generator,
    report: Callable[[int], object],
) -> Descent:
    """Separate white rows into subspaces."""
    z = rows.sample(SAMPLE_ROWS)
    z -= z.mean(axis=0)
    if not isinstance(sizes, tuple) and is_recording(z):
        # Real signals always keep some dependence, so larger blocks would always fit better and no
        # objective can choose their sizes. The rule that does needs the cleanest components.
        scalars = solve(rows, (1,) * rows.dim, settings, rng, report)
        matrix = scalars.layout.matrix
        layout = Layout.of(matrix[members] for members in group(z @ matrix.T, sizes, z[:0], rng))
        return descend(rows, _orthogonal(layout), settings, report)
    layout = Layout.of(_propose(z, [np.eye(rows.dim)], sizes, "restart", rng))
    result = descend(rows, _orthogonal(layout), settings, report)
    for _ in range(_MOST_REPAIRS):
        proposal = _repair(z, result.layout, sizes, rng)
        if proposal is None:
            break
        rival = descend(rows, _orthogonal(proposal), settings, report)
        if _cost(z, rival.layout.parts) >= _cost(z, result.layout.parts):
            break
        result = rival
    return result


def _orthogonal(layout: Layout) -> Layout:
    left, _, right = np.linalg.svd(layout.normalised().matrix)
    return replace(layout, matrix=left @ right)


def _repair(z: np.ndarray, layout: Layout, sizes: Sizes, rng: np.random.Generator) -> Layout | None:
    """Solve each set of dependent blocks again, and return a new layout if any set improved."""
    parts = layout.parts
    scores = compare_all([profile(z @ part.T, linear=True) for part in parts])[1]
    n_sets, labels = connected_components(scores > critical_score(len(parts)))
    old = [[parts[i] for i in np.flatnonzero(labels == label)] for label in range(n_sets)]
    new = [_improve(z, blocks, sizes, rng) for blocks in old]
    if all(after is before for after, before in zip(new, old, strict=True)):
        return None
    return Layout.of(part for blocks in new for part in blocks)


def _improve(z: np.ndarray, old: Parts, sizes: Sizes, rng: np.random.Generator) -> Parts:
    """Return the best of several other solutions in the span of these blocks, or else `old`."""
    dims = tuple(map(len, old))
    # A lone block is in doubt only if it may be several in one.
    if len(dims) == 1 and (sizes is not None or dims == (1,)):
        return old
    ways = _WAYS[:1] if dims in [(2,), (3,)] else _WAYS[: 2 if is_recording(z) else 3]
    inner = dims if isinstance(sizes, tuple) else sizes and len(dims)
    tasks = list(zip(ways, rng.spawn(len(ways)), strict=True))
    proposals = list(run_tasks(lambda task: _propose(z, old, inner, *task), tasks, n_jobs=None))
    if sizes is None and sum(dims) <= _LARGEST_UNION:
        proposals.append([np.vstack(_rotated(old))])
    proposals = [new for new in proposals if len(new) + len(old) > 2]
    if not proposals:
        return old
    costs = [_cost(z, new) for new in proposals]
    # A proposal has not descended yet, so the old blocks too are judged at a rotation.
    better = min(costs) < _cost(z, _rotated(old)) - 10 / len(z)
    return proposals[int(np.argmin(costs))] if better else old


def _rotated(parts: Parts) -> Parts:
    span = np.vstack(parts)
    return Layout(inverse_root(span @ span.T) @ span, tuple(map(len, parts))).parts


def _propose(
    z: np.ndarray, parts: Parts, sizes: Sizes, way: str, rng: np.random.Generator
) -> Parts:
    span = np.vstack(parts)
    span = inverse_root(span @ (z.T @ z / len(z)) @ span.T) @ span
    y = z @ span.T
    if way == "regroup":
        turn, peaks = sweep(y), y[:0]
    else:
        turn, peaks = start(y, rng) if way == "restart" else pursue(y, 0, rng)
    return [turn[members] @ span for members in group(y @ turn.T, sizes, peaks, rng)]


def _cost(z: np.ndarray, parts: Parts) -> float:
    """The blocks' summed entropies less the log volume that they span: their dependence, shifted."""
    span = np.vstack(parts)
    return float(sum(entropy(z @ part.T) for part in parts) - np.linalg.slogdet(span @ span.T)[1] / 2)

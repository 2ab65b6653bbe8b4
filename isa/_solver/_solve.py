"""Start, group and descend; then regroup or restart wherever the result looks wrong."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse.csgraph import connected_components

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
    """Solve each doubtful set of blocks again in several ways, and keep what promises to be better."""
    parts = layout.parts
    doubts = _doubts(z, parts, isinstance(sizes, tuple))
    kept = [part for i, part in enumerate(parts) if not any(i in doubt for doubt in doubts)]
    changed = False
    for doubt in doubts:
        old = [parts[i] for i in doubt]
        dims = tuple(map(len, old))
        inner = dims if isinstance(sizes, tuple) else sizes and len(dims)
        ways = _WAYS if sum(dims) > 3 or len(dims) > 1 else _WAYS[:1]
        proposals = Parallel(prefer="threads")(
            delayed(_propose)(z, old, inner, way, seed)
            for way, seed in zip(ways, rng.spawn(len(ways)), strict=True)
        )
        if sizes is None and sum(dims) <= _LARGEST_UNION and not is_recording(z):
            proposals.append([np.vstack(_rotated(old))])
        proposals = [new for new in proposals if len(new) + len(old) > 2]
        if not proposals:
            kept += old
            continue
        cost, new = min(((_cost(z, new), new) for new in proposals), key=lambda pair: pair[0])
        # A proposal has not descended yet, so it is compared with the old blocks at a rotation.
        better = cost < _cost(z, _rotated(old)) - 10 / len(z)
        kept += new if better else old
        changed |= better
    return Layout.of(kept) if changed else None


def _doubts(z: np.ndarray, parts: list[np.ndarray], sized: bool) -> list[list[int]]:
    """Sets of blocks that still depend on each other, and blocks that may be several in one."""
    scores = compare_all([profile(z @ part.T, linear=True) for part in parts])[1]
    n_sets, labels = connected_components(scores > critical_score(len(parts)))
    sets = [np.flatnonzero(labels == label).tolist() for label in range(n_sets)]
    return [s for s in sets if len(s) > 1 or (not sized and len(parts[s[0]]) > 1)]


def _rotated(parts: list[np.ndarray]) -> list[np.ndarray]:
    span = np.vstack(parts)
    return Layout(inverse_root(span @ span.T) @ span, tuple(map(len, parts))).parts


def _propose(
    z: np.ndarray, parts: list[np.ndarray], sizes: Sizes, way: str, rng: np.random.Generator
) -> list[np.ndarray]:
    span = np.vstack(parts)
    span = inverse_root(span @ (z.T @ z / len(z)) @ span.T) @ span
    y = z @ span.T
    if way == "regroup":
        turn, peaks = sweep(y), y[:0]
    else:
        turn, peaks = start(y, rng) if way == "restart" else pursue(y, 0, rng)
    return [turn[members] @ span for members in group(y @ turn.T, sizes, peaks, rng)]


def _cost(z: np.ndarray, parts: list[np.ndarray]) -> float:
    """The blocks' summed entropies less the log volume that they span: their dependence, shifted."""
    span = np.vstack(parts)
    return float(sum(entropy(z @ part.T) for part in parts) - np.linalg.slogdet(span @ span.T)[1] / 2)

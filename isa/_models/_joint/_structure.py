"""Which components of the data sets belong together, in what order, and how surely."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._core.whitening import inverse_root
from estimators._dependence import Evidence, compare_all, critical_score, profile

from ..._data._spans import Spans
from ..._engine._mixing._joint import real_columns
from ..._stages._group import fit_sizes
from ..._stages._judge._diagnosis import NEGLIGIBLE
from ..._stages._judge._verdict import Verdict
from ..._structure._alignment import align
from ..._structure._gaussian import gaussian_groups
from ._sets import Sets, Solution

_LARGEST_ERROR = 0.2  # a leak's standard error, beyond which two sources are not told apart


def aligned(sets: Sets, solution: Solution) -> np.ndarray:
    """Return orders of the sets' components that put the dependent ones in the same row."""
    if len(sets.sizes) == 1:
        return np.arange(sets.sizes[0])[None]
    strengths = _between_components(sets, solution, linear=True).strengths
    return align(strengths * (1 - np.eye(len(strengths)))[..., None, None], sets.sizes)


def find_groups(
    sets: Sets, solution: Solution, sizes: tuple[int, ...] | None, rng: np.random.Generator
) -> list[list[int]]:
    """Group the rows into sources of these sizes, or else wherever they depend on each other."""
    strengths, scores, _ = _between_components(sets, solution, linear=False)
    if sizes is not None:
        affinity = strengths.sum(axis=(0, 1))
        groups = fit_sizes(affinity * (1 - np.eye(len(affinity))), sizes, rng)[0]
        queues = {size: iter([group for group in groups if len(group) == size]) for size in sizes}
        return [next(queues[size]) for size in sizes]
    linked = (scores > critical_score(sum(sets.sizes))) & (strengths > NEGLIGIBLE)
    n_groups, labels = connected_components(linked.any(axis=(0, 1)), directed=False)
    groups = [np.flatnonzero(labels == label).tolist() for label in range(n_groups)]
    return sorted(groups, key=len, reverse=True)


def links(sets: Sets, solution: Solution) -> np.ndarray:
    """Return each source's dependence between each two sets: (n_sources, n_sets, n_sets)."""
    strengths = _between_components(sets, solution, linear=True).strengths
    member = solution.labels == np.unique(solution.labels)[:, None]
    return np.einsum("si,klij,sj->skl", member, strengths, member) * (1 - np.eye(len(strengths)))


def any_link(sets: Sets, solution: Solution) -> bool:
    """Whether some two components of different sets depend on each other beyond chance."""
    scores = _between_components(sets, solution, linear=True).scores
    return bool(scores[~np.eye(len(scores), dtype=bool)].max() > critical_score(sum(sets.sizes)))


def strongest_first(sets: Sets, solution: Solution) -> Solution:
    """Order the sources by their links, among those with the same size in every set."""
    labels, strengths = solution.labels, links(sets, solution).sum(axis=(1, 2))
    kinds = np.array(sets.dims(labels))
    order = np.arange(len(kinds))
    for kind in np.unique(kinds):
        places = np.flatnonzero(kinds == kind)
        order[places] = places[np.argsort(-strengths[places], kind="stable")]
    return solution.grouped([np.flatnonzero(labels == label).tolist() for label in order])


def judge(sets: Sets, solution: Solution, bursts: Spans) -> Verdict:
    """Test the sources as wholes. Gaussian ones count only if their correlations are alike too."""
    demixing = sets.demixing(solution)
    y, blocks = sets.rows.sample() @ demixing.matrix.T, demixing.blocks
    strengths, scores, _ = compare_all([profile(y[:, block], linear=False) for block in blocks])
    dependent = (scores > critical_score(len(blocks))) & (strengths > NEGLIGIBLE)
    gaussian, alike = gaussian_groups(y, blocks), np.zeros(len(blocks), bool)
    hessians = sets.model(solution.labels).hessians(sets.matrix(solution), blocks, scores=y)
    for pair, hessian in zip(combinations(range(len(blocks)), 2), hessians, strict=True):
        precision = len(sets.rows) * np.linalg.eigvalsh(hessian)[0]
        alike[list(pair)] |= gaussian[list(pair)].all() and precision < _LARGEST_ERROR**-2
    return Verdict(
        strengths, dependent, alike, bursts=np.column_stack([bursts.starts, bursts.stops])
    )


def _between_components(sets: Sets, solution: Solution, linear: bool) -> Evidence:
    """Test each two components. The tables have shape (n_sets, n_sets, d, d), padded with 0."""
    points = [real_columns(y[:, None]) for each in sets.components(solution) for y in each.T]
    found = compare_all([profile(p @ inverse_root(p.T @ p / len(p)), linear) for p in points])
    present = np.arange(max(sets.sizes)) < np.c_[sets.sizes]
    tables = np.zeros((len(found), present.size, present.size))
    tables[:, *np.ix_(present.ravel(), present.ravel())] = found
    return Evidence(*tables.reshape(-1, *present.shape, *present.shape).transpose(0, 1, 3, 2, 4))

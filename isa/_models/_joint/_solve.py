"""The stages of a joint fit: rival starts, the descent, and regrouping."""

from dataclasses import replace

import numpy as np

from estimators._core.blocks import blocks_of

from ..._engine._descent import Descent, Method, descend
from ..._stages._score import Scorer
from ._sets import Sets, Solution
from ._start import canonical_axes, elliptical, independent_axes
from ._structure import aligned, find_groups

_MOST_REALIGNMENTS = 3


def solve(
    sets: Sets,
    sizes: tuple[int, ...] | None,
    method: Method,
    rng: np.random.Generator,
) -> tuple[Solution, Descent]:
    """Find sources with these numbers of components in each set, or with whichever they have."""
    scorer = Scorer(sets.batches.sample(), method.objective)

    def cost(solution: Solution) -> float:
        return scorer.cost(sets.demixing(solution))

    def descend_from(start: Solution) -> tuple[Solution, Descent]:
        joint, blocks = replace(method, mixing=sets.model(start.labels)), sets.dims(start.labels)
        descent = descend(sets.batches, sets.matrix(start), blocks_of(blocks), joint)
        return sets.solution(descent.matrix, start.labels), descent

    def grouped(solution: Solution) -> Solution:
        return solution.grouped(find_groups(sets, solution, sizes, rng))

    starts = _starts(sets, rng)
    if sizes is not None and max(sizes) > 1:
        return descend_from(min(map(grouped, starts), key=cost))

    solution, descent = descend_from(min(starts, key=cost))
    for _ in range(_MOST_REALIGNMENTS):
        # Weak links show only among clean components, and no step can swap two of them.
        orders = aligned(sets, solution)
        if (orders == orders[0]).all() or cost(solution.reordered(orders)) >= cost(solution):
            break
        solution, descent = descend_from(solution.reordered(orders))
    if sizes is None and (merged := grouped(solution)).labels[-1] < solution.labels[-1]:
        return descend_from(merged)
    return solution, descent


def _starts(sets: Sets, rng: np.random.Generator) -> list[Solution]:
    """Correlated links, a shared scale and any other dependence each need a start of their own."""

    def in_order(matrices: list[np.ndarray]) -> Solution:
        solution = Solution.scalar(matrices)
        return solution.reordered(aligned(sets, solution))

    second_order = in_order(canonical_axes(sets.sample))
    apart = in_order([independent_axes(z, rng) for z in sets.sample])
    together = in_order(elliptical(sets.sample, second_order.matrices))
    return [apart, together, in_order(elliptical(sets.sample, together.matrices)), second_order]

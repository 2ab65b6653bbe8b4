"""Reduce any information, by the chain rule, to pairs of variables whose maps can be learned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._learned import Bound, learned_information
from ._counts import Estimate, Problem
from ._reference import corrected_information

_MOST_PAIRS = 2  # for which networks are trained; mixtures are quicker


def held_out_information(problem: Problem) -> list[Estimate]:
    """Estimate the information with each model that suits the data."""
    pairs = _halvings(problem.blocks)
    terms = [_of_pair(x, y, problem, quick=len(pairs) > _MOST_PAIRS) for x, y in pairs]
    if len(terms) == 1:
        return terms[0]
    best = [max(term, key=lambda estimate: estimate.value) for term in terms if term]
    if not best:
        return []
    total = replace(
        best[0],
        name="learned maps of each split",
        pointwise=np.sum([estimate.pointwise for estimate in best], axis=0),
        penalty=float(np.linalg.norm([estimate.penalty for estimate in best])),
        shortfall=sum(estimate.shortfall for estimate in best),
    )
    return [total]


def _halvings(blocks: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The information among variables is that between two halves, plus that inside each."""
    if len(blocks) < 2:
        return []
    first, second = blocks[: len(blocks) // 2], blocks[len(blocks) // 2 :]
    return [(np.hstack(first), np.hstack(second)), *_halvings(first), *_halvings(second)]


def _of_pair(x: np.ndarray, y: np.ndarray, problem: Problem, quick: bool) -> list[Estimate]:
    """Use I(X; Y | Z) = I(X, Z; Y) - I(Z; Y), with the narrower variable as Y.

    A difference of lower bounds is no bound, so the most that any method finds is subtracted, and
    its shortfall is held against the result.
    """
    z, run = problem.given, problem.run
    x, y = (x, y) if x.shape[1] >= y.shape[1] else (y, x)
    known = _explained_by_condition(y, problem, quick)
    found = learned_information(np.hstack([x, z]), y, run.rng, quick=quick)
    return [
        Estimate(
            bound.pointwise - known.pointwise,
            run.order,
            name=name,
            penalty=2 * problem.noise + known.shortfall,
            shortfall=bound.shortfall - known.shortfall,
            learned=True,
            trained=True,
        )
        for name, bound in found.items()
        # At other orders the errors of a ratio can pass for information, but not at Shannon's.
        if not run.order or Bound(bound.pointwise - known.pointwise, 0.0).is_clear
    ]


def _explained_by_condition(y: np.ndarray, problem: Problem, quick: bool) -> Bound:
    z, nothing = problem.given, Bound(np.zeros(len(y)), 0.0)
    if not z.shape[1]:
        return nothing
    counted = corrected_information(replace(problem.at_alpha(1), blocks=[z, y], given=z[:, :0]))
    learned = learned_information(z, y, problem.run.rng, quick=quick).values()
    best = max([nothing, *learned], key=lambda bound: bound.value)
    unlearned = max(counted.value - best.value - 2 * problem.noise, 0)
    return Bound(best.pointwise + unlearned, best.shortfall)

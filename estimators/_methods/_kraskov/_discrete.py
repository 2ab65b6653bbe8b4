"""What labels allow: counts of equal rows, neighbours within a class, and a bound from above."""

import math
from itertools import product

import numpy as np

from ..._core.data import cells, grid_scores, has_atoms, has_ties, is_label
from ..._core.formulas import average, shared_radius
from ..._learned import CATEGORY_GAP
from ._counts import Estimate, Problem, count_information
from ._reference import n_references

_MOST_SINGLETONS = 0.03  # of the rows: Good and Turing's estimate of the mass in unseen cells
_MOST_UNPREDICTABLE = 0.5  # the share of rows that are alone in a margin, and tell nothing
_DISCOUNTS, _STRENGTHS = (0, 0.3, 0.6, 0.8, 0.9, 0.96), (0.01, 0.1, 1, 10, 100)


def cell_sizes(points: np.ndarray, order: float) -> np.ndarray | None:
    """Return how many rows equal each row, unless too many are alone for counting to work."""
    if not all(has_ties(column) for column in points.T):
        return None
    sizes = cells(points)[1]
    # A count has no unbiased power of an order that is as high as itself.
    return sizes if np.mean(sizes == 1) <= _MOST_SINGLETONS and sizes.min() > order else None


def count_cells(problem: Problem) -> Estimate | None:
    """Count equal rows in place of neighbours, if nearly every row has an equal."""
    given, order = problem.given, problem.run.order
    if (joint := cell_sizes(problem.points, order)) is None:
        return None
    margins = [cells(np.hstack([block, given]))[1] for block in problem.blocks]
    return Estimate(shared_radius(joint, margins, cells(given)[1], order), order, name="cells")


def count_in_classes(problem: Problem, *, pool: bool = False) -> Estimate | None:
    """Seek a scalar's neighbours within each class of a label, as Ross (2014) does.

    With `pool`, the classes may be many and small. Those too small to search join another, which
    can only lose information.
    """
    if problem.points.shape[1] != 2:
        return None
    for label, other in (problem.blocks, problem.blocks[::-1]):
        if not (is_label if pool else has_atoms)(label[:, 0]) or has_atoms(other[:, 0]):
            continue
        codes, sizes = cells(label)
        if pool and (large := sizes > problem.k).any():
            codes = np.where(large, codes, codes[large][sizes[large].argmin()])
        elif sizes.min() <= 2 * problem.k:
            continue
        # Ties are broken several times, so that the seed hardly matters.
        n_draws = n_references(len(problem)) if has_ties(other[:, 0]) else 1
        draws = (grid_scores(other, problem.run.rng) for _ in range(n_draws))
        views = (problem.at(np.c_[draw, CATEGORY_GAP * codes]) for draw in draws)
        pointwise = np.mean([count_information(view).pointwise for view in views], axis=0)
        return Estimate(
            pointwise, problem.run.order, name="counts within classes", penalty=3 * problem.noise
        )
    return None


def predict_cells(problem: Problem) -> Estimate | None:
    """Predict one label from another by all the other rows, in a table too sparse to count.

    Each cell's count is discounted in favour of the label's margin, as in a Pitman-Yor process.
    """
    if len(problem.blocks) != 2 or problem.given.shape[1]:
        return None
    margins = [cells(block)[1] for block in problem.blocks]
    if max(np.mean(sizes == 1) for sizes in margins) > _MOST_UNPREDICTABLE:
        return None
    joint, n = cells(problem.points)[1], len(problem)
    options = []
    for block, own, other in zip(problem.blocks, margins, margins[::-1], strict=True):
        codes = cells(block)[0]
        n_cells = np.bincount(codes, 1 / joint)[codes] - (joint == 1)
        margin = np.maximum(other - 1, 1) / (n - 1)
        for discount, strength in product(_DISCOUNTS, _STRENGTHS):
            kept = np.maximum(joint - 1 - discount, 0) / margin
            options.append(np.log((kept + strength + discount * n_cells) / (own - 1 + strength)))
    best = max(options, key=lambda pointwise: pointwise.mean())
    return Estimate(
        best, problem.run.order, name="discounted cells", penalty=2 * problem.noise, learned=True
    )


def entropy_bound(problem: Problem) -> float:
    """Two variables share at most the entropy of one that is discrete, at the order 2 - alpha."""
    bounds = [math.inf]
    for block in problem.blocks if len(problem.blocks) == 2 else ():
        if (sizes := cell_sizes(block, 0)) is not None:
            bounds.append(float(average(np.log(len(block) / sizes), problem.run.order)))
    return min(bounds)

"""Try each route to the information, and keep the Gaussian twin unless one finds clearly more."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data import (
    cells,
    grid_scores,
    has_ties,
    independent_columns,
    is_discrete,
    standardise,
    whiten_space,
)
from ._counts import Estimate, Problem, count_cells, count_information
from ._explain import remove_condition, straighten
from ._models import fit_mixture, fit_student, student_scores
from ._residuals import residual_information
from ._twin import gaussian_twin, model_twin
from ._untwist import n_angles, untwist

_EASY_PAIR = 0.8  # nats; below this, counts in the plane have no bias worth the search
_ROWS_A_COLUMN = 15  # with fewer, nothing richer than a Gaussian can be fitted
LOG = []


def corrected_information(problem: Problem) -> Estimate:
    *blocks, given = (independent_columns(v) for v in (*problem.blocks, problem.given))
    problem = replace(problem, blocks=blocks, given=given).without_constants()
    if len(problem.blocks) > 1:
        if (counted := count_cells(problem)) is not None:
            return counted
        problem = remove_condition(problem).without_constants()
    prepared = problem.prepared()
    seen = count_information(prepared)
    base = gaussian_twin(prepared, seen)
    if len(prepared.blocks) < 2 or base.exact:
        return base
    found = [base, *_routes(problem, seen, base)]
    LOG.append(" ".join(f"{e.value:.2f}" if e else "-" for e in found))
    return _clearly_largest(found)


def _clearly_largest(estimates: list[Estimate | None]) -> Estimate:
    return max(filter(None, estimates), key=lambda estimate: estimate.value - estimate.doubt)


def _routes(problem: Problem, seen: Estimate, base: Estimate) -> Iterator[Estimate | None]:
    points = problem.points
    yield _parted_levels(problem)
    easy = points.shape[1] == 2 and base.value < _EASY_PAIR
    if easy or len(points) < _ROWS_A_COLUMN * points.shape[1]:
        return
    yield residual_information(problem, base)
    if seen.saturated:  # Any twin would be at the ceiling too, so none can be checked.
        return
    yield _straightened(problem)
    scores = grid_scores(points, problem.run.rng)
    yield _student_twin(problem, seen, base, scores)
    for view in (_linear_view(points, problem.run.rng), scores):
        model = fit_mixture(view[problem.fitting_rows()])
        yield model_twin(problem, seen, base, model, view)
        yield _untwisted(problem.at(view))


def _student_twin(
    problem: Problem, seen: Estimate, base: Estimate, scores: np.ndarray
) -> Estimate | None:
    model = fit_student(scores[problem.fitting_rows()])
    return model and model_twin(problem, seen, base, model, student_scores(scores, model.dof))


def _untwisted(problem: Problem) -> Estimate | None:
    n_fitted, rows = n_angles(problem.blocks), problem.fitting_rows()
    if not 0 < n_fitted < len(rows) / 6:
        return None
    blocks = untwist([whiten_space(block)[0] for block in problem.blocks], rows)
    if blocks is None:
        return None
    return _after_map(replace(problem, blocks=blocks), n_fitted)


def _straightened(problem: Problem) -> Estimate | None:
    blocks = [straighten(block, problem) for block in problem.blocks]
    if all(new is old for new, old in zip(blocks, problem.blocks, strict=True)):
        return None
    return _after_map(replace(problem, blocks=blocks), 0)


def _after_map(problem: Problem, n_fitted: int) -> Estimate:
    """Start again on mapped variables, allowing for parameters that were fitted to find more."""
    prepared = problem.prepared()
    seen = count_information(prepared)
    base = gaussian_twin(prepared, seen)
    scores = grid_scores(problem.points, problem.run.rng)
    best = _clearly_largest([base, _student_twin(problem, seen, base, scores)])
    overfit = problem.run.alpha * n_fitted / len(problem)
    return best.shifted(-overfit, doubt=2 * problem.noise + overfit)


def _parted_levels(problem: Problem) -> Estimate | None:
    """Count with gaps between the levels of discrete columns, so that no ball spans two."""
    points, rng = problem.points, problem.run.rng
    if not any(map(is_discrete, points.T)):
        return None
    scores = grid_scores(points, rng)
    for raw, column in zip(points.T, scores.T, strict=True):
        labels, sizes = cells(raw[:, None])
        jitter = rng.random(len(raw)) / len(raw)
        column[:] = np.bincount(labels, column)[labels] / sizes + jitter * (sizes > 1)
    return count_information(problem.at(scores)).shifted(0, doubt=2 * problem.noise)


def _linear_view(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Standardise, and give tied values a narrow Gaussian spread that a mixture can follow."""
    view = standardise(points)[0]
    for column in filter(has_ties, view.T):
        column += np.diff(np.unique(column)).min() / 20 * rng.standard_normal(len(column))
    return view

"""Try each route to the information, and keep the Gaussian twin unless one finds clearly more."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..._core.data import grid_scores, has_atoms, has_ties, independent_columns
from ..._core.whitening import standardise, whiten_space
from ._counts import Estimate, Problem, count_cells, count_information
from ._explain import remove_condition, straighten
from ._models import fit_mixture, fit_student, student_scores
from ._residuals import residual_information
from ._twin import gaussian_twin, model_twin
from ._untwist import n_angles, untwist

Route = Callable[[], Estimate | None]

_EASY_PAIR = 0.8  # nats; below this, counts in the plane have no bias worth the search
_CURVE = 0.43  # the spread of many neighbours is 1/2 along a curve, and 1/3 in the plane
_OUTLIER = 8  # standard deviations
_ROWS_A_COLUMN = 15  # with fewer, nothing richer than a Gaussian can be fitted


def corrected_information(problem: Problem) -> Estimate:
    """Estimate the information in unprepared data."""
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
    if (
        base.low_dimensional
        and prepared.points.shape[1] == 2
        and seen.spread > _CURVE * (1 - 1 / problem.k)
    ):
        base = replace(base, saturated=True)  # The rows follow a curve of no visible width.
    return _clearly_largest([base, *map(_attempt, _routes(problem, seen, base))])


def _routes(problem: Problem, seen: Estimate, base: Estimate) -> Iterator[Route]:
    points, rng = problem.points, problem.run.rng
    if any(map(has_atoms, points.T)) or (base.low_dimensional and not problem.given.shape[1]):
        yield partial(_plain_counts, problem, base)
    rows_a_column = len(points) / points.shape[1]
    if (points.shape[1] == 2 and base.value < _EASY_PAIR) or rows_a_column < 4:
        return
    linear = _linear_view(points, rng, blur=0.05)  # wide enough for a mixture to follow
    if not seen.saturated:  # If it is, any twin would be too, and none could be checked.
        yield partial(_mixture_twin, problem, seen, base, linear)
    if rows_a_column < _ROWS_A_COLUMN:
        return
    yield partial(residual_information, problem, base)
    if not seen.saturated:
        scores = grid_scores(points, rng)
        yield partial(_mixture_twin, problem, seen, base, scores)
        yield partial(_student_twin, problem, seen, base)
        yield partial(_straightened, problem)
        yield partial(_untwisted, problem.at(linear))
        yield partial(_untwisted, problem.at(scores))


def _attempt(route: Route) -> Estimate | None:
    try:
        return route()
    except np.linalg.LinAlgError:  # Columns that are nearly dependent defeat a fit, but not counts.
        return None


def _clearly_largest(estimates: list[Estimate | None]) -> Estimate:
    return max(filter(None, estimates), key=lambda estimate: estimate.value - estimate.penalty)


def _plain_counts(problem: Problem, base: Estimate) -> Estimate:
    """Skip scores and whitening, which close the gaps between levels and thicken a thin sheet."""
    maybe_independent = base.value < 5 * problem.noise
    view = problem.at(_linear_view(problem.points, problem.run.rng, blur=1e-4))
    return count_information(view).shifted(0, penalty=2 * problem.noise * maybe_independent)


def _mixture_twin(
    problem: Problem, seen: Estimate, base: Estimate, view: np.ndarray
) -> Estimate | None:
    return model_twin(problem, seen, base, fit_mixture(view[problem.fitting_rows()]), view)


def _student_twin(problem: Problem, seen: Estimate, base: Estimate) -> Estimate | None:
    scores = grid_scores(problem.points, problem.run.rng)
    model = fit_student(scores[problem.fitting_rows()])
    if model is None:
        return None
    return model_twin(problem, seen, base, model, student_scores(scores, model.dof))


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
    best = _clearly_largest([base, _student_twin(problem, seen, base)])
    overfit = problem.run.alpha * n_fitted / len(problem)
    return best.shifted(-overfit, penalty=2 * problem.noise + overfit)


def _linear_view(points: np.ndarray, rng: np.random.Generator, blur: float) -> np.ndarray:
    """Standardise, compress outliers, and blur ties by that share of the smallest gap."""
    standard = standardise(points)[0]
    view = standard.clip(-_OUTLIER, _OUTLIER)
    view += np.arcsinh(standard - view)
    for column in filter(has_ties, view.T):
        column += blur * np.diff(np.unique(column)).min() * rng.standard_normal(len(column))
    return view

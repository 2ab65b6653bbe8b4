"""The default information: a list of methods, of which the one that clearly finds most wins."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._core.data import cells, has_atoms, has_ties, independent_columns, is_discrete, may_be_codes
from ..._core.whitening import compress_outliers
from ..._learned import FEWEST_ROWS, NARROW_CONDITION, Regression, remove_effects
from .._choice import DRIFT_TO_COME, choose, clearly_largest
from ._chain import held_out_information
from ._counts import Estimate, Problem, count_information
from ._discrete import count_cells, count_in_classes, entropy_bound, predict_cells
from ._reference import subtract_bias
from ._residuals import residual_information

# From a problem, and what corrected counts found in it, to estimates: none if it does not suit.
Method = Callable[[Problem, Estimate], list[Estimate]]

_EASY_PAIR = 0.8  # nats; below this, counts between two scalars have no bias worth a model
_FEW_COLUMNS = 5  # in which counts would see any dependence, and any departure from the references
_CURVE = 0.43  # the dispersion of many neighbours is 1/2 along a curve, and 1/3 in the plane
_ROWS_A_COLUMN = 15  # that a regression needs
_TIE_BLUR = 1e-4  # of the smallest gap between a column's values
_NEAR_BOUND = 0.8  # of a label's entropy, above which the truth cannot be far larger
_CLEAR_RISE = 2  # standard errors


def default_information(problem: Problem) -> Estimate:
    """Estimate the information in unprepared data."""
    *blocks, given = (independent_columns(v) for v in (*problem.blocks, problem.given))
    problem = replace(problem, blocks=blocks, given=given).without_constants()
    if len(problem.blocks) > 1 and (counted := count_cells(problem)) is not None:
        return choose([counted])
    bound = entropy_bound(problem)
    chosen = choose(_candidates(problem), bound)
    return replace(chosen, saturated=chosen.saturated and chosen.value < _NEAR_BOUND * bound)


def _candidates(problem: Problem) -> list[Estimate]:
    if len(problem.blocks) > 1:
        if (counted := count_in_classes(problem)) is not None:
            return [counted]
        problem = _without_effects(problem)
    base = _corrected_counts(problem)
    if len(problem.blocks) < 2 or base.exact:
        return [base]
    if _is_collinear(problem):
        return [replace(base, saturated=True)]
    found: list[tuple[Method, Estimate]] = [(lambda rows, _: [_corrected_counts(rows)], base)]
    found += [(method, estimate) for method in _METHODS for estimate in method(problem, base)]
    best = clearly_largest([estimate for _, estimate in found])
    easy = _is_easy(problem, base) and not best.learned
    settled = easy or best.trained or best.saturated or best.like_gaussian or not problem.learn
    return [
        _with_shortfall(best, method, problem, base)
        if estimate is best and not settled
        else estimate
        for method, estimate in found
    ]


def _without_effects(problem: Problem) -> Problem:
    """Free each continuous column of the condition's effect on its location and scale."""
    points, rng = np.hstack(problem.blocks), problem.run.rng
    smooth = [j for j, column in enumerate(points.T) if not has_atoms(column)]
    if not (smooth and problem.given.shape[1]):
        return problem
    regression = Regression(problem.given, rng)
    points[:, smooth] = remove_effects(points[:, smooth], regression, rng, problem.learn)
    blocks = [independent_columns(points[:, columns]) for columns in problem.columns[:-1]]
    return replace(problem, blocks=blocks).without_constants()


def _corrected_counts(problem: Problem) -> Estimate:
    prepared = problem.prepared()
    seen = count_information(prepared)
    base = replace(subtract_bias(prepared, seen), name="corrected counts")
    along_a_curve = prepared.points.shape[1] == 2 and seen.dispersion > _CURVE * (
        1 - 1 / prepared.k
    )
    return replace(base, saturated=True) if base.low_dimensional and along_a_curve else base


def _is_collinear(problem: Problem) -> bool:
    """Whether a continuous column is a sum of others, as a total is. No model then fits."""
    smooth = [column for column in np.hstack(problem.blocks).T if not has_atoms(column)]
    if not 2 < len(smooth) < len(problem) / 2:
        return False
    return independent_columns(np.column_stack(smooth)).shape[1] < len(smooth)


def _plain_counts(problem: Problem, base: Estimate) -> list[Estimate]:
    """Skip scores and whitening, which close the gaps between levels and thicken a thin sheet."""
    on_a_sheet = base.low_dimensional and not problem.given.shape[1]
    if not (on_a_sheet or any(map(has_atoms, problem.points.T))):
        return []
    view = compress_outliers(problem.points)
    for column in filter(has_ties, view.T):
        blur = _TIE_BLUR * np.diff(np.unique(column)).min(initial=1)
        column += blur * problem.run.rng.standard_normal(len(column))
    penalty = 2 * problem.noise * (base.value < 5 * problem.noise)  # if they may be independent
    return [replace(count_information(problem.at(view)), name="plain counts", penalty=penalty)]


def _sparse_labels(problem: Problem, base: Estimate) -> list[Estimate]:
    found = (predict_cells(problem), count_in_classes(problem, pool=True)) if problem.learn else ()
    return [estimate for estimate in found if estimate is not None]


def _regression(problem: Problem, base: Estimate) -> list[Estimate]:
    enough_rows = len(problem) >= _ROWS_A_COLUMN * problem.points.shape[1]
    if not (problem.learn and enough_rows) or _is_easy(problem, base):
        return []
    return [] if (found := residual_information(problem, base)) is None else [found]


def _learned_maps(problem: Problem, base: Estimate) -> list[Estimate]:
    """By default only where counts and a regression could miss enough to be worth seconds."""
    widths = [block.shape[1] for block in problem.blocks]
    few_columns = sum(widths) <= _FEW_COLUMNS
    if few_columns and len(widths) == 2 and min(widths) == 1:
        needed = problem.given.shape[1] > NARROW_CONDITION
    else:
        needed = not (base.like_gaussian and (few_columns or max(widths) == 1))
    wanted = problem.learn is True or (problem.learn and needed)
    return held_out_information(problem) if wanted and len(problem) >= FEWEST_ROWS else []


_METHODS: list[Method] = [_plain_counts, _sparse_labels, _regression, _learned_maps]


def _is_easy(problem: Problem, base: Estimate) -> bool:
    """Whether the variables are two weakly linked scalars, in an order that neighbours can use."""
    if [block.shape[1] for block in problem.blocks] != [1, 1] or base.value >= _EASY_PAIR:
        return False
    unordered = any(may_be_codes(b[:, 0]) and not is_discrete(b[:, 0]) for b in problem.blocks)
    return problem.points.shape[1] <= _FEW_COLUMNS and not unordered


def _halves(problem: Problem) -> list[np.ndarray]:
    """Split the rows at random, but keep classes whole if a number is set against many."""
    codes = [c for c in problem.points.T if may_be_codes(c) and not is_discrete(c)]
    whole = len(codes) == 1 and problem.points.shape[1] == 2
    unit = cells(codes[0][:, None])[0] if whole else np.arange(len(problem))
    order = problem.run.rng.permutation(unit.max() + 1)[unit].argsort(kind="stable")
    return np.array_split(order, 2)


def _with_shortfall(whole: Estimate, method: Method, problem: Problem, base: Estimate) -> Estimate:
    """Estimate again from each half of the rows, and extend a rise that is beyond the noise."""
    error = max(problem.noise, whole.pointwise.std() / len(problem) ** 0.5)
    if len(problem) <= 4 * problem.k or whole.value < _CLEAR_RISE * error:
        return whole
    values = []
    for rows in _halves(problem):
        values.append(
            clearly_largest(method(problem.at(problem.points[rows]), base) or [whole]).value
        )
        if (rise := whole.value - float(np.mean(values))) < _CLEAR_RISE * error:
            return whole
    # A fitted model's bias falls as 1 / n, and that of counts more slowly.
    return replace(whole, shortfall=rise if whole.learned else DRIFT_TO_COME * rise)

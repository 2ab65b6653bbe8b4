"""The default information: corrected counts, unless learned maps find clearly more."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..._core.data import has_atoms, has_ties, independent_columns
from ..._core.whitening import compress_outliers
from ..._learned import FEWEST_ROWS
from .._choice import DRIFT_TO_COME, Learn, choose, clearly_largest
from ._chain import held_out_information
from ._counts import Estimate, Problem, count_information
from ._discrete import count_cells, count_in_classes, entropy_bound, predict_cells
from ._regression import NARROW_CONDITION, ROWS_A_FIT, remove_condition
from ._residuals import residual_information
from ._twin import gaussian_twin

_EASY_PAIR = 0.8  # nats; below this, counts between two scalars have no bias worth a model
_FEW_COLUMNS = 5  # in which counts would see any dependence, and any departure from the twins
_CURVE = 0.43  # the spread of many neighbours is 1/2 along a curve, and 1/3 in the plane
_ROWS_A_COLUMN = 15  # that a regression needs
_TIE_BLUR = 1e-4  # of the smallest gap between a column's values
_NEAR_BOUND = 0.8  # of a label's entropy, above which the truth cannot be far larger
_CLEAR_RISE = 2  # standard errors

_COUNTS = "counts with Gaussian twins"


def default_information(problem: Problem, *, learn: Learn) -> Estimate:
    """Estimate the information in unprepared data."""
    *blocks, given = (independent_columns(v) for v in (*problem.blocks, problem.given))
    problem = replace(problem, blocks=blocks, given=given).without_constants()
    if len(problem.blocks) > 1 and (counted := count_cells(problem)) is not None:
        return choose({"cells": counted}, "information")
    bound = entropy_bound(problem)
    chosen = choose(_candidates(problem, learn), "information", bound)
    return replace(chosen, saturated=chosen.saturated and chosen.value < _NEAR_BOUND * bound)


def _candidates(problem: Problem, learn: Learn) -> dict[str, Estimate]:
    if len(problem.blocks) > 1:
        if (counted := count_in_classes(problem)) is not None:
            return {"counts within classes": counted}
        problem = remove_condition(problem, learn=learn).without_constants()
    base = _corrected_counts(problem)
    if len(problem.blocks) < 2 or base.exact:
        return {_COUNTS: base}
    points, unconditional = problem.points, not problem.given.shape[1]
    scalar_pair = [block.shape[1] for block in problem.blocks] == [1, 1]
    easy = scalar_pair and points.shape[1] <= _FEW_COLUMNS and base.value < _EASY_PAIR

    methods: dict[str, Callable[[Problem], Estimate | None]] = {}
    if any(map(has_atoms, points.T)) or (base.low_dimensional and unconditional):
        methods["plain counts"] = lambda rows: _plain_counts(rows, base)
    if learn:
        methods["discounted cells"] = predict_cells
        methods["counts within classes"] = partial(count_in_classes, pool=True)
    if learn and not easy and len(problem) >= _ROWS_A_COLUMN * points.shape[1]:
        methods["regression"] = lambda rows: residual_information(rows, base)
    found = {_COUNTS: base} | {name: e for name, use in methods.items() if (e := use(problem))}
    methods[_COUNTS] = _corrected_counts
    if learn and len(problem) >= FEWEST_ROWS and (learn is True or _needs_maps(problem, base)):
        found |= held_out_information(problem)

    name = clearly_largest(found)
    # Long samples are regressed in parts of a fixed size, so more rows would add nothing.
    in_parts = name == "regression" and len(problem) > 2 * ROWS_A_FIT
    easy = easy and name in (_COUNTS, "plain counts")
    settled = easy or in_parts or found[name].saturated or found[name].like_twin
    if learn and name in methods and not settled:
        found[name] = _with_shortfall(found[name], methods[name], problem)
    return found


def _needs_maps(problem: Problem, base: Estimate) -> bool:
    """Whether counts and a regression could miss enough to be worth seconds of training."""
    widths = [block.shape[1] for block in problem.blocks]
    few_columns = sum(widths) <= _FEW_COLUMNS
    if few_columns and len(widths) == 2 and min(widths) == 1:
        return problem.given.shape[1] > NARROW_CONDITION
    return not (base.like_twin and (few_columns or max(widths) == 1))


def _corrected_counts(problem: Problem) -> Estimate:
    prepared = problem.prepared()
    seen = count_information(prepared)
    base = gaussian_twin(prepared, seen)
    along_a_curve = prepared.points.shape[1] == 2 and seen.spread > _CURVE * (1 - 1 / prepared.k)
    return replace(base, saturated=True) if base.low_dimensional and along_a_curve else base


def _plain_counts(problem: Problem, base: Estimate) -> Estimate:
    """Skip scores and whitening, which close the gaps between levels and thicken a thin sheet."""
    view = compress_outliers(problem.points)
    for column in filter(has_ties, view.T):
        blur = _TIE_BLUR * np.diff(np.unique(column)).min(initial=1)
        column += blur * problem.run.rng.standard_normal(len(column))
    maybe_independent = base.value < 5 * problem.noise
    return count_information(problem.at(view)).shifted(0, 2 * problem.noise * maybe_independent)


def _with_shortfall(
    whole: Estimate, method: Callable[[Problem], Estimate | None], problem: Problem
) -> Estimate:
    """Estimate again from each half of the rows, and extend a rise that is beyond the noise."""
    error = max(problem.noise, whole.pointwise.std() / len(problem) ** 0.5)
    if len(problem) <= 4 * problem.k or whole.value < _CLEAR_RISE * error:
        return whole
    values = []
    for rows in np.array_split(problem.run.rng.permutation(len(problem)), 2):
        values.append((method(problem.at(problem.points[rows])) or whole).value)
        if (rise := whole.value - float(np.mean(values))) < _CLEAR_RISE * error:
            return whole
    # A fitted model's bias falls as 1 / n, and that of counts more slowly.
    return replace(whole, shortfall=rise if whole.learned else DRIFT_TO_COME * rise)

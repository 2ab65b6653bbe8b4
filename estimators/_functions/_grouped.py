"""Estimate from grouped rows, by averaging over subsamples whose rows are as if independent."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from .._core.data import Groups, Variable
from .._core.formulas import average
from .._core.run import Run
from .._core.warnings import EstimationWarning, held_warnings, warn
from .._dependence import FEWEST_GROUPS, independent_rows

Rows = np.ndarray | slice


def over_groups(
    estimate: Callable[[Rows], Any],
    arrays: list[np.ndarray],
    groups: Variable | None,
    run: Run,
    *,
    within: Callable[[np.ndarray], Any] | None = None,
    n_first: int | None = None,
) -> Any:
    """Return what `estimate` gives for all the rows or, with `groups`, its mean over subsamples.

    `within` estimates given the groups' codes, which serves where they are too few. If the rows
    pool two samples, `n_first` are of the first.
    """
    if groups is None:
        return estimate(slice(None))
    points = np.hstack(arrays)
    # A half of the groups keeps the whole's labels, so an interval's halves are treated as it is.
    partition, n_groups = Groups(groups.values), np.size(groups.levels[0])  # type: ignore[arg-type]
    draws = independent_rows(points, partition, run.rng, few=n_groups < FEWEST_GROUPS)
    if n_first is not None:
        fewest = min(FEWEST_GROUPS // 3, n_first, len(points) - n_first)
        draws = [r for r in draws if min(np.sum(r < n_first), np.sum(r >= n_first)) >= fewest]
    if not draws:
        meaning = "the information within them" if within else "for these groups alone"
        warn(
            f"{n_groups} groups are too few to tell their differences from chance, so the estimate "
            f"is {meaning}. Bring at least {FEWEST_GROUPS}.",
            EstimationWarning,
        )
        return within(groups.values) if within else estimate(slice(None))
    estimates, doubts = [], []
    for rows in draws:
        with held_warnings() as held:
            estimates.append(estimate(rows))
        doubts.append(held)
    for category, message in reduce(
        or_, doubts
    ).items():  # One small subsample may look odd by chance.
        if 2 * sum(category in others for others in doubts) > len(draws):
            warn(message, category)
    values = np.hstack(estimates)
    return np.inf if np.isposinf(values).any() else average(values, run.order)

"""Test whether two variables are independent, optionally given a third."""

from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np

from .._core.checks import check_count
from .._core.data import Missing, Repeats, read_rows
from .._core.measures import MeasureName, choose_measure
from .._core.seeds import Seed, private_rng
from .._functions._quantities import mutual_information
from .._functions._request import EstimatorLike, choose_estimator
from .._functions._units import InformationUnit
from .._kernels.neighbours import Backend
from .._methods import KSG, ObjectiveEstimator, incidental
from ._condition import Condition
from ._grouped import grouped_independence
from ._permutation import PermutationResult, PermutationTest, Statistic
from ._residuals import Residuals, residual_pair
from ._surrogates import (
    Permutations,
    Scheme,
    Shifts,
    Surrogates,
    blocks_or_shifts,
    choose_blocks,
    need_blocks,
    warn_if_autocorrelated,
)


def independence_test(
    x: Any,
    y: Any,
    given: Any = None,
    *,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: InformationUnit = "nats",
    estimate: bool = True,
    n_permutations: int = 999,
    stop_above: float | None = None,
    extrapolate: bool = False,
    surrogates: Surrogates | None = None,
    block_length: int | None = None,
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    backend: Backend = "auto",
    verbose: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> PermutationResult:
    """Test whether `x` and `y` are independent, or independent given a condition.

    The data are compared with surrogates in which the rows of `x` are reordered. The test is
    exact with no condition, or with a discrete one whose values repeat. Otherwise the
    condition's effect on the location and scale of each column is removed, and rows are swapped
    only with their neighbours in the condition. Where that effect is hard to learn, the data must
    also exceed what the regressions' errors could cause. That level rests on simulation: no test
    can hold it for every continuous condition (Shah and Peters, 2020).

    `measure`, `alpha`, `unit`, `data`, `missing`, `repeats` and `random_state` are as in
    `mutual_information`.

    Parameters
    ----------
    x, y, given : array, list, Series or data frame of shape (n,) or (n, d)
        The variables and the optional condition. Columns may be continuous, discrete or
        categorical, in any mixture. With `data`, they may be column names or lists of names.
    groups : array, list or Series, optional
        Each row's subject, session or site. Whole groups are then permuted, to test their means,
        and rows are permuted within each group. The p-value allows for both tests. Memory among a
        group's rows, in the table's order, is allowed for unless ``surrogates="permute"``.
    estimator : Estimator, Objective or {"ksg", "knn", "rego"}, optional
        By default the data and the surrogates are compared at several neighbourhood sizes at
        once, with one search for all of them, and ``KSG(learn=False)`` gives the reported
        statistic. An estimator is rerun on every surrogate: slower, and seldom as powerful.
        An `Objective` takes no condition, so it scores what that leaves of `x` and `y`.
    estimate : bool
        False saves the time that `statistic` takes, and leaves it NaN.
    n_permutations : int
        The number of surrogates. The smallest p-value is ``1 / (n_permutations + 1)``.
    stop_above : float, optional
        Stop as soon as the p-value is sure to end above this level. The p-value stays valid,
        and those at or below the level are exactly the full test's.
    extrapolate : bool
        If no surrogate matches the data, continue the surrogates' tail to a smaller p-value than
        their number allows, and stop once that is below 1e-5. Such p-values are approximate.
    surrogates : {"permute", "block", "shift", "auto"}, optional
        "permute" is for independent rows. For stationary time series, "block" shuffles runs of
        rows and "shift" rotates them. "auto" takes blocks if both variables have memory once the
        condition is removed, or shifts if that memory is long. The default permutes, and warns if
        that looks wrong.
    block_length : int, optional
        The rows in a block. By default it is chosen from the autocorrelations.
    backend : {"auto", "numba", "jax"}
        Where the surrogates' neighbours are counted. Only "jax" uses a GPU.
    verbose : bool
        Show a progress bar on stderr.
    n_jobs : int, optional
        How many batches of surrogates run at once, through joblib. It never changes the result.

    Returns
    -------
    PermutationResult
        The estimated information as `statistic`, and the `pvalue`.

    Warns
    -----
    AutocorrelationWarning
        If both variables look like time series and `surrogates` was not given.

    Examples
    --------
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 300))
    >>> independence_test(z + a, z + b).pvalue
    0.001
    >>> independence_test(z + a, z + b, given=z).pvalue > 0.05
    True
    """
    rng = private_rng(random_state)
    test = PermutationTest(n_permutations, stop_above, backend, verbose, rng, n_jobs, extrapolate)
    _check_surrogates(surrogates, block_length)
    if groups is not None and block_length is not None:
        raise ValueError("With groups, each group is a block. Leave out block_length.")
    if x is None or y is None:
        raise TypeError(f"{'x' if x is None else 'y'} must hold data, got None.")
    arguments = {"x": x, "y": y, "given": given, "groups": groups}
    read, _ = read_rows(arguments, data=data, missing=missing, repeats=repeats)
    chosen = choose_measure(measure, alpha, preset=getattr(estimator, "alpha", None))
    n_rows = len(read["x"].values)
    method = choose_estimator(estimator, KSG(learn=False))
    method.check_rows(n_rows)
    information = partial(
        mutual_information,
        given=read.get("given"),
        measure=measure,
        alpha=alpha,
        estimator=estimator if measure == "euclidean" else method,
        repeats="keep",
    )
    reported = partial(information, unit=unit, random_state=random_state, n_jobs=n_jobs)
    if groups is not None:
        value = reported(read["x"], read["y"], groups=read["groups"]) if estimate else np.nan
        ungrouped = partial(independence_test, measure=measure, alpha=alpha, estimator=estimator)
        return PermutationResult(value, *grouped_independence(read, test, surrogates, ungrouped))

    condition = Condition(
        read.get("given"), n_rows, rng, serial=surrogates not in (None, "permute")
    )
    pair = residual_pair(read["x"], read["y"], condition, rng)
    left_x, left_y, _ = pair
    can_vary = left_x.position.size and left_y.position.size

    if not estimate:
        value = np.nan
    elif not isinstance(method, ObjectiveEstimator):
        value = reported(read["x"], read["y"])
    else:
        value = reported(left_x.position, left_y.position, given=None) if can_vary else 0.0
    if not can_vary:
        return PermutationResult(value, 1.0, 0)

    scheme = _choose_scheme(left_x, left_y, condition, surrogates, block_length)
    statistic: Statistic
    if estimator is None:
        statistic = test.scan(pair, condition.scores, scheme, chosen.order)
    else:
        test.warn_if_backend()
        if isinstance(method, ObjectiveEstimator):  # The surrogates are all its calibration.
            information = partial(information, given=None, estimator=replace(method, n_shuffles=0))
        statistic = partial(_reestimate, information, left_x.position, left_y.position)
    return PermutationResult(value, *test.run(statistic, scheme, n_rows))


def _check_surrogates(surrogates: Surrogates | None, block_length: int | None) -> None:
    if surrogates not in (None, *get_args(Surrogates)):
        raise ValueError(
            f"surrogates={surrogates!r} is unknown. Choose from {get_args(Surrogates)}."
        )
    if block_length is not None:
        check_count("block_length", block_length, 1)
        if surrogates != "block":
            raise ValueError(f"block_length={block_length} needs surrogates='block'.")


def _choose_scheme(
    x: Residuals,
    y: Residuals,
    condition: Condition,
    surrogates: Surrogates | None,
    block_length: int | None,
) -> Scheme:
    series_x, series_y = (np.hstack([side.linear, side.quadratic]) for side in (x, y))
    if surrogates == "shift":
        return Shifts(len(x.position))
    if surrogates == "block":
        return choose_blocks(series_x, series_y, block_length)
    if surrogates == "auto" and need_blocks(series_x, series_y):
        return blocks_or_shifts(series_x, series_y)
    scheme = Permutations(condition.strata(x.trend, x.freedom.max()))
    if surrogates is None:
        warn_if_autocorrelated(series_x, series_y, scheme)
    return scheme


@incidental()
def _reestimate(estimate: Any, x: np.ndarray, y: np.ndarray, orders: np.ndarray) -> np.ndarray:
    return np.array([estimate(x[order], y, n_jobs=1) for order in orders])

"""Test whether two samples have the same law, optionally given a condition."""

from functools import partial
from typing import Any

import numpy as np

from .._core.data import Missing, Repeats, Variable, read, read_rows, stack
from .._core.measures import MeasureName, choose_measure
from .._core.seeds import Seed, private_rng
from .._functions._quantities import divergence
from .._functions._request import EstimatorLike, two_samples
from .._functions._units import Unit
from .._kernels.neighbours import Backend
from .._methods import incidental
from ._condition import Condition
from ._grouped import grouped_two_sample
from ._permutation import PermutationResult, PermutationTest, Statistic
from ._residuals import Pair, residual_pair
from ._surrogates import Permutations


def two_sample_test(
    x: Any,
    y: Any,
    given: Any = None,
    *,
    given_y: Any = None,
    groups: Any = None,
    groups_y: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    estimate: bool = True,
    n_permutations: int = 999,
    stop_above: float | None = None,
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    backend: Backend = "auto",
    verbose: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> PermutationResult:
    """Test whether the divergence between the laws behind `x` and `y` is zero.

    The samples are pooled, and their rows dealt out again: freely with no condition, within
    each pair for paired rows, and among neighbours in the condition for separate samples. The
    rows of a sample must be independent of each other, unless their `groups` are given.

    `measure`, `alpha`, `unit`, `data`, `missing`, `repeats` and `random_state` are as in
    `divergence`. `estimate`, `n_permutations`, `stop_above`, `backend`, `verbose` and `n_jobs` are
    as in `independence_test`.

    Parameters
    ----------
    x, y : array, list, Series or data frame of shapes (n, d) and (m, d)
        The two samples.
    given : the same, of shape (n, d_z), optional
        The condition. On its own it pairs the rows of `x`, `y` and itself.
    given_y : the same, of shape (m, d_z), optional
        The condition in the sample of `y`, if that is separate. Its law may differ from that of
        `given`; only the range where both have rows carries evidence.
    groups, groups_y : array, list or Series, optional
        The subject, session or site of each row of `x` and of `y`. On its own, `groups` labels
        both. Whole groups are then dealt out, and a group that is in both samples swaps its two
        parts. The test compares the groups' means of smooth functions, whatever the estimator.
    estimator : Estimator or "knn", optional
        By default each sample's share of the pooled neighbourhoods is compared at several sizes
        at once, with one search for all surrogates. An estimator is rerun on every surrogate.

    Returns
    -------
    PermutationResult
        The estimated divergence as `statistic`, and the `pvalue`.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300))
    >>> two_sample_test(x, 1.5 * y).pvalue
    0.001
    """
    rng = private_rng(random_state)
    test = PermutationTest(n_permutations, stop_above, backend, verbose, rng, n_jobs)
    chosen = choose_measure(measure, alpha, preset=getattr(estimator, "alpha", None))
    measured = partial(divergence, measure=measure, alpha=alpha, estimator=estimator, unit=unit)
    reading: dict[str, Any] = {"data": data, "missing": missing, "repeats": repeats}
    reported = partial(measured, random_state=random_state, n_jobs=n_jobs, **reading)
    samples = two_samples(x, y, given, given_y, groups, groups_y)
    with incidental():
        value = reported(**samples[0] | samples[-1]) if estimate else np.nan

    paired = len(samples) == 1
    rows = {name: v for sample in samples for name, v in read_rows(sample, **reading)[0].items()}
    pooled = stack(rows["x"], rows["y"])
    z, labels = (
        stack(rows[name], rows.get(f"{name}_y", rows[name])) if name in rows else None
        for name in ("given", "groups")
    )
    n_rows, n_first = len(pooled.values), len(rows["x"].values)
    if labels is not None:
        outcome = grouped_two_sample(pooled, z, labels.values[:, 0], n_first, test)
        return PermutationResult(value, *outcome)
    in_first = np.arange(n_rows) < n_first

    condition = Condition(z, n_rows, rng)
    pair = residual_pair(read(in_first, "sample"), pooled, condition, rng, eager=True)
    label, left, _ = pair
    if not (label.position.size and left.position.size):
        return PermutationResult(value, 1.0, 0)
    scheme = Permutations(
        np.arange(n_rows) % n_first
        if paired
        else condition.strata(label.trend, label.freedom.max())
    )
    statistic: Statistic
    if estimator is None:
        if paired:  # Swaps within pairs keep any error of the regression.
            pair = Pair(label, left)
        statistic = test.scan(pair, condition.scores, scheme, chosen.order)
    else:
        test.warn_if_backend()
        statistic = partial(_reestimate, measured, pooled.values, z, n_first, paired)
    return PermutationResult(value, *test.run(statistic, scheme, n_rows))


@incidental()
def _reestimate(
    estimate: Any,
    pooled: np.ndarray,
    z: Variable | None,
    n_first: int,
    paired: bool,
    orders: np.ndarray,
) -> np.ndarray:
    values = []
    for order in orders:
        p, q = np.split(order, [n_first])
        given = None if z is None else z.values[p]
        given_y = None if z is None or paired else z.values[q]
        values.append(
            estimate(pooled[p], pooled[q], given=given, given_y=given_y, repeats="keep", n_jobs=1)
        )
    return np.array(values)

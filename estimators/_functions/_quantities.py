"""Entropy, information and divergence, each as one number."""

from typing import Any

from .._core.data import Missing, Repeats
from .._core.measures import MeasureName
from .._core.seeds import Seed
from ._request import EstimatorLike, Request
from ._units import InformationUnit, Unit


def mutual_information(
    x: Any,
    y: Any,
    *more: Any,
    given: Any = None,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: InformationUnit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate the information between two or more variables, optionally given another.

    This is the divergence of the joint law from the product of the variables' laws. The Rényi
    form is ``log E[ratio ** (alpha - 1)] / (alpha - 1)``, where the ratio is
    ``p(x, y | z) / (p(x | z) p(y | z))``. At alpha = 1 it is Shannon's ``E[log ratio]``.

    Parameters
    ----------
    x, y, *more : array, list, Series or data frame of shape (n,) or (n, d)
        The variables, with rows paired by position. Columns may be continuous, rounded,
        discrete or categorical, in any mixture.
    given : array, list, Series or data frame, optional
        The condition.
    groups : array, list or Series, optional
        Each row's subject, session or site, if the rows of one are not independent. The estimate
        is then a mean over subsamples with so few rows of each group, down to one, that they are
        not each other's neighbours. Under 20 groups that differ are too few for that: they join
        the condition, with a warning.
    measure : {"renyi", "tsallis", "bhattacharyya", "hellinger", "euclidean"}
        The last two are squared distances. Only "euclidean" depends on the data's units.
    alpha : float, optional
        The order of "renyi" and "tsallis". The default is the estimator's, or else 1.
    estimator : Estimator, Objective or {"ksg", "knn", "rego"}, optional
        The default is ``KSG()``, or ``KNN(k=10, twin=True)`` if Euclidean. An `Objective` gives
        its score, less that of shuffled rows, which is in nats only if the contrast is.
    unit : {"nats", "bits", "correlation", "share"}
        The last two put Shannon's information I on a scale from 0 to 1, and are clipped to it.
        "correlation" is ``sqrt(1 - exp(-2 I))``, the size of a Gaussian pair's correlation.
        "share" is I over the entropy of the variable that is discrete, or over the lesser entropy
        if both are. The other quantities take only the first two.
    data : data frame or mapping, optional
        A table whose columns the variables may name, singly or in lists.
    missing : {"raise", "drop"}
        What to do with rows that have a missing value.
    repeats : {"warn", "drop", "keep"}
        What to do with repeated rows. Only repeats in continuous data draw the warning, but
        "drop" removes them from discrete data too.
    random_state : int, Generator or None
        The seed that breaks ties, draws references and holds out rows. One call gives one number.
    n_jobs : int, optional
        The number of threads, by default one a core. It never changes the result.

    Returns
    -------
    float
        The estimate. In nats or bits it is not clipped, so it is negative half of the time for
        independent data: `independence_test` says whether a dependence is real.

    Warns
    -----
    CeilingWarning
        If one variable looks like an exact function of another.
    LowerBoundWarning
        If the estimate is still rising with the rows. `explain` tells what was tried.
    RepeatedRowsWarning
        If rows of continuous data are repeated.

    Examples
    --------
    >>> import numpy as np
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> round(mutual_information(x, 0.8 * x + 0.6 * noise), 1)  # -log(0.6)
    0.5
    """
    request = Request(
        measure, alpha, estimator, data, missing, repeats, random_state, n_jobs, unit, groups
    )
    return request.information(x, y, more, given).total()


def divergence(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    given_y: Any = None,
    groups: Any = None,
    groups_y: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate the divergence of the law p behind `x` from the law q behind `y`.

    The Rényi form is ``log E_p[(p / q) ** (alpha - 1)] / (alpha - 1)``, and at alpha = 1 it is
    Kullback and Leibler's. With a condition, p and q are conditional densities, and the
    expectation also runs over the condition of `x` (Póczos and Schneider, 2012). The estimate is
    finite even where the truth is not, as when p has mass outside q's support.

    `measure`, `alpha`, `unit`, `data`, `missing`, `repeats`, `random_state` and `n_jobs` are as in
    `mutual_information`. One more measure, "jensen-shannon", is symmetric and at most ``log 2``: it
    is the information that a row gives about its sample, when both are equally likely. Given a
    condition, it is what the row adds to that condition. Its default estimator is ``KSG()``.

    Parameters
    ----------
    x, y : array, list, Series or data frame of shapes (n, d) and (m, d)
        The two samples.
    given : the same, of shape (n, d_z), optional
        The condition. On its own it pairs the rows of `x`, `y` and itself.
    given_y : the same, of shape (m, d_z), optional
        The condition in the sample of `y`, if that is separate. It must cover `given`.
    groups, groups_y : array, list or Series, optional
        The groups of the rows of `x` and of `y`, as in `mutual_information`. On its own, `groups`
        labels both. One label is one group, in whichever sample.
    estimator : Estimator, optional
        The default is ``KNN(twin=True)``, with ``k=10`` for the Euclidean measure.

    Examples
    --------
    >>> import numpy as np
    >>> x, y = np.random.default_rng(0).normal(size=(2, 5000))
    >>> round(divergence(x + 1, y), 1)  # 1 / 2
    0.5
    """
    request = Request(
        measure, alpha, estimator, data, missing, repeats, random_state, n_jobs, unit, groups
    )
    return request.divergence(x, y, given, given_y, groups_y).total()


def entropy(
    x: Any,
    *,
    given: Any = None,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate the differential entropy, ``log E[p ** (alpha - 1)] / (1 - alpha)``.

    A column with ties that lies on a grid is spread evenly over its cells. The result is then
    the discrete entropy plus the log of the grid's step, which is 1 for categories, for
    consecutive integers and for a constant.

    `groups`, `alpha`, `unit`, `data`, `missing`, `repeats`, `random_state` and `n_jobs` are as in
    `mutual_information`.

    Parameters
    ----------
    x : array, list, Series or data frame of shape (n,) or (n, d)
        The sample.
    given : array, list, Series or data frame, optional
        A condition of any type. The density is then p(x | z), and the mean also runs over z.
    measure : {"renyi", "tsallis"}
        Both are Shannon's entropy at alpha = 1.
    estimator : Estimator, optional
        The default is ``KSG()``. `REGO` gives the graph entropy, without ranks.

    Examples
    --------
    >>> import numpy as np
    >>> round(entropy(np.random.default_rng(0).normal(size=2000)), 1)  # log(2 pi e) / 2
    1.4
    """
    request = Request(
        measure, alpha, estimator, data, missing, repeats, random_state, n_jobs, unit, groups
    )
    return -request.log_density(x, given).total()


def total_correlation(
    x: Any,
    *,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate the information among all the scalar columns of `x`.

    `groups`, `alpha`, `unit`, `data`, `missing`, `repeats`, `random_state` and `n_jobs` are as in
    `mutual_information`.

    Parameters
    ----------
    x : array, list or data frame of shape (n, d)
        The sample.
    measure : {"renyi", "tsallis", "bhattacharyya", "hellinger"}
        For the Euclidean measure, pass the columns to `mutual_information`.
    estimator : Estimator or Objective, optional
        The default is ``KSG(k=3)``.

    Examples
    --------
    >>> import numpy as np
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 2000))
    >>> round(total_correlation(np.c_[a, a + b, a + c]), 1)  # log(2)
    0.7
    """
    request = Request(
        measure, alpha, estimator, data, missing, repeats, random_state, n_jobs, unit, groups
    )
    return request.total_correlation(x).total()

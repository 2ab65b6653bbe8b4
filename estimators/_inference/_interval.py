"""An interval for an estimate, from how it varies between disjoint halves of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._core.checks import check_count, check_share
from .._core.data import Missing, Repeats, Variable, read_rows, stack
from .._core.seeds import Seed, private_rng
from .._core.tasks import run_tasks
from .._core.warnings import held_warnings
from .._functions._quantities import divergence, mutual_information, total_correlation
from .._functions._request import two_samples
from .._methods import DRIFT_TO_COME

Rows = dict[str, Variable]  # arguments that share their rows
_KEYWORDS = ("given", "given_y", "groups", "groups_y")
_FEWEST_GROUPS = 4  # each half needs two
_FEWEST_ROWS = 30  # each half must hold more rows than any default k


@dataclass(frozen=True)
class Interval:
    """The outcome of `confidence_interval`, in the units of the estimate.

    Attributes
    ----------
    estimate : float
        The estimate from all the rows.
    low, high : float
        The ends of the interval.
    standard_error : float
        The estimate's standard deviation from one sample to another.
    drift : float
        How far the estimate moves from half of the rows to all of them. If it is larger than
        the standard error, the estimate has not settled, and its bias may exceed the interval.
    level : float
        The intended coverage.
    """

    estimate: float
    low: float
    high: float
    standard_error: float
    drift: float
    level: float


def confidence_interval(
    quantity: Callable[..., float],
    *variables: Any,
    given: Any = None,
    given_y: Any = None,
    groups: Any = None,
    groups_y: Any = None,
    level: float = 0.95,
    n_splits: int = 20,
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    verbose: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> Interval:
    """Put an interval around an estimate, from subsamples that never repeat a row.

    The rows, or their `groups`, are split at random into two halves. The halves are
    independent samples, so a quarter of their mean squared difference estimates the variance at
    the full size. The interval is Student's, and is stretched on the side to which the estimate
    is still drifting as rows are added. It cannot see a bias that does not change with the
    sample size, such as that of strong, curved dependence in many dimensions.

    Parameters
    ----------
    quantity : function
        `entropy`, `mutual_information`, `total_correlation` or `divergence`.
    *variables, given, given_y, groups, groups_y
        Its data.
    level : float
        The intended coverage.
    n_splits : int
        The number of splits. Together they cost about as much as that many estimates.
    verbose : bool
        Show a progress bar on stderr.
    n_jobs : int, optional
        How many splits run at once, through joblib. It never changes the result.
    data, missing, repeats, random_state, **options
        As in the quantity: `measure`, `alpha`, `estimator` and `unit` are the options.

    Examples
    --------
    >>> from estimators import mutual_information
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> interval = confidence_interval(mutual_information, x, 0.8 * x + 0.6 * noise)
    >>> interval.low < 0.511 < interval.high  # the truth is -log(0.6)
    True
    """
    if not callable(quantity) or not variables:
        raise TypeError(
            "Pass a quantity, then its data: confidence_interval(mutual_information, x, y)."
        )
    if getattr(quantity, "__name__", "") == "transfer_entropy":
        raise ValueError("An interval splits the rows at random, which a time series cannot bear.")
    check_share("level", level)
    check_count("n_splits", n_splits, 2)
    names = ["x", "y", *(f"variable {i}" for i in range(3, len(variables) + 1))]
    keywords = dict(zip(_KEYWORDS, (given, given_y, groups, groups_y), strict=True))
    arguments = [dict(zip(names, variables, strict=False)) | keywords]
    if quantity is divergence and len(variables) == 2:
        arguments = two_samples(*variables, **keywords)
    samples = [read_rows(a, data=data, missing=missing, repeats=repeats)[0] for a in arguments]
    if (n := min(map(_count_rows, samples))) < _FEWEST_ROWS:
        raise ValueError(f"An interval needs at least {_FEWEST_ROWS} rows, got n_samples={n}.")
    units = _units(samples)
    if (n_units := min(len(np.unique(own)) for own in units)) < _FEWEST_GROUPS:
        raise ValueError(f"An interval needs at least {_FEWEST_GROUPS} groups, got {n_units}.")

    function = partial(quantity, repeats="keep", **options)
    estimate = _estimate(function, samples, random_state, n_jobs)
    if not np.isscalar(estimate):
        raise TypeError(f"An interval needs a quantity that gives one number, got {quantity!r}.")
    if not np.isfinite(estimate):
        raise ValueError(f"The estimate is {estimate}, so it has no interval.")
    splits = run_tasks(
        partial(_estimate_halves, function, samples, units),
        private_rng(random_state).spawn(n_splits),
        n_jobs=n_jobs,
        progress="Subsampling" if verbose else None,
    )
    halves = np.array(list(splits))
    error = float(np.sqrt(np.mean(np.diff(halves) ** 2)) / 2)
    drift = estimate - float(halves.mean())
    margin = float(stdtrit(min(n_splits, n_units - 1), (1 + level) / 2)) * error
    limit = estimate + DRIFT_TO_COME * drift
    low, high = min(estimate, limit) - margin, max(estimate, limit) + margin
    if quantity in (divergence, mutual_information, total_correlation):
        high = max(high, 0.0)  # An estimate may be negative, but the truth is not.
    if options.get("unit") in ("correlation", "share"):
        low, high = max(low, 0.0), min(high, 1.0)
    return Interval(estimate, low, high, error, drift, level)


def _units(samples: list[Rows]) -> list[np.ndarray]:
    """Label what is drawn independently in each sample: the groups, or else the rows."""
    ends = np.cumsum([_count_rows(sample) for sample in samples])
    labels = [v for sample in samples for name, v in sample.items() if name.startswith("groups")]
    pooled = reduce(stack, labels).values[:, 0] if labels else np.arange(ends[-1])
    return np.split(pooled, ends[:-1])


@held_warnings()
def _estimate_halves(
    function: Callable[..., float],
    samples: list[Rows],
    units: list[np.ndarray],
    rng: np.random.Generator,
) -> list[float]:
    """Halve the units of each sample. One that both samples share goes to the same half in both."""
    distinct = np.unique(np.concatenate(units))
    kinds = [np.isin(distinct, own) for own in units]
    first = distinct[np.lexsort([rng.random(len(distinct)), *kinds])[::2]]
    sides = [[np.isin(own, first, invert=other) for own in units] for other in (False, True)]
    halves = [list(map(_take, samples, rows)) for rows in sides]
    return [_estimate(function, half, rng, 1) for half in halves]


def _estimate(
    function: Callable[..., float], samples: list[Rows], random_state: Seed, n_jobs: int | None
) -> float:
    arguments = {name: variable for sample in samples for name, variable in sample.items()}
    conditions = {name: arguments.pop(name) for name in _KEYWORDS if name in arguments}
    return function(*arguments.values(), **conditions, random_state=random_state, n_jobs=n_jobs)


def _take(sample: Rows, rows: np.ndarray) -> Rows:
    return {name: v.take(rows) for name, v in sample.items()}


def _count_rows(sample: Rows) -> int:
    return len(next(iter(sample.values())).values)

"""Entropy, information and divergence row by row, to show where they come from.

Each function takes the arguments of its namesake in `estimators`, less `measure` and `groups`, and
returns one value a row of `x`: NaN for a row that was dropped. At alpha = 1 their mean is the
estimate. Otherwise, in nats, it is ``log(mean(exp(s * values))) / s``, with ``s = alpha - 1``,
or ``s = 1 - alpha`` for the entropy. A single value rests on k neighbours, and so has a standard
deviation of about ``k ** -0.5`` however many rows there are.

>>> import numpy as np
>>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
>>> values = mutual_information(x, x + np.where(x > 0, 0.1, 3) * noise)
>>> bool(values[x > 0].mean() > values[x < 0].mean() + 1)
True
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._core.data import Missing, Repeats
from ._core.seeds import Seed
from ._functions._request import EstimatorLike, Request
from ._functions._units import LOG_UNITS, Unit
from ._series import Embedding

__all__ = ["divergence", "entropy", "mutual_information", "total_correlation", "transfer_entropy"]


def entropy(
    x: Any,
    *,
    given: Any = None,
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate -log p(x | z) at each row."""
    request = Request("renyi", alpha, estimator, data, missing, repeats, random_state, n_jobs, unit)
    return -request.log_density(x, given).by_row()


def mutual_information(
    x: Any,
    y: Any,
    *more: Any,
    given: Any = None,
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate log p(x, y | z) / (p(x | z) p(y | z)) at each row."""
    if unit not in LOG_UNITS:
        raise ValueError(f"Rows have no values in unit={unit!r}. Choose from {LOG_UNITS}.")
    request = Request("renyi", alpha, estimator, data, missing, repeats, random_state, n_jobs, unit)
    return request.information(x, y, more, given).by_row()


def total_correlation(
    x: Any,
    *,
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate the log density of the copula at each row."""
    request = Request("renyi", alpha, estimator, data, missing, repeats, random_state, n_jobs, unit)
    return request.total_correlation(x).by_row()


def divergence(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    given_y: Any = None,
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate log p(x | z) / q(x | z) at each row."""
    request = Request("renyi", alpha, estimator, data, missing, repeats, random_state, n_jobs, unit)
    return request.divergence(x, y, given, given_y).by_row()


def transfer_entropy(
    source: Any,
    target: Any,
    lag: int = 1,
    history: int = 1,
    given: Any = None,
    *,
    source_history: int = 1,
    delay: int = 1,
    given_lags: int | Sequence[int] | None = None,
    trials: Any = None,
    data: Any = None,
    missing: Missing = "raise",
    **options: Any,
) -> np.ndarray:
    """Estimate the local transfer entropy into each row of `target`: NaN if it lacks a past."""
    embedding = Embedding(lag, history, source_history, delay, given_lags)
    x, y, z, rows, n_rows, *_ = embedding.apply(source, target, given, trials, data, missing)
    values = np.full(n_rows, np.nan)
    options.setdefault("repeats", "keep")
    values[rows] = mutual_information(x, y, given=z, **options)
    return values

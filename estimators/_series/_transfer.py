"""Transfer entropy, its profile over lags, and its test."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from .._core.data import Missing, Variable, midrank_scores
from .._core.seeds import Seed
from .._core.whitening import residualise
from .._dependence import has_memory
from .._functions._columns import estimate_each
from .._functions._quantities import mutual_information
from .._inference import PermutationResult, independence_test
from ._embedding import Embedded, Embedding
from ._innovations import white_innovations
from ._trends import time_basis, time_scales

_FEWEST_TRIALS = 4  # which have 24 orders, enough for a p-value of 0.05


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
) -> float:
    """Estimate what the past of `source` says about `target`, beyond the target's own past.

    This is ``I(source[t - lag]; target[t] | target[t - 1], ..., target[t - history], given)``, the
    transfer entropy of Schreiber (2000). The series must be stationary.

    Parameters
    ----------
    source, target : array, list, Series or data frame of shape (n,) or (n, d)
        The series, with one row for each step in time. They may be discrete or categorical.
    lag : int
        The rows from the source's latest value to the target's. 0 asks about the same instant.
    history : int
        How many past values of the target are allowed for. With too few, the source gets credit
        for whatever it shares with the target's earlier past.
    given : the same as `source`, optional
        Other series to allow for, such as a common driver.
    source_history : int
        How many values of the source count, from `lag` backwards.
    delay : int
        The rows between successive values of each history.
    given_lags : int or list of int, optional
        The lags at which `given` is taken: by default all those of the source and of the target's
        past. 0 is the target's own row, as suits a condition that is already aligned.
    trials : array, list or Series of shape (n,), optional
        A label for each row, if the rows come from several trials. No lag reaches across them.
    missing : {"raise", "drop"}
        "drop" leaves out the steps that need a row with a gap. The other rows keep their times.
    data, **options
        As in `mutual_information`: `measure`, `alpha`, `estimator`, `unit`, `random_state` and
        `n_jobs` are the options.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> y = np.roll(x, 2) + noise
    >>> [round(abs(transfer_entropy(x, y, lag)), 1) for lag in (1, 2)]  # 0, and log(2) / 2
    [0.0, 0.4]
    """
    embedding = Embedding(lag, history, source_history, delay, given_lags)
    x, y, z, *_ = embedding.apply(source, target, given, trials, data, missing)
    options.setdefault("repeats", "keep")
    return mutual_information(x, y, given=z, **options)


def transfer_profile(
    source: Any,
    target: Any,
    lags: Iterable[int],
    *,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> Any:
    """Estimate the transfer entropy at each of several lags. It peaks at the true delay.

    It takes the options of `transfer_entropy`, and runs the lags as `pairwise_information` runs
    its pairs. The result is an array, or a pandas Series by lag if the series come from pandas.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> int(transfer_profile(x, np.roll(x, 3) + noise, range(6)).argmax())
    3
    """
    if not isinstance(lags, Iterable) or not (wanted := list(lags)):
        raise ValueError(f"lags must list the lags, such as range(1, 11), got lags={lags!r}.")
    estimate = partial(transfer_entropy, source, target, **options)
    values = np.array(estimate_each(estimate, [(lag,) for lag in wanted], random_state, n_jobs))
    if any(hasattr(v, "iloc") for v in (source, target, options.get("data"))):
        import pandas as pd

        return pd.Series(values, pd.Index(wanted, name="lag"), name="transfer_entropy")
    return values


def transfer_test(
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
    surrogates: Literal["auto", "permute", "block", "shift", "trials"] = "auto",
    data: Any = None,
    missing: Missing = "raise",
    **options: Any,
) -> PermutationResult:
    """Test whether the transfer entropy from `source` to `target` is zero.

    The target keeps its past, and the source is reordered against both. Each surrogate is then
    freed of that past as the data were, without which slow series would raise false alarms.

    `source`, `target`, `lag`, `history`, `given`, `source_history`, `delay`, `given_lags`,
    `trials`, `data` and `missing` are as in `transfer_entropy`.

    Parameters
    ----------
    surrogates : {"auto", "permute", "block", "shift", "trials"}
        "auto" first removes trends and seasons, also for the statistic. It permutes a source that
        has no memory, or else the target's innovations if they have none, and otherwise shifts the
        source. Shifts give no p-value much below 1 / n.
        "trials" swaps whole trials of equal length, which keeps a
        response that every trial shares from passing for a transfer. The source loses its mean
        response first, also for the statistic.
    **options
        Those of `independence_test`, such as `n_permutations`, `stop_above` and `measure`.

    Returns
    -------
    PermutationResult
        The estimated transfer entropy as `statistic`, and the `pvalue`.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> transfer_test(x, np.roll(x, 1) + noise).pvalue
    0.001
    """
    embedding = Embedding(lag, history, source_history, delay, given_lags)
    embedded = embedding.apply(source, target, given, trials, data, missing)
    options = {"repeats": "keep", "surrogates": surrogates} | options
    x, y, z = embedded[:3]
    if surrogates == "auto":
        return _test_by_memory(embedded, options)
    if surrogates == "trials":
        x = _less_shared_response(x, embedded.trial_lengths)
        options |= {"surrogates": "block", "block_length": int(embedded.trial_lengths[0])}
    return independence_test(x, y, z, **options)


def _test_by_memory(embedded: Embedded, options: dict[str, Any]) -> PermutationResult:
    """Permute the source if it is white, or else the target's innovations if they are, or shift."""
    source, target, given, basis = _less_trends(embedded)
    scores = np.column_stack([midrank_scores(column) for column in source.values.T])
    condition = source.values[:, :0] if given is None else given.values
    scheme: dict[str, Any] = {"surrogates": "shift"}
    if not has_memory(np.hstack([scores, scores**2 - 1])):
        scheme = {"surrogates": "permute"}
    elif (white := white_innovations(source.values, target.values, condition, basis)) is not None:
        # Blocks of one row, unlike "permute", free each surrogate of the condition again.
        source, target = Variable("target", white, (0,), (None,)), source
        scheme = {"surrogates": "block", "block_length": 1}
    return independence_test(source, target, given, **options | scheme)


def _less_trends(embedded: Embedded) -> tuple[Variable, Variable, Variable | None, np.ndarray]:
    """Regress the trends and seasons of the source and the target, returned last, out of all.

    Where the mean changes with time the scale often does too, and then it is divided out.
    """
    (source, target, condition), times = embedded[:3], embedded.times
    both = np.hstack([source.values, target.values])
    numeric = [levels is None for levels in (*source.levels, *target.levels)]
    basis = time_basis(both[:, numeric], times) if any(numeric) else both[:, :0]
    if not basis.size:
        return source, target, condition, basis

    def adjusted(variable: Variable) -> Variable:
        left = residualise(variable.values, basis)
        numeric = [levels is None for levels in variable.levels]
        values = np.where(numeric, left / time_scales(left, times), variable.values)
        return replace(variable, values=values, originals={})

    return adjusted(source), adjusted(target), condition and adjusted(condition), basis


def _less_shared_response(source: Variable, lengths: np.ndarray) -> Variable:
    """Subtract the mean over the trials at each step, from the columns that hold numbers.

    The target's past would predict that response, and regressing on it would put each trial's own
    target into its source.
    """
    if len(lengths) < _FEWEST_TRIALS or np.ptp(lengths):
        raise ValueError(
            f"surrogates='trials' needs at least {_FEWEST_TRIALS} trials with equally many usable "
            f"rows, got {len(lengths)} with {lengths.min()} to {lengths.max()}."
        )
    by_trial = source.values.reshape(len(lengths), lengths[0], -1)
    response = by_trial.mean(axis=0) * [levels is None for levels in source.levels]
    return replace(source, values=(by_trial - response).reshape(source.values.shape), originals={})

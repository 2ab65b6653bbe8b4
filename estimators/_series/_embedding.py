"""Lay the past of time series beside their present, one row for each step that has all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import check_count
from .._core.data import Missing, Variable, cells, encode, read, read_rows

_FEWEST_STEPS = 10


class Embedded(NamedTuple):
    """The variables of a transfer entropy. Their rows are in order of trial, and then of time."""

    source: Variable
    target: Variable
    condition: Variable | None
    rows: np.ndarray  # the input row of each target value
    n_input_rows: int
    trial_lengths: np.ndarray
    times: np.ndarray  # the step of each row, counted through all the trials


@dataclass(frozen=True)
class Embedding:
    """Which earlier rows of each series count as its past."""

    lag: int
    history: int
    source_history: int
    delay: int
    given_lags: int | Sequence[int] | None

    def __post_init__(self) -> None:
        for name, least in (("lag", 0), ("history", 0), ("source_history", 1), ("delay", 1)):
            check_count(name, getattr(self, name), least)
        if self.given_lags is None:
            return
        if not self._condition_lags:
            raise ValueError("given_lags is empty. List at least one lag, or leave out given.")
        for lag in self._condition_lags:
            check_count("given_lags", lag, 0)

    @property
    def _source_lags(self) -> list[int]:
        return [self.lag + i * self.delay for i in range(self.source_history)]

    @property
    def _target_lags(self) -> list[int]:
        return [1 + i * self.delay for i in range(self.history)]

    @property
    def _condition_lags(self) -> list[int]:
        if self.given_lags is None:
            return sorted({*self._source_lags, *self._target_lags})
        return np.atleast_1d(self.given_lags).tolist()

    def apply(
        self, source: Any, target: Any, given: Any, trials: Any, data: Any, missing: Missing
    ) -> Embedded:
        """Read the series and embed them. No row reaches across a gap, or into another trial."""
        for name, value in (("source", source), ("target", target)):
            if value is None:
                raise TypeError(f"{name} must hold data, got None.")
        if given is None and self.given_lags is not None:
            raise ValueError("given_lags are the lags of a condition: pass that as given.")
        arguments = {"source": source, "target": target, "given": given, "trials": trials}
        series, complete = read_rows(arguments, data=data, missing=missing, repeats="keep")
        trial = np.zeros(len(complete), int) if trials is None else _trial_codes(trials, data)
        order = np.lexsort([_times(target if hasattr(target, "iloc") else data, trial), trial])
        trial, position = trial[order], np.where(complete, complete.cumsum() - 1, -1)[order]

        # The lists of lags are made only once they are known to be shorter than the series.
        of_source = self.lag + self.delay * (self.source_history - 1)
        reach = max(of_source, 1 + self.delay * (self.history - 1))
        _check_steps(len(trial) - reach, reach)
        condition_lags = self._condition_lags if given is not None else []
        lags = {0, *self._source_lags, *self._target_lags, *condition_lags}
        now = np.arange(max(lags), len(trial))
        for lag in lags:
            now = now[(trial[now - lag] == trial[now]) & (position[now - lag] >= 0)]
        _check_steps(len(now), max(lags))

        def at(name: str, **wanted: list[int]) -> Variable:
            parts = [(series[key], lag) for key, lags in wanted.items() for lag in lags]
            return Variable(
                name,
                np.hstack([v.values[position[now - lag]] for v, lag in parts]),
                tuple(f"{c}[t - {lag}]" for v, lag in parts for c in v.columns),
                tuple(levels for v, _ in parts for levels in v.levels),
            )

        has_condition = self.history or condition_lags
        return Embedded(
            at("source", source=self._source_lags),
            at("target", target=[0]),
            at("given", target=self._target_lags, given=condition_lags) if has_condition else None,
            order[now],
            len(complete),
            np.unique(trial[now], return_counts=True)[1],
            now,
        )


def _check_steps(n_steps: int, reach: int) -> None:
    if n_steps < _FEWEST_STEPS:
        raise ValueError(
            f"Only {max(n_steps, 0)} rows have the {reach} earlier rows that these lags need, "
            f"within one trial, and {_FEWEST_STEPS} is the least. Rows are steps in time: "
            "shorten the lag or the history, or bring longer series."
        )


def _times(series: Any, trial: np.ndarray) -> np.ndarray:
    """Give each row's place in time: by any pandas index of times, or else as it comes."""
    index, rows = getattr(series, "index", None), np.arange(len(trial))
    if type(index).__name__ not in ("DatetimeIndex", "PeriodIndex", "TimedeltaIndex"):
        return rows
    times = encode(index, "the index").values
    if np.isfinite(times).all() and len(np.unique(np.c_[trial, times], axis=0)) == len(rows):
        return times
    # Times that repeat, as in several series end to end, show only which way the rows run.
    return -rows if np.nansum(np.sign(np.diff(times))) < 0 else rows


def _trial_codes(trials: Any, data: Any) -> np.ndarray:
    labels = read(trials, "trials", data).values
    if np.isnan(labels).any():
        row = np.isnan(labels).any(axis=1).argmax()
        raise ValueError(f"trials has no value in row {row}. Every row must name its trial.")
    return cells(labels)[0]

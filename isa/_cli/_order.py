"""Put a table's rows in the order of time, for whatever looks at a row's past."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from estimators._core.data import encode

from .._io import Recording
from .._io._kinds import CLOCK, doubt, kind
from ._job import Job

_TIME = re.compile(r"time|date|stamp|\b(t|year|month|week|day|hour|s|secs?|seconds?|ms)\b", re.I)
_COUNT = re.compile(r"\b(index|sample|frame|step|id|no|nr|row|column \d+)\b", re.I)
_MOSTLY = 0.75  # of the steps. Shuffled rows rise in half, and a restart of the clock is rare.


def in_time_order(job: Job, recording: Recording, trials: Sequence[str] = ()) -> np.ndarray:
    """List the rows' positions from the earliest, by the column that best tells the time."""
    table, order = recording.table, np.arange(len(recording.table))
    clocks = {} if recording.rate else {n: _clock(table[n]) for n in table if n not in trials}
    if not (found := {name: clock for name, clock in clocks.items() if clock}):
        return order
    name = min(found, key=lambda name: found[name][0])
    rank, times = found[name]
    trial = table.groupby([*trials], dropna=False).ngroup().to_numpy() if trials else 0 * order
    share = _rising_share(pd.Series(times).groupby(trial).diff().to_numpy())
    is_distinct = not pd.MultiIndex.from_arrays([trial, times]).has_duplicates
    if share < 1 and rank == 0 and is_distinct and np.isfinite(times).all():
        order = np.lexsort([times, trial])
    elif share < 1 - _MOSTLY:
        order = order[::-1]
    elif share < _MOSTLY and rank == 0 and not trials and _is_transfer(job):
        raise ValueError(
            f"{recording._origin}: the rows are not in the order of {name!r}, which repeats. "
            "Sort them, or name the columns that tell the series apart with --trials."
        )
    else:
        return order
    job.note(f"The rows are taken in the order of {name!r}, from the earliest.")
    return order


def _is_transfer(job: Job) -> bool:
    return job.args.command == "estimate" or getattr(job.args, "transfer", False)


def _clock(column: pd.Series) -> tuple[int, np.ndarray] | None:
    """Give a rank (0 if they never restart, 1 if they may, 2 for a count) and a column's times."""
    name = str(column.name).replace("_", " ")
    if kind(column) == "time":
        return 0, encode(column, name).values
    if kind(column) == "category":
        return _spelt_times(column) if _TIME.search(name) or doubt(column) == CLOCK else None
    values = encode(column, name).values.astype(float)
    if doubt(column) == CLOCK and (_TIME.search(name) or _COUNT.search(name)):
        return 1 if _TIME.search(name) else 2, values
    # Shuffled times fall into even steps once they are sorted, unlike a time that was measured.
    steps = np.diff(np.sort(values))
    is_even = len(steps) and np.mean(np.abs(steps / (np.median(steps) or np.inf) - 1) < 0.1) > 0.9
    return (0, values) if _TIME.search(name) and is_even else None


def _spelt_times(text: pd.Series) -> tuple[int, np.ndarray] | None:
    """Read dates in any one spelling. Of day first and month first, take the closer together."""
    readings = []
    for dayfirst in (False, True):
        with warnings.catch_warnings(action="ignore"):  # that the spelling had to be guessed
            times = pd.to_datetime(
                text.astype(object), errors="coerce", dayfirst=dayfirst, utc=True
            )
        if times.count() == text.count() > 0:
            readings.append(encode(times, "").values)
    has_dates = not text.astype(str).str.fullmatch(r"\d+:[\d:.]+( ?[APap][Mm])?").any()
    return (0 if has_dates else 1, min(readings, key=np.nanstd)) if readings else None


def _rising_share(steps: np.ndarray) -> float:
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    return rises / (rises + falls) if falls else 1.0

"""Put a table's rows in the order of time, for whatever looks at a row's past."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators._core.data import encode

from .._io import Recording
from .._io._kinds import CLOCK, doubt, kind, with_times
from ._job import Job

_TIME = re.compile(r"time|date|stamp|\b(t|year|month|week|day|hour|s|secs?|seconds?|ms)\b", re.I)
_COUNT = re.compile(r"\b(index|sample|frame|step|id|no|nr|row|column \d+)\b", re.I)
_MOSTLY = 0.75  # of the steps. Shuffled rows rise in half, and a clock seldom restarts.
_DAY = pd.Timedelta(days=1).value


class _Clock(NamedTuple):
    doubt: int  # 0 for dates, 1 for other times, 2 for a count
    name: str
    times: np.ndarray
    may_restart: bool  # as a time of day does at midnight


def in_time_order(job: Job, recording: Recording, trials: Sequence[str] = ()) -> np.ndarray:
    """List the rows' positions from the earliest, by the column that best tells the time."""
    table, order = recording.table, np.arange(len(recording.table))
    names = [] if recording.rate else [name for name in table if name not in trials]
    if not (clocks := [clock for name in names if (clock := _clock(table[name]))]):
        return order
    _, name, times, may_restart = min(clocks, key=lambda clock: clock.doubt)
    trial = table.groupby([*trials], dropna=False).ngroup().to_numpy() if trials else 0 * order
    steps = pd.Series(times).groupby(trial).diff()
    if not (falls := np.sum(steps < 0)):
        return order
    falling = falls / (falls + np.sum(steps > 0))
    is_shuffled = 1 - _MOSTLY < falling < _MOSTLY
    is_distinct = np.isfinite(times).all() and pd.MultiIndex.from_arrays([trial, times]).is_unique
    if is_distinct and (is_shuffled or not may_restart):
        order = np.lexsort([times, trial])
    elif falling >= _MOSTLY:
        order = order[::-1]
    elif is_shuffled and (job.args.command == "estimate" or getattr(job.args, "transfer", False)):
        raise ValueError(
            f"{recording._origin}: the rows are not in the order of {name!r}, which repeats or has "
            "gaps. Sort them, or name the columns that tell the series apart with --trials."
        )
    else:
        return order
    job.note(f"The rows are taken in the order of {name!r}, from the earliest.")
    return order


def _clock(column: pd.Series) -> _Clock | None:
    name, is_clock = str(column.name), doubt(column) == CLOCK
    column, words = with_times(column.to_frame())[name], name.replace("_", " ")
    if kind(column) == "category" or not column.count():
        return None
    times = encode(column, name).values.astype(float)
    if kind(column) != "number" and is_clock:
        in_a_day = np.nanmax(times) - np.nanmin(times) < _DAY
        return _Clock(int(in_a_day), name, times, in_a_day)
    # Shuffled times fall into even steps once they are sorted, unlike a time that was measured.
    steps = np.diff(np.sort(times))
    is_even = len(steps) and np.mean(np.abs(steps / (np.median(steps) or np.inf) - 1) < 0.1) > 0.9
    if _TIME.search(words) and (is_clock or is_even):
        return _Clock(1, name, times, False)
    return _Clock(2, name, times, True) if is_clock and _COUNT.search(words) else None

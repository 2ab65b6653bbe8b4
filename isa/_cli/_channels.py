"""The channels that `separate` and `apply` take from a recording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._io import Recording
from .._io._columns import quoted, subtable
from .._io._kinds import doubt, kind
from ._job import Job

if TYPE_CHECKING:
    from .._models._base import Model

_CHUNK_VALUES = 2**21
_CHUNK_REACHES = 32  # so that a filter's margins add little work
_MOST_CODES = 2**8  # that a trigger port can send
_MOST_CHANGES = 1 / 4  # of the rows. A mixture of even two bits changes in more.


@dataclass(frozen=True)
class Channels:
    """The columns of a recording that a model works on."""

    recording: Recording
    names: list[str]
    complete: np.ndarray  # which rows have no gap

    @property
    def size(self) -> int:
        """The number of values."""
        return len(self.complete) * len(self.names)

    def chunks(self) -> Iterator[np.ndarray]:
        """Yield all the rows as floats, a few at a time."""
        table = subtable(self.recording, self.names)
        step = max(1, _CHUNK_VALUES // len(self.names))
        for start in range(0, len(table), step):
            yield table.iloc[start : start + step].to_numpy(float)

    def mapped(
        self, model: "Model", function: Callable[..., np.ndarray], width: int
    ) -> Iterator[np.ndarray]:
        """Apply a model's method by chunks, each with the rows around it that a filter needs.

        Rows with a gap stay in their places, empty.
        """
        table, reach = subtable(self.recording, self.names), model._reach
        known = getattr(model, "feature_names_in_", None)
        step = max(1, _CHUNK_VALUES // len(self.names), _CHUNK_REACHES * reach)
        for start in range(0, len(table), step):
            first = max(start - reach, 0)
            chunk = table.iloc[first : start + step + reach].to_numpy(float)
            values = np.full((len(chunk), width), np.nan)
            if (complete := ~np.isnan(chunk).any(axis=1)).any():
                rows = chunk[complete]
                values[complete] = function(
                    rows if known is None else pd.DataFrame(rows, columns=known)
                )
            yield values[start - first :][:step]


def take_channels(job: Job, recording: Recording, names: list[str], *, named: bool) -> Channels:
    """Check that columns are numbers without gaps. Clocks and codes of events must be `named`."""
    codes = [] if named else [name for name in names if _is_codes(recording.table[name])]
    if len(codes) < len(names):
        job.note(*(f"Left out {name!r}: it holds codes of events." for name in codes))
        names = [name for name in names if name not in codes]
    remedy = None if job.args.drop_missing else "Pass --drop-missing to pass over such rows."
    if getattr(job.args, "mixing", None) == "room":
        remedy = "A room's filters cannot pass over a gap: fill it in."
    complete = job.complete_rows(recording, names, remedy, None if named else "--columns")
    for name in names:
        column = recording.table[name]
        if kind(column) != "number":
            seems = doubt(column) or "a duration"
            raise ValueError(
                f"{recording._origin}: {name!r} is {seems}, so it cannot be a channel."
            )
    if not complete.any():
        raise ValueError(f"{recording._origin}: every row has a gap in {quoted(names)}.")
    if not complete.all():
        job.note(f"{(~complete).sum():,} rows have a gap. They are empty in the results.")
    return Channels(recording, names, complete)


def _is_codes(column: pd.Series) -> bool:
    """Whether a column seldom moves among a few levels, as no mixture does."""
    if kind(column) != "number":
        return False
    head = column.iloc[:_CHUNK_VALUES].astype(float)
    changes = np.count_nonzero(np.diff(head.fillna(0)))
    if not (0 < changes < _MOST_CHANGES * len(head) and head.nunique() <= _MOST_CODES):
        return False
    # A square wave has negative values and no level of rest, and a slow clock has its own message.
    rests = head.value_counts(dropna=False, normalize=True).max() > 1 - _MOST_CHANGES
    return (rests or head.min() >= 0) and not doubt(head)

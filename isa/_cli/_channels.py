"""The channels that `separate` and `apply` take from a recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import isa

from .._data import _raw
from .._io import Recording
from .._io._columns import quoted, subtable
from .._io._kinds import doubt, kind
from ._job import Job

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

    def runs(self) -> list[np.ndarray]:
        """The rows of each run or epoch. What is annotated as bad is a gap."""
        rows = subtable(self.recording, self.names).to_numpy()
        if rows.dtype == object or len(_raw.annotated_bad(self.recording._mne)):
            rows = subtable(self.recording, self.names).to_numpy(float, na_value=np.nan, copy=True)
            rows[_raw.annotated_bad(self.recording._mne)] = np.nan
        return [rows[run] for run in _raw.runs_in(self.recording._mne, len(rows)).slices()]

    def mapped(self, function: Callable[..., np.ndarray], reach: int) -> Iterator[np.ndarray]:
        """Map each run by chunks, with the `reach` rows around them that a filter needs.

        Rows with a gap stay in their places, empty.
        """
        table = subtable(self.recording, self.names)
        step = max(1, _CHUNK_VALUES // len(self.names), _CHUNK_REACHES * reach)
        for run in _raw.runs_in(self.recording._mne, len(table)).slices():
            for start in range(run.start, run.stop, step):
                rows = slice(max(start - reach, run.start), min(start + step + reach, run.stop))
                values = function(table.iloc[rows].to_numpy(float))
                values[~self.complete[rows]] = np.nan
                yield values[start - rows.start :][:step]

    def streamed(self, model: "isa.ConvolutiveISA", **parts: Any) -> Iterator[np.ndarray]:
        """Pass each run through a room's stream, whose results depend on each row's place."""
        rows = subtable(self.recording, self.names).to_numpy()
        step = max(1, _CHUNK_VALUES // len(self.names))
        for run in _raw.runs_in(self.recording._mne, len(rows)).slices():
            stream = model._aligned_to(rows[run]).stream(**parts)
            for start in range(run.start, run.stop, step):
                if len(
                    ready := stream._push(rows[start : min(start + step, run.stop)].astype(float))
                ):
                    yield ready
            yield stream.close()


def read_recording(job: Job, paths: list[Path], projectors: Sequence[str] | None) -> Recording:
    """Read the rows in --rows, and apply these pending projectors, or for None all."""
    recording = job.read(paths, pad=True)
    if job.args.rows:
        n_rows, stop = len(recording.table), job.args.rows.partition(":")[2]
        recording = _some_rows(recording, job.args.rows)
        if int(stop or 0) > n_rows:
            job.note(f"{recording._origin} ends after {n_rows:,} rows, before --rows does.")
    return _with_projectors(job, recording, projectors)


def _some_rows(recording: Recording, wanted: str) -> Recording:
    table, stored, raw = recording.table, recording._original, recording._raw
    rows = slice(*(int(end) if end else None for end in wanted.split(":")))
    if recording._epochs is not None:
        raise ValueError(f"{recording._origin} holds epochs, which --rows cannot cut.")
    if table.iloc[rows].empty:
        raise ValueError(
            f"{recording._origin} has {len(table):,} rows, and none in --rows {wanted}."
        )
    return replace(
        recording,
        table=table.iloc[rows],
        _stored=replace(stored, load=lambda: stored.cells.iloc[rows]),
        _raw=None if raw is None else raw.copy().crop(*raw.times[rows][[0, -1]]),
        _arrow=None if recording._arrow is None else recording._arrow[rows],
        _suffix="",
    )


def _with_projectors(job: Job, recording: Recording, names: Sequence[str] | None) -> Recording:
    if (before := recording._mne) is None:
        return recording
    inst = _raw.projected(before, _raw.projector_names(before) if names is None else names)
    if inst is before:
        return recording
    job.note("Applied the recording's pending projectors, as MNE's epochs do.")
    values = _raw.samples_of(inst, inst.ch_names).reshape(recording.table.shape)
    table = pd.DataFrame(values, recording.table.index, recording.table.columns)
    if recording._raw is None:
        return replace(recording, table=table, _epochs=inst)
    return replace(recording, table=table, _raw=inst)


def take_channels(job: Job, recording: Recording, names: list[str], *, named: bool) -> Channels:
    """Check that columns are numbers without gaps. Clocks and codes of events must be `named`."""
    codes = [] if named else [name for name in names if _is_codes(recording.table[name])]
    if len(codes) < len(names):
        job.note(*(f"Left out {name!r}: it holds codes of events." for name in codes))
        names = [name for name in names if name not in codes]
    remedy = None if job.args.drop_missing else "Pass --drop-missing to pass over such rows."
    if len(bad := _raw.annotated_bad(recording._mne)):
        gaps = np.flatnonzero(subtable(recording, names).isna().any(axis=1))
        remedy = None if np.isin(gaps, bad).all() else remedy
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

"""Tell measurements from text, time and the names of rows."""

import re
import warnings
from itertools import filterfalse

import numpy as np
import pandas as pd

from estimators._core.data import encode

from ._recording import Recording

CLOCK = "a time or an index"

_HEAD = 2**16  # rows that are looked at
_COUNTER = re.compile(r"time|date|stamp|index|sample|frame|^t$|\b(id|no|nr|row|sec|ms)\b", re.I)
_NAMELESS = re.compile(r"column \d+|Unnamed: \d+")
_SOURCE = re.compile(r"source \d+(\.\d+)?")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d{4}-(?:0\d|1[012])|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d{{2,4}}|{_MONTH}[- ]\d{{4}}"
)
_TIME = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)? ?(?:[AaPp][Mm]|Z|UTC|[-+]\d\d:?\d\d)?"
_DATE_OR_TIME = rf"\[?(?:(?:{_DATE})(?:[T ]{_TIME})?|{_TIME}(?: (?:{_DATE}))?)\]?"


def kind(column: pd.Series) -> str:
    """Say what the library takes a column for: "number", "time", "duration" or "category"."""
    if pd.api.types.is_numeric_dtype(column):
        return "number"
    # The reader has parsed any numbers among text, and lists or records are only labels.
    if pd.api.types.infer_dtype(column) in ("string", "mixed", "categorical"):
        return "category"
    with warnings.catch_warnings(action="ignore"):  # The library warns again if it is used.
        return encode(column.dropna().iloc[:_HEAD], str(column.name)).kind


def doubt(column: pd.Series) -> str | None:
    """Say what a column seems to be, if not a measurement."""
    if column.iloc[:1].isna().all() and column.isna().all():
        return "empty"
    head = column.iloc[:_HEAD].dropna()
    if kind(column) in ("time", "category"):
        return CLOCK if kind(column) == "time" or _spells_times(head) else "text"
    name = str(column.name)
    return CLOCK if _is_clock(encode(head, name).values.astype(float), name) else None


def with_times(table: pd.DataFrame) -> pd.DataFrame:
    """Read text that spells dates, in any one way, or times of day."""
    return pd.DataFrame({name: _as_times(column) for name, column in table.items()})


def _as_times(column: pd.Series) -> pd.Series:
    if kind(column) != "category" or not _spells_times(column.dropna()):
        return column
    text = column.dropna().astype(str)
    if text.str.fullmatch(r"\d+:\d\d(?::\d\d(?:\.\d+)?)?").all():
        readings = [pd.to_timedelta(text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True))]
    elif text.str.match(r"\d{4}[-/]").all():
        readings = [pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")]
    else:
        with warnings.catch_warnings(action="ignore"):  # that the spelling has to be found
            readings = [pd.to_datetime(text, "coerce", first, utc=True) for first in (False, True)]
    # Where both the day and the month could come first, the dates that lie closer together win.
    whole = [times for times in readings if times.notna().all()]
    return min(whole, key=pd.Series.std).reindex(column.index) if whole else column


def labels_rows(recording: Recording, name: str) -> bool:
    """Whether a column says when a row was taken or which one it is."""
    if name in recording._original.index or name not in recording.table:
        return True
    column = recording.table[name]
    if (seems := doubt(column)) == CLOCK:
        return True
    is_first = name == next(filterfalse(_SOURCE.fullmatch, recording.table), None)
    is_whole = kind(column) == "number" and not (column.iloc[:_HEAD].astype(float) % 1).any()
    may_name = seems == "text" or (is_whole and (is_first or _is_counter_name(name)))
    return may_name and name not in recording._faults and column.map(str).is_unique


def labels_of_sources(recording: Recording) -> dict[str, str]:
    """In one of our own files of sources, set aside the time and row names that follow them."""
    if not _SOURCE.fullmatch(recording.table.columns[0]):
        return {}
    others = filterfalse(_SOURCE.fullmatch, recording.table)
    return {name: "it labels the rows" for name in others if labels_rows(recording, name)}


def _spells_times(text: pd.Series) -> bool:
    cells = text.tolist()
    return bool(cells) and all(isinstance(c, str) and re.fullmatch(_DATE_OR_TIME, c) for c in cells)


def _is_counter_name(name: str) -> bool:
    return bool(_COUNTER.search(name.replace("_", " ")))


def _is_clock(values: np.ndarray, name: str) -> bool:
    if len(values) < 5 or not np.isfinite(values).all() or not (steps := np.diff(values)).any():
        return False
    if np.median(steps) < 0:  # The newest row comes first.
        values, steps = values[::-1], -steps[::-1]
    # Rounding, gaps and restarts disturb some of a clock's steps, but sorting gives no steady ones.
    step = np.median(steps)
    steady = np.mean(np.abs(steps - step) < step / 2) > 0.9
    if (steps < 0).any():
        return bool(steady and (step == 1 or _is_counter_name(name)))
    if steady or _is_counter_name(name):
        return True
    # Uneven times still pass at an even pace on the whole, where sorted values thin out at the
    # ends: the outer tenth of a normal sample spans four or five times a middle one.
    tenths = np.diff(np.quantile(values, np.linspace(0, 1, 11)))
    even = tenths.max() < 2.5 * np.median(tenths)
    return bool(step > 0 and len(values) >= 20 and (even or _NAMELESS.fullmatch(name)))

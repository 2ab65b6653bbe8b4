"""Choose columns by name or number, and keep text, time and gaps from passing unnoticed."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ._cells import short, tidy
from ._recording import Recording, check_shape

_COUNTER = re.compile(r"time|date|stamp|index|sample|frame|^t$|\b(id|no|nr|row|sec|ms)\b", re.I)
CLOCK = "a time or an index"
_CHUNK = 2**16


def choose(
    recording: Recording, wanted: Sequence[str] | None, drop: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """List the `wanted` columns, or else all that are not set aside, with notes on the latter."""
    dropped = set(_find(recording, drop or []))
    pool = _find(recording, wanted) if wanted else list(recording.table)
    kept = [name for name in pool if name not in dropped]
    aside = {} if wanted else recording._aside
    notes = [f"Left out {name!r}: {aside[name]}." for name in kept if name in aside]
    names = [name for name in kept if name not in aside]
    if not names:
        raise ValueError(f"{recording._origin}: no columns are left to use.")
    try:
        check_shape(len(recording.table), len(names), harmless=0)
    except ValueError as error:
        raise ValueError(f"{recording._origin}: {error}") from None
    return names, notes


def named_column(recording: Recording, text: str) -> str | None:
    """Find the column of this name, overlooking case and spacing if need be."""
    if text in recording.table:
        return text
    alike = [name for name in recording.table if _plain(name) == _plain(text)]
    return alike[0] if len(alike) == 1 else None


def refuse_doubtful(recording: Recording, names: list[str], flag: str) -> None:
    """Raise if a column that the user did not name is text, time or an index."""
    check_cells(recording, names)
    doubts = {name: kind for name in names if (kind := doubt(recording.table[name]))}
    if doubts:
        kinds = listed(f"{name!r} is {kind}" for name, kind in doubts.items())
        numbers = ",".join(_spelling(recording, name) for name in doubts)
        raise ValueError(
            f"{recording._origin}: {kinds}. Pass --drop {numbers} to leave "
            f"{'it' if len(doubts) == 1 else 'them'} out, or name the columns to use with {flag}."
        )


def doubt(column: pd.Series) -> str | None:
    """Say what a column seems to be, if not a measurement."""
    if not pd.api.types.is_numeric_dtype(column):
        return "text"
    if pd.isna(column.iloc[0]) and column.isna().all():
        return "empty"
    steps = np.diff(column.iloc[:_CHUNK].dropna().to_numpy(float))
    if len(steps) < 4 or not steps.any():
        return None
    # Rounding, gaps and restarts disturb some of a clock's steps, but sorting gives no steady ones.
    step = np.median(steps)
    steady = np.mean(np.abs(steps - step) < step / 2) > 0.9
    rising = (steps >= 0).all()
    if _COUNTER.search(str(column.name).replace("_", " ")):
        return CLOCK if steady or rising else None
    return CLOCK if steady and (rising or step == 1) else None


def check_cells(recording: Recording, names: Iterable[str]) -> None:
    """Raise at the first cell of these columns that should be a number and is not."""
    for name in names:
        if name in recording._faults:
            raise ValueError(recording._faults[name])


def complete_rows(recording: Recording, names: list[str], remedy: str | None) -> np.ndarray:
    """Mark the rows with no gap. If there is a `remedy`, a gap is an error that offers it."""
    check_cells(recording, names)
    complete = []
    for start in range(0, len(recording.table), _CHUNK):
        chunk = recording.table.iloc[start : start + _CHUNK][names]
        _refuse(recording, np.isinf(chunk.select_dtypes("floating")), "is infinite. Correct it.")
        if remedy is not None:
            _refuse(recording, chunk.isna(), f"is missing. {remedy}")
        complete.append(chunk.notna().all(axis=1).to_numpy())
    return np.concatenate(complete)


def subtable(recording: Recording, names: list[str]) -> pd.DataFrame:
    """Take columns, without a copy if they are neighbours: the table may be mapped from disk."""
    start = recording.table.columns.get_loc(names[0])
    run = recording.table.iloc[:, start : start + len(names)]
    return run if list(run) == names else recording.table[names]


def quoted(names: Iterable[object], limit: int = 6) -> str:
    """List a few names in quotes, shortening the long ones."""
    return listed((repr(short(str(name))) for name in names), limit)


def listed(items: Iterable[str], limit: int = 6) -> str:
    """Join a few items, and count the rest."""
    every = list(items)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more


def _refuse(recording: Recording, bad: pd.DataFrame, problem: str) -> None:
    for row, column in np.argwhere(bad.to_numpy(bool))[:1]:
        where = f"row {bad.index[row]}, column {bad.columns[column]!r}"
        raise ValueError(f"{recording._origin}, {where}: the value {problem}")


def _spelling(recording: Recording, name: str) -> str:
    """Write a column as its number, unless that is another column's name."""
    number = str(recording.table.columns.get_loc(name) + 1)
    return repr(name) if number in recording.table else number


def _find(recording: Recording, specs: Iterable[str]) -> list[str]:
    """Resolve lists such as ``age,3,5-8,A1:A5``. Numbers count from 1, and a name beats them."""
    found: list[str] = []
    for spec in specs:
        for item in [spec] if named_column(recording, spec) else spec.split(","):
            found += _span(recording, item)
    return list(dict.fromkeys(found))


def _plain(name: str) -> str:
    return re.sub("[ _]", "", tidy(name).casefold())


def _span(recording: Recording, item: str) -> list[str]:
    names = list(recording.table)
    if name := named_column(recording, item):
        return [name]
    ends = re.fullmatch(r"\s*(\d+)-(\d+)\s*", item) or re.fullmatch(r"(.+):(.+)", item)
    first, last = (_position(recording, end) for end in (ends.groups() if ends else (item, item)))
    if first > last:
        raise ValueError(f"{recording._origin}: the range {item!r} runs backwards.")
    return names[first : last + 1]


def _position(recording: Recording, text: str) -> int:
    names = list(recording.table)
    if name := named_column(recording, text):
        return names.index(name)
    if text.strip().isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    close = get_close_matches(text, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {quoted(names, 12)}."
    raise ValueError(
        f"{recording._origin}: there is no column {text!r}. {hint} "
        f"Numbers run from 1 to {len(names)}."
    )

"""Choose columns by name or number, and keep text, time and gaps from passing unnoticed."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ._cells import MARKS, short, tidy
from ._kinds import doubt
from ._recording import Recording

_CHUNK = 2**16
_CODES_SHOWN = 6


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
    return names, notes


def named_column(recording: Recording, text: str) -> str | None:
    """Find the column of this name, overlooking case and spacing if need be."""
    if text in recording.table:
        return text
    alike = [name for name in recording.table if _plain(name) == _plain(text)]
    return alike[0] if len(alike) == 1 else None


def complete_rows(
    recording: Recording, names: list[str], gaps: str | None, naming_flag: str | None = None
) -> np.ndarray:
    """Mark the rows with no gap, or raise one error for all that is wrong with these columns.

    `gaps` is the remedy to offer for a gap, or None if gaps are allowed. `naming_flag` is the flag
    that names columns, if the user did not. Text and time are then not allowed.
    """
    problems = []
    if faulty := [name for name in names if name in recording._faults]:
        problems.append(describe_faults(recording, faulty))
    names = [name for name in names if name not in faulty]
    if naming_flag and (doubts := {n: d for n in names if (d := doubt(recording.table[n]))}):
        kinds = listed(f"{name!r} is {kind}" for name, kind in doubts.items())
        numbers = ",".join(_spelling(recording, name) for name in doubts)
        them = "it" if len(doubts) == 1 else "them"
        problems.append(
            f"{recording._origin}: {kinds}. Pass --drop {numbers} to leave {them} out, "
            f"or name the columns to use with {naming_flag}."
        )
        names = [name for name in names if name not in doubts]
    complete = []
    first: dict[str, str] = {}  # a flaw -> where it first occurs
    for start in range(0, len(recording.table), _CHUNK):
        chunk = recording.table.iloc[start : start + _CHUNK][names]
        absent = chunk.isna()
        flaws = {"is infinite. Correct it.": np.isinf(chunk.select_dtypes("floating"))}
        for flaw, bad in (flaws | ({f"is missing. {gaps}": absent} if gaps else {})).items():
            for row, column in np.argwhere(bad.to_numpy(bool))[:1]:
                first.setdefault(flaw, f"row {bad.index[row]}, column {bad.columns[column]!r}")
        complete.append(~absent.to_numpy(bool).any(axis=1))
    problems += [f"{recording._origin}, {place}: the value {flaw}" for flaw, place in first.items()]
    if gaps and not first and any("--missing" in problem for problem in problems):
        problems.insert(1, f"There will then be gaps. {gaps}")
    if problems:
        raise ValueError(" ".join(problems))
    return np.concatenate(complete)


def describe_faults(recording: Recording, names: list[str]) -> str:
    """Point at the first bad cell, and give the flags that would have all of them read."""
    faults = [recording._faults[name] for name in names]
    flags = dict.fromkeys(flag for fault in faults for flag in fault.flags)
    text = faults[0].first
    if codes := [flag for flag in flags if flag.startswith("--missing")][:_CODES_SHOWN]:
        meaning = "it marks a gap" if len(codes) == 1 else "these mark gaps"
        text += f" Correct it, or pass {' '.join(codes)} if {meaning}."
    if "--header" in flags:
        text += " If the first row holds names, pass --header."
    if MARKS in flags:
        text += f" Pass {MARKS} to say which is the decimal mark."
    return text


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
    numbers = f"Numbers run from 1 to {len(names)}."
    raise ValueError(f"{recording._origin}: there is no column {text!r}. {hint} {numbers}")

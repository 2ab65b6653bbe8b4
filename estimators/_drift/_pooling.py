"""Stack the columns that two tables share, and say why the others are left out."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from .._core.data import (
    MOST_CODES,
    Variable,
    align,
    columns_of,
    encode,
    identifier_reason,
    read,
    read_groups,
)
from .._core.warnings import EstimationWarning, held_warnings, warn

FEWEST_ROWS = 8
_TRUTH_VALUES = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Pooled:
    """One column of both tables, the old rows first. Categories are coded, and gaps are NaN."""

    name: Any
    values: np.ndarray
    levels: np.ndarray | None
    n_old: int
    in_units: bool  # False for dates and long integers, which count from an origin of their own

    @property
    def old(self) -> np.ndarray:
        return self.values[: self.n_old]

    @property
    def new(self) -> np.ndarray:
        return self.values[self.n_old :]


def pool_tables(
    old: Any, new: Any, target: Any, groups: Any
) -> tuple[list[Pooled], Pooled | None, Pooled | None, dict[Any, str]]:
    """Return the inputs, the target, the groups, and a note on each column that is left out."""
    ours, theirs = _columns(old, "old"), _columns(new, "new")
    if not ours.keys() & theirs.keys():
        raise ValueError(
            f"The tables have no column in common: old has {_some(ours)}, and new has "
            f"{_some(theirs)}. Give them the same names."
        )
    if len(ours) != len(theirs) and all(list(t) == list(range(len(t))) for t in (ours, theirs)):
        raise ValueError(
            f"Columns with no names are paired by position, but old has {len(ours)} and new has "
            f"{len(theirs)}. Name them."
        )
    for name, table in {"old": ours, "new": theirs}.items():
        for role, label in {"target": target, "groups' column": groups}.items():
            if label is not None and not (np.isscalar(label) and label in table):
                shown = repr(label) if np.isscalar(label) else "must be a column's label. It"
                raise ValueError(
                    f"The {role} {shown} is no column of {name}, which has {_some(table)}."
                )
    labels = None
    if groups is not None:
        if groups == target:
            raise ValueError(f"{target!r} cannot be both the target and the groups.")
        ours, theirs = _labelled_rows(ours, groups, "old"), _labelled_rows(theirs, groups, "new")
        labels = _pool(groups, ours.pop(groups), theirs.pop(groups))

    notes = {name: "left out: only old has it" for name in ours if name not in theirs}
    notes |= {name: "left out: only new has it" for name in theirs if name not in ours}
    columns = {}
    for name in (name for name in ours if name in theirs):
        column = _pool(name, ours[name], theirs[name])
        if name != target and (reason := _reason_to_leave_out(column, ours[name])):
            notes[name] = f"left out: {reason}"
        else:
            columns[name] = column
    if not (inputs := [column for name, column in columns.items() if name != target]):
        reasons = "".join(f"; {name!r} was {note}" for name, note in list(notes.items())[:5])
        beside = "" if target is None else " beside the target"
        raise ValueError(f"The tables share no column to compare{beside}{reasons}.")
    return inputs, columns.get(target), labels, notes


def as_variable(name: str, columns: list[Pooled], rows: np.ndarray) -> Variable:
    values = np.column_stack([column.values[rows] for column in columns])
    labels, levels = zip(*((column.name, column.levels) for column in columns), strict=True)
    return Variable(name, values, labels, levels)


def _columns(table: Any, name: str) -> dict[Any, Any]:
    if isinstance(table, str | PathLike):
        raise TypeError(
            f"{name} must be a table. Read the file first, as with isa.read(path).table."
        )
    columns = columns_of(table, name)
    if len(named := dict(columns)) < len(columns):
        labels = [label for label, _ in columns]
        twice = next(label for label in labels if labels.count(label) > 1)
        raise ValueError(f"{name} has several columns named {twice!r}. Rename them.")
    if columns and (n := len(columns[0][1])) < FEWEST_ROWS:
        raise ValueError(f"{name} needs at least {FEWEST_ROWS} rows, got n_samples={n}.")
    return named


def _labelled_rows(table: dict[Any, Any], groups: Any, name: str) -> dict[Any, Any]:
    labels = read_groups(table[groups], "groups").values[:, 0]
    known = np.flatnonzero(~np.isnan(labels))
    if (count := len(np.unique(labels[known]))) < FEWEST_ROWS:
        found = "a single group" if count == 1 else count
        raise ValueError(f"{name} needs at least {FEWEST_ROWS} groups, but {groups!r} has {found}.")
    return {label: column.take(known) for label, column in table.items()}


def _pool(name: Any, old: Any, new: Any) -> Pooled:
    with held_warnings() as held:  # They would be untrue of columns that differ in kind.
        sides = [_read(old, f"column {name!r} of old"), _read(new, f"column {name!r} of new")]
    known = [np.isfinite(side.values[:, 0]) for side in sides]
    parts = [
        replace(side, values=side.values[rows]) for side, rows in zip(sides, known, strict=True)
    ]
    if all(rows.any() for rows in known):
        try:
            parts = list(align(*parts))
        except ValueError:
            return _pool(name, *_of_one_kind(name, old, new))
    for category, message in held.items():
        warn(message, category)
    filled = max(parts, key=lambda part: len(part.values))
    values = np.full(sum(map(len, known)), np.nan)
    values[np.concatenate(known)] = np.concatenate([part.values[:, 0] for part in parts])
    in_units = all(side.originals.get(0) is None for side in sides)
    return Pooled(name, values, filled.levels[0], len(known[0]), in_units)


def _read(column: Any, name: str) -> Variable:
    return replace(read(column, name), columns=(0,))


def _of_one_kind(name: Any, *samples: Any) -> list[Any]:
    """A column of numbers that turns to text has changed, which must not end the comparison."""
    import pandas as pd

    cells = [pd.Series(np.asarray(sample, object)) for sample in samples]
    text = [column.astype(str).where(column.notna()) for column in cells]
    numbers = [pd.to_numeric(t.str.lower().replace(_TRUTH_VALUES), errors="coerce") for t in text]
    if all(n.count() == t.count() for n, t in zip(numbers, text, strict=True)):
        return numbers
    if pd.concat(numbers).nunique() <= MOST_CODES:
        spelt = [n.map("{:.15g}".format, na_action="ignore").astype(object) for n in numbers]
        return [pd.Categorical(s.where(s.notna(), t)) for s, t in zip(spelt, text, strict=True)]
    warn(
        f"Column {name!r} has numbers in one table and text in the other. The text counts as gaps.",
        EstimationWarning,
    )
    return numbers


def _reason_to_leave_out(column: Pooled, raw: Any) -> str | None:
    """Identifiers and clocks always differ, and would leave the tables no common ground."""
    old, new = (side[~np.isnan(side)] for side in (column.old, column.new))
    if not (len(old) or len(new)):
        return "it is empty"
    if len(old) < FEWEST_ROWS or not len(new):
        return None
    if not column.in_units and encode(raw, "").kind == "time":
        apart = np.quantile(new, 0.05) >= np.quantile(old, 0.95)
        return "it is a clock, as the new rows come later" if apart else None
    levels = None if column.levels is None else column.levels[np.unique(old).astype(int)]
    return identifier_reason(str(column.name), old, levels)


def _some(names: Any) -> str:
    return ", ".join(map(repr, list(names)[:8])) + ", ..." * (len(names) > 8) or "none"

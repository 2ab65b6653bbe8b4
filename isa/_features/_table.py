"""Decide what each column of a table is, and say so in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from estimators._core.data import (
    Groups,
    Repeats,
    Variable,
    as_numpy_or_pandas,
    identifier_reason,
    read_groups,
    read_rows,
)

FEWEST_ROWS = 8
# With more rows than this, a random sample of them stands for the table.
MOST_ROWS = 20_000
CONSTANT = "it is constant, so independent of everything"


@dataclass(frozen=True)
class Table:
    """The columns that can be used. Categories are coded, and gaps are NaN."""

    values: np.ndarray  # (n_rows, n_used)
    categorical: np.ndarray  # (n_used,)
    used: np.ndarray  # (n_columns,) mask
    names: list[Any]  # of all columns
    notes: dict[Any, str]
    rows: np.ndarray  # (n_rows,) their positions in the input
    groups: Groups | None  # of those rows

    @property
    def columns(self) -> list[Any]:
        """The names of the columns in `values`."""
        return [name for name, used in zip(self.names, self.used, strict=True) if used]


def checked(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Return `X` as an array or a pandas frame, once its columns are recorded or compared."""
    X = as_numpy_or_pandas(X)
    if not hasattr(X, "columns"):
        array = check_array(X, dtype=None, ensure_all_finite=False)
        X = X if isinstance(X, np.ndarray | list) else array  # Masks and lists keep their types.
    validate_data(estimator, X, skip_check_array=True, reset=reset)
    if reset and (n := len(X)) < FEWEST_ROWS:
        raise ValueError(
            f"{type(estimator).__name__} needs at least {FEWEST_ROWS} rows, got n_samples={n}."
        )
    return X


def read_table(
    table: Variable,
    repeats: Repeats,
    rng: np.random.Generator,
    groups: Any,
    target: np.ndarray | None = None,
) -> Table:
    """Leave out identifiers, free text, constants and empty columns, and note what is not plain.

    Given a `target`, rows are left out where it has a gap, and repeat only if it repeats too.
    """
    values = np.where(np.isfinite(table.values), table.values, np.nan)
    rows = np.arange(len(values)) if target is None else np.flatnonzero(np.isfinite(target))
    values = values[rows]
    used, notes = np.ones(len(table.columns), bool), {}
    for j, (name, levels) in enumerate(zip(table.columns, table.levels, strict=True)):
        known = values[~np.isnan(values[:, j]), j]
        if reason := _reason_to_leave_out(str(name), known, levels):
            used[j], notes[name] = False, f"left out: {reason}"
        elif known.min() == known.max():
            used[j], notes[name] = False, CONSTANT
        elif remarks := _remarks(known, levels, len(values)):
            notes[name] = "; ".join(remarks)
    if not used.any():
        reasons = "; ".join(f"{name!r} was {note}" for name, note in list(notes.items())[:5])
        raise ValueError(f"No column is left to use: {reasons}.")
    values = values[:, used]
    whole = values if target is None else np.column_stack([values, target[rows]])
    if groups is not None:
        labels = _read_groups(groups, len(table.values))[rows]
        whole, repeats = np.c_[whole, labels], "keep" if repeats == "warn" else repeats
    kept = np.flatnonzero(_kept_rows(whole, repeats))
    if len(kept) > MOST_ROWS:
        kept = kept[np.sort(rng.choice(len(kept), MOST_ROWS, replace=False))]
    categorical = np.array([levels is not None for levels in table.levels])[used]
    partition = None if groups is None else Groups(labels[kept])
    partition = partition if partition and len(partition) < len(kept) else None
    return Table(values[kept], categorical, used, list(table.columns), notes, rows[kept], partition)


def _read_groups(groups: Any, n_rows: int) -> np.ndarray:
    labels = read_groups(groups, "groups")
    if len(labels.values) != n_rows:
        raise ValueError(f"groups must label the {n_rows} rows of X, got {len(labels.values)}.")
    if len(gaps := np.flatnonzero(np.isnan(labels.values))):
        raise ValueError(f"groups has no label in row {gaps[0]}. Leave out the rows that lack one.")
    return read_rows({"groups": labels})[0]["groups"].values[:, 0]


def _kept_rows(values: np.ndarray, repeats: Repeats) -> np.ndarray:
    """Treat repeats among the complete rows as the estimators do."""
    kept = np.isnan(values).any(axis=1)
    kept[~kept] = read_rows({"X": values[~kept]}, repeats=repeats)[1]
    return kept


def _reason_to_leave_out(name: str, known: np.ndarray, levels: np.ndarray | None) -> str | None:
    if len(known) < FEWEST_ROWS:
        return f"it has only {len(known)} values" if len(known) else "it is empty"
    return identifier_reason(name, known, levels)


def _remarks(known: np.ndarray, levels: np.ndarray | None, n_rows: int) -> list[str]:
    remarks = [] if levels is None else [f"read as {len(np.unique(known))} categories"]
    if len(known) < n_rows:
        remarks.append(f"{n_rows - len(known)} of {n_rows} values are missing")
    return remarks

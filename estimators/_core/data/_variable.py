"""Read an array, list, Series or data frame as named columns of floats."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Variable:
    """One argument of an estimate. Categories are coded 0, 1, ..., and missing values are NaN."""

    name: str
    values: np.ndarray  # (n_rows, n_columns)
    columns: tuple[Any, ...]  # the labels of a frame, otherwise positions
    levels: tuple[np.ndarray | None, ...]  # the categories of each column, or None for numbers

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        if self.columns == (0,):
            return self.name
        return f"column {self.columns[column]!r} of {self.name}"

    def split(self) -> list["Variable"]:
        """Return each column as a variable of its own."""
        return [
            Variable(self.describe(j), self.values[:, [j]], (0,), (levels,))
            for j, levels in enumerate(self.levels)
        ]


def read(value: Any, name: str, data: Any = None) -> Variable:
    """Read `value`, which may name one column of the table `data`, or list several."""
    if isinstance(value, Variable):
        return value
    labelled = _named(value, name, data) if _is_selection(value, data) else _columns(value, name)
    if not labelled:
        raise ValueError(f"{name} has no columns.")
    labels, columns = zip(*labelled, strict=True)
    values, levels = zip(*(_encode(column, name) for column in columns), strict=True)
    return Variable(name, np.column_stack(values), labels, levels)


def align(p: Variable, q: Variable) -> tuple[Variable, Variable]:
    """Give two samples of one variable the same column order and the same category codes."""
    if len(p.columns) != len(q.columns):
        raise ValueError(
            f"{p.name} and {q.name} must have the same number of columns, "
            f"got {len(p.columns)} and {len(q.columns)}."
        )
    by_name = set(p.columns) == set(q.columns) and len(set(p.columns)) == len(p.columns)
    order = [q.columns.index(c) for c in p.columns] if by_name else list(range(len(q.columns)))
    values = q.values[:, order]
    for j, (ours, theirs) in enumerate(zip(p.levels, (q.levels[i] for i in order), strict=True)):
        if ours is None and theirs is None:
            continue
        if ours is None or theirs is None:
            raise ValueError(
                f"{p.describe(j)} and {q.describe(order[j])} must both hold numbers "
                "or both hold categories."
            )
        codes = {level: code for code, level in enumerate(ours)}
        recoded = np.array([codes.setdefault(level, len(codes)) for level in theirs])
        values[:, j] = recoded[values[:, j].astype(int)]
    return p, replace(q, values=values)


def _is_selection(value: Any, data: Any) -> bool:
    if isinstance(value, str) and data is None:
        raise ValueError(f"{value!r} names a column, so pass its table as data=.")
    if data is None:
        return False
    return np.isscalar(value) or (
        isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    )


def _named(selection: Any, name: str, data: Any) -> list[tuple[Any, Any]]:
    labels = [selection] if np.isscalar(selection) else selection
    known = list(getattr(data, "columns", data))
    for label in labels:
        if label not in known:
            raise ValueError(f"{name} names {label!r}, but the columns of data are {known}.")
    return [(label, data[label]) for label in labels]


def _columns(value: Any, name: str) -> list[tuple[Any, Any]]:
    if hasattr(value, "columns"):
        if hasattr(value, "items"):
            return list(value.items())
        return [(label, value[label]) for label in value.columns]
    if hasattr(value, "isna"):
        label = getattr(value, "name", None)
        return [(0 if label is None else label, value)]
    try:
        array = np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    if array.dtype.kind in "US" and not isinstance(value, np.ndarray):
        array = np.asarray(value, dtype=object)  # or numbers beside text would become text
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be dense, of shape (n_samples,) or (n_samples, n_columns), "
            f"got a {type(value).__name__} of shape {array.shape}."
        )
    return list(enumerate(array.T if array.ndim == 2 else [array]))


def _encode(column: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a column as floats, with its categories unless it holds numbers."""
    array = np.asarray(column)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} is complex. Pass its real and imaginary parts as columns.")
    present = ~_absent(column, array)
    known, levels = array[present], None
    if array.dtype.kind in "mM":
        known = known.astype("int64") / 1
    elif array.dtype.kind not in "biuf" and not all(isinstance(v, Real | np.bool_) for v in known):
        levels, known = np.unique(known.astype(str), return_inverse=True)
        if getattr(getattr(column, "dtype", None), "ordered", False):
            codes = np.asarray(getattr(column, "cat", column).codes)[present]
            used, known = np.unique(codes, return_inverse=True)
            levels = np.asarray(column.dtype.categories)[used].astype(str)
    values = np.full(len(array), np.nan)
    values[present] = known
    return values, levels


def _absent(column: Any, array: np.ndarray) -> np.ndarray:
    if hasattr(column, "isna"):
        return np.asarray(column.isna())
    if array.dtype == object:  # pandas.NA is not even unequal to itself
        return np.array([v is None or str(v) == "<NA>" or v != v for v in array], dtype=bool)
    return np.ma.getmaskarray(column) | (array != array)

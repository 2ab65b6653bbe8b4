"""Take the labelled columns out of an array, list, Series, data frame or Arrow table."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from ..warnings import EstimationWarning, warn
from ._column import LARGE


def as_numpy_or_pandas(value: Any) -> Any:
    """Turn Polars, and whatever speaks Arrow, into pandas, and a matrix into an array."""
    if np.ma.isMaskedArray(value):
        data = np.asarray(value)
        return np.ma.masked_array(data, value.mask) if np.ma.is_masked(value) else data
    if isinstance(value, np.matrix):
        return np.asarray(value)
    if hasattr(value, "levels") and hasattr(value, "to_frame"):  # a MultiIndex
        return value.to_frame(index=False, allow_duplicates=True)
    if type(value).__module__.startswith("polars."):
        return _from_polars(value)
    speaks_arrow = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return _from_arrow(value) if speaks_arrow and not hasattr(value, "isna") else value


def columns_of(value: Any, name: str, data: Any = None) -> list[tuple[Any, Any]]:
    """List the labels and columns of `value`, which may name one or several of the table `data`."""
    if _is_selection(value, data):
        return _select([value] if np.isscalar(value) else value, name, data)
    value = as_numpy_or_pandas(value)
    if hasattr(value, "columns"):
        return [*value.items()] if hasattr(value, "items") else _select(value.columns, name, value)
    if hasattr(value, "isna"):
        label = getattr(value, "name", None)
        return [(0 if label is None else label, value)]
    array = _as_array(value, name)
    if array.ndim == 1 and array.dtype.names:
        return [(label, array[label]) for label in array.dtype.names]
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be dense, of shape (n_samples,) or (n_samples, n_columns), "
            f"got a {type(value).__name__} of shape {array.shape}."
        )
    return list(enumerate(array.T if array.ndim == 2 else [array]))


def warn_if_reordered(arguments: Mapping[str, Any], data: Any = None) -> None:
    """Warn if two pandas arguments hold the row labels that they share in different orders."""
    tables = {
        name: data if _is_selection(value, data) else value for name, value in arguments.items()
    }
    indexes = {name: table.index for name, table in tables.items() if hasattr(table, "iloc")}
    for (first, ours), (second, theirs) in combinations(indexes.items(), 2):
        if not ours.equals(theirs) and _shared(ours, theirs) != _shared(theirs, ours):
            warn(
                f"The indexes of {first} and {second} hold the same labels in different orders, "
                "but rows are paired by position. Reindex one to pair them by label, or reset "
                "the indexes if the order is meant.",
                EstimationWarning,
            )
            return


def _shared(index: Any, other: Any) -> list[Any]:
    """List, in their order, the labels that `other` has too. A lag leaves that order alone."""
    known = set(other)
    return [label for label in index if label in known]


def _from_arrow(value: Any) -> Any:
    import pyarrow as pa

    arrow = pa.table(value) if hasattr(value, "columns") else pa.chunked_array(value)
    # Whole numbers beside a gap would otherwise pass through floats.
    return arrow.to_pandas(integer_object_nulls=True, date_as_object=False)


def _from_polars(value: Any) -> Any:
    import pandas as pd

    if hasattr(value, "collect"):
        raise ValueError("A LazyFrame holds no values yet. Pass the result of its collect().")
    if hasattr(value, "get_columns"):
        return pd.DataFrame({column.name: _from_polars(column) for column in value.get_columns()})
    if str(value.dtype) in ("Object", "Int128", "UInt128"):  # Arrow has no such types
        return pd.Series(value.to_list(), dtype=object, name=value.name or None)
    return _from_arrow(value).rename(value.name or None)


def _is_selection(value: Any, data: Any) -> bool:
    if isinstance(value, str) and data is None:
        raise ValueError(f"{value!r} names a column, so pass its table as data=.")
    if data is None:
        return False
    return np.isscalar(value) or (
        isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    )


def _select(labels: Any, name: str, data: Any) -> list[tuple[Any, Any]]:
    known = _labels(data)
    for label in labels:
        if label not in known:
            raise ValueError(f"{name} names {label!r}, but the columns of data are {known}.")
        if (count := known.count(label)) > 1:
            raise ValueError(
                f"{name} names {label!r}, but data has {count} columns of that name. Rename them."
            )
    selected = [(label, column) for label in labels for _, column in columns_of(data[label], name)]
    if len({len(column) for _, column in selected}) > 1:
        raise ValueError(f"The columns {list(labels)} of data must have the same number of rows.")
    return selected


def _labels(table: Any) -> list[Any]:
    if hasattr(table, "column_names"):  # in Arrow, `columns` holds the values
        return list(table.column_names)
    if isinstance(table, np.ndarray):
        if not table.dtype.names:
            raise ValueError("data must have named columns, got a plain array. Pass its slices.")
        return list(table.dtype.names)
    return list(getattr(table, "columns", table))


def _as_array(value: Any, name: str) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    # NumPy gives a list one type, making numbers beside text into text, and rounding long integers.
    if array.dtype.kind in "US" or (array.dtype.kind == "f" and (np.abs(array) > LARGE).any()):
        return np.asarray(value, dtype=object)
    return array

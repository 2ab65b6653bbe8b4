"""Take in the user's samples as an array of numbers, with NaN for gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from estimators._core.data import as_numpy_or_pandas, columns_of, decode, encode

from ._rows import chunks

_LARGEST_EXACT = 2**53  # a float holds every whole number up to here


def is_list_of_runs(X: Any) -> bool:
    """Whether `X` lists tables, and not the rows of one."""
    return isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2


def check_finite(
    X: np.ndarray, name: str, columns: Sequence[Any], gaps_allowed: bool | None
) -> None:
    """Name the first bad value. `gaps_allowed` is None for a model that has no such setting."""
    for part in chunks(*X.shape):
        if (bad := np.isinf(X[part]) if gaps_allowed else ~np.isfinite(X[part])).any():
            row, column = np.argwhere(bad)[0]
            kind, remedy = "infinity", "Replace it, or mark it as a gap with NaN."
            if np.isnan(X[part][row, column]):
                kind, remedy = "NaN", "Fill the gaps, or pass missing='drop' to fit around them."
            if gaps_allowed is None:
                remedy = "Replace it."
            raise ValueError(
                f"{name} contains {kind} in column {columns[column]!r}, "
                f"first at row {part.start + row}. {remedy}"
            )


def read_samples(model: BaseEstimator, X: Any, *, reset: bool) -> np.ndarray:
    """Return `X` as (n_samples, n_features), and record or check its columns on `model`.

    An array of numbers comes back uncopied and in its own type, so it may be memory-mapped.
    Gaps and infinite values are left for the caller to refuse or skip.
    """
    return validate_data(model, as_numbers(X), reset=reset, ensure_all_finite=False)


def as_numbers(X: Any) -> Any:
    """Return `X` as an array or pandas frame of plain numbers, or name the column that is not."""
    X = as_numpy_or_pandas(X)
    if isinstance(X, np.ndarray) and X.dtype.names:
        import pandas as pd

        X = pd.DataFrame(X)
    if not _needs_encoding(X):
        return X
    labelled = columns_of(X, "X")
    columns = [_measurements(raw, f"column {label!r} of X") for label, raw in labelled]
    values = np.column_stack(columns)
    if not hasattr(X, "columns"):
        return values
    import pandas as pd

    return pd.DataFrame(values, columns=X.columns, copy=False)


def _needs_encoding(X: Any) -> bool:
    """Whether `X` is a table of anything but plain numbers. scikit-learn refuses other shapes."""
    if hasattr(X, "columns"):
        return not all(_is_plain(column) for _, column in columns_of(X, "X"))
    if isinstance(X, list | tuple):
        X = np.asarray(X)
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.size > 0 and not _is_plain(X)


def _is_plain(values: Any) -> bool:
    if np.ma.isMaskedArray(values) or not isinstance(values.dtype, np.dtype):
        return False
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        whole = np.asarray(values)
        return max(-int(whole.min(initial=0)), int(whole.max(initial=0))) <= _LARGEST_EXACT
    return values.dtype.kind in "biufc"


def _measurements(raw: Any, name: str) -> np.ndarray:
    """Read a column in its own units and from its own zero, which `transform` must share."""
    column = encode(raw, name)
    if column.kind == "time":
        raise ValueError(
            f"Found dates or times in {name}, which cannot be a mixture of sources. "
            "Leave the column out, or make it the index."
        )
    if column.kind != "category" and column.originals is None:
        return column.values
    values, present = column.values.copy(), ~np.isnan(column.values)
    if column.kind == "category":
        try:
            values[present] = np.asarray(raw, dtype=object)[present]
        except (TypeError, ValueError) as error:
            message = f"Found something other than numbers in {name} ({error}). Leave it out."
            raise type(error)(message) from None
        return values
    values[present] = decode(values[present], column.originals)
    if len(np.unique(values)) < len(np.unique(column.values)):
        raise ValueError(
            f"The whole numbers in {name} are too long for a float to keep apart. "
            "Subtract their offset, or leave the column out if it holds identifiers."
        )
    return values

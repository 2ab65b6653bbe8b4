"""Turn one column of any type into numbers or categories, with NaN for its gaps."""

import datetime
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from ..warnings import EstimationWarning, warn

# Neighbouring values must lie this many floats apart, or they could pass for rounding error.
_MARGIN = 2**10
LARGE = 2**53 // _MARGIN

_MOST_NUMBERED_LABELS = 50  # beside a word or two, more numbers than this are measurements
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
_ZERO_PADDED = re.compile(r"0\d+")

Kind = Literal["number", "time", "duration", "category"]


@dataclass(frozen=True)
class Column:
    """A column as floats. Times and durations are in nanoseconds, and categories are 0, 1, ...

    Whole numbers too large for a float to keep apart, as times are, count from the smallest of
    them, or become ranks where that is not enough.
    """

    values: np.ndarray
    kind: Kind = "number"
    levels: np.ndarray | None = None  # the categories
    originals: np.ndarray | None = None  # the distinct texts or large numbers behind the floats


def encode(column: Any, name: str) -> Column:
    """Read a NumPy or pandas column, which messages call `name`."""
    present, known = _known_values(column)
    if known.dtype.kind == "c":
        raise ValueError(f"{name} is complex. Pass its real and imaginary parts as columns.")
    dtype = getattr(column, "dtype", None)
    if known.dtype.kind in "iuf" and not getattr(dtype, "ordered", True):
        result = _from_labels(known, dtype, name)  # An unordered categorical holds no quantities.
    elif known.dtype.kind in "biuf":
        result = _from_numbers(known)
    elif known.dtype.kind in "mM":
        result = _from_times(known)
    else:
        result = _from_objects(known, dtype, name)
    if present.all():
        return result
    values = np.full(len(present), np.nan, result.values.dtype)
    values[present] = result.values
    return replace(result, values=values)


def decode(values: np.ndarray, originals: np.ndarray | None) -> np.ndarray:
    """Return what some of an encoded column's values stand for. They must not be gaps."""
    if originals is None:
        return values
    floats = encode(originals, "").values
    order = np.argsort(floats)
    return originals[order[np.searchsorted(floats, values, sorter=order)]]


def _known_values(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the rows that have a value, and those values in their own type."""
    if hasattr(column, "isna"):
        present = ~np.asarray(column.isna())
        # Gaps go first, because pandas would make room for them by turning integers into floats.
        known = column if present.all() else column[present]
        in_utc = known.dtype.base if getattr(known.dtype, "tz", None) else None
        return present, np.asarray(known, in_utc)
    array = np.asarray(column)
    if array.dtype.kind in "OT":  # pandas.NA is not even unequal to itself
        absent = np.array([v is None or str(v) == "<NA>" or v != v for v in array], dtype=bool)
    else:
        absent = array != array
    present = ~(absent | np.ma.getmask(column))
    return present, array if present.all() else array[present]


def _from_objects(known: np.ndarray, dtype: Any, name: str) -> Column:
    types = set(map(type, known))
    if all(issubclass(t, Real | Decimal | np.bool_) and t is not np.timedelta64 for t in types):
        return _from_numbers(known)
    if any(issubclass(t, complex) for t in types):
        return encode(known.astype(complex), name)
    if all(map(_is_time, types)):
        return _from_times(np.array([_as_numpy_time(value) for value in known]))
    if types & {list, np.ndarray}:
        warn(
            f"{name} holds a list in each row, which is read as one category. To read a vector, "
            "give each of its entries a column.",
            EstimationWarning,
        )
    return _from_labels(known, dtype, name)


def _from_labels(known: np.ndarray, dtype: Any, name: str) -> Column:
    labels, codes = np.unique([_as_text(value) for value in known], return_inverse=True)
    if getattr(dtype, "ordered", False):
        position = {_as_text(label): i for i, label in enumerate(dtype.categories)}
        order = np.argsort([position[label] for label in labels])
        labels, codes = labels[order], np.argsort(order)[codes]
    elif not hasattr(dtype, "categories") and _are_numbers(labels, name):
        numbers = np.array([Decimal(label.strip() or "nan") for label in labels], dtype=object)
        return Column(encode(numbers, name).values[codes], originals=labels.astype(object))
    return Column(codes.astype(float), "category", levels=labels)


def _from_numbers(known: np.ndarray) -> Column:
    if known.dtype.kind == "f":
        return Column(known)
    floats = known.astype(float)
    if not LARGE < np.abs(floats).max(initial=0) < np.inf:
        return Column(floats)
    if known.dtype == object:
        if all(isinstance(value, float | np.floating) for value in known) or (floats % 1).any():
            return Column(floats)
        known = np.array([int(value) for value in known], dtype=object)
    distinct, codes = np.unique(known, return_inverse=True)
    return _from_whole_numbers(distinct.astype(object), codes)


def _from_whole_numbers(distinct: np.ndarray, codes: np.ndarray) -> Column:
    """Read rows that are `codes` into increasing Python integers."""
    if not len(distinct) or max(-distinct[0], distinct[-1]) <= LARGE:
        return Column(distinct.astype(float)[codes])
    floats = (distinct - distinct[0]).astype(float)
    if (np.diff(floats) < _MARGIN * np.spacing(floats[1:])).any():
        floats = np.arange(len(distinct), dtype=float)
    return Column(floats[codes], originals=distinct)


def _from_times(known: np.ndarray) -> Column:
    if np.datetime_data(known.dtype)[0] in ("Y", "M", "generic"):  # these have no fixed length
        known = known.astype(f"{known.dtype.kind}8[s]")
    unit, count = np.datetime_data(known.dtype)
    tick = max(1, int(np.timedelta64(count, unit) // np.timedelta64(1, "ns")))  # type: ignore[call-overload]
    ticks, codes = np.unique(known.astype(np.int64), return_inverse=True)
    column = _from_whole_numbers(ticks.astype(object) * tick, codes)
    return replace(column, kind="time" if known.dtype.kind == "M" else "duration")


def _is_time(kind: type) -> bool:
    times = datetime.date | datetime.time | datetime.timedelta | np.datetime64 | np.timedelta64
    return issubclass(kind, times) or hasattr(kind, "start_time")  # the last is a pandas Period


def _as_numpy_time(value: Any) -> np.datetime64 | np.timedelta64:
    import pandas as pd

    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value).to_timedelta64()
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1970, 1, 1), value)
    return pd.Timestamp(getattr(value, "start_time", value)).to_datetime64()


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # as a gap makes of whole numbers
        return str(int(value))
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _are_numbers(labels: np.ndarray, name: str) -> bool:
    """Tell numbers written as text from labels, which include codes such as 04731."""
    texts = [text for label in labels if (text := label.strip())]
    words = [text for text in texts if not _NUMBER.fullmatch(text)]
    if words and len(texts) > _MOST_NUMBERED_LABELS * len(words):
        warn(
            f"{name} is read as categories, because it has text such as {words[0]!r} among its "
            "numbers. Replace that text, with NaN if it marks a gap, or make the column "
            "categorical.",
            EstimationWarning,
        )
    return bool(texts) and not words and not any(map(_ZERO_PADDED.fullmatch, texts))

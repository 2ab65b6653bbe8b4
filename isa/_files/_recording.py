"""What the reader returns, what it may be told, and how much it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

MAX_COLUMNS = 16_384
MAX_VALUES = 2**31


@dataclass(frozen=True)
class Options:
    """How to read a file where its content does not settle it. `read` describes each field."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    missing: Sequence[str] = ()
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    transpose: bool = False
    n_channels: int | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """The content of a file, or of several files side by side.

    Attributes
    ----------
    table : DataFrame
        One row a sample and one column a channel. The index holds the file's row numbers, from 1.
    rate : float or None
        Samples a second, where the format states it.
    notes : list of str
        Whatever was skipped or interpreted, in plain words.
    """

    table: pd.DataFrame
    rate: float | None = None
    notes: list[str] = field(default_factory=list)
    _paths: tuple[Path, ...] = field(default=(), repr=False)
    _named: bool = field(default=True, repr=False)  # whether the file itself names its columns
    _faults: dict[str, str] = field(default_factory=dict, repr=False)  # column -> its bad cell
    _aside: dict[str, str] = field(default_factory=dict, repr=False)  # column -> why it is unused
    _subtype: str | None = field(default=None, repr=False)  # a sound file's sample format
    _raw: Any = field(default=None, repr=False)  # the MNE Raw

    @property
    def _origin(self) -> str:
        return ", ".join(map(str, self._paths))


def numbered(values: Any, prefix: str) -> pd.DataFrame:
    """Wrap a 2-D array without copying it, numbering its rows and columns from 1."""
    n_rows, n_columns = values.shape
    check_shape(n_rows, n_columns)
    names = [f"{prefix} {number}" for number in range(1, n_columns + 1)]
    return pd.DataFrame(values, index=pd.RangeIndex(1, n_rows + 1), columns=names, copy=False)


def check_shape(n_rows: int, n_columns: int, harmless: int = 1000) -> None:
    """Refuse a table that is too wide, or whose rows are probably channels.

    Up to `harmless` columns pass in any shape, since only a few of them may be wanted.
    """
    hint = "Rows must be samples: if each row is a channel, pass --transpose."
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. {hint}")
    if n_columns > max(harmless, 3 * n_rows):
        raise ValueError(f"it has {n_columns:,} columns and far fewer rows. {hint}")


def check_size(n_values: int) -> None:
    """Refuse, before loading it, what would not fit in memory."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"{n_values:,} values, and the limit is {MAX_VALUES:,}. "
            "Save it as NPY, which is read in place and has no limit."
        )

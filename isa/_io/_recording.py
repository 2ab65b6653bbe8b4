"""What the reader returns, what it may be told, and how much it takes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

MAX_COLUMNS = 16_384
MAX_VALUES = 2**31
TRANSPOSE = "Rows must be samples: if each row is a channel, pass --transpose."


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
    variable: str | None = None
    drop_missing: bool = False  # the command line's flag, under which an empty row is a gap


class AmbiguityError(ValueError):
    """A file could be read in two ways. `guess` holds the options of the likelier one."""

    def __init__(self, message: str, **guess: Any) -> None:
        super().__init__(message)
        self.guess = guess


@dataclass(frozen=True)
class Fault:
    """Cells that are not numbers, in a column of numbers."""

    first: str  # where the first one is, and what is wrong with it
    flags: tuple[str, ...]  # what would have them all read


@dataclass(frozen=True)
class Stored:
    """A file's columns as it holds them, for carrying through. Nothing is computed from these."""

    headings: dict[str, Any]  # our name for each column -> its header cell, in the file's order
    load: Callable[[], pd.DataFrame]  # called only if some column is carried
    index: Sequence[str] = ()  # the columns that the file itself keeps as its index

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The recording's rows, under our names. Unparsed text has the dtype "string"."""
        return self.load()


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
    _faults: dict[str, Fault] = field(default_factory=dict, repr=False)
    _aside: dict[str, str] = field(default_factory=dict, repr=False)  # column -> why it is unused
    _stored: Stored | None = field(default=None, repr=False)  # None if `table` is just that
    _format: str = field(default="csv", repr=False)  # the nearest one that we write
    _subtype: str | None = field(default=None, repr=False)  # a sound file's sample format
    _raw: Any = field(default=None, repr=False)  # the MNE Raw
    _epochs: Any = field(default=None, repr=False)  # or the MNE Epochs, which `table` stacks
    _arrow: Any = field(default=None, repr=False)  # the Arrow table of a file with typed columns

    @property
    def _origin(self) -> str:
        return ", ".join(map(str, self._paths))

    @property
    def _mne(self) -> Any:
        return self._epochs if self._raw is None else self._raw

    @cached_property
    def _original(self) -> Stored:
        return self._stored or Stored({name: name for name in self.table}, lambda: self.table)


def numbered(values: Any, prefix: str) -> pd.DataFrame:
    """Wrap a 2-D array without copying it, numbering its rows and columns from 1."""
    n_rows, n_columns = values.shape
    check_width(n_columns)
    names = [f"{prefix} {number}" for number in range(1, n_columns + 1)]
    return pd.DataFrame(values, index=pd.RangeIndex(1, n_rows + 1), columns=names, copy=False)


def check_width(n_columns: int) -> None:
    """Refuse a table that is too wide."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. {TRANSPOSE}"
        )


def check_size(n_values: int) -> None:
    """Refuse, before loading it, what would not fit in memory."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"{n_values:,} values, and the limit is {MAX_VALUES:,}. "
            "Save it as NPY, which is read in place and has no limit."
        )


def warn_if_truncated(path: Path, promised: int, found: int) -> None:
    """Warn of a file that has fewer samples than its header says."""
    if found < promised:
        warnings.warn(
            f"{path} is truncated: its header promises {promised:,} samples, and only the first "
            f"{found:,} are there.",
            stacklevel=1,
        )

"""What the reader returns, what it may be told, and how much it takes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

MAX_COLUMNS = 2**16  # more than a genome has genes
_SMALL_BYTES, MAX_BYTES = 2**27, 2**34
_MOST_COMPRESSION = 100  # Measurements seldom shrink to less than a tenth.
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
    """Cells that are not numbers, or are codes for a gap, in a column of numbers."""

    first: str  # where the first one is, and what is wrong with it
    flags: tuple[str, ...]  # what would have them all read


@dataclass(frozen=True)
class Stored:
    """A file's columns as it holds them, for carrying through. Nothing is computed from these."""

    headings: dict[str, Any]  # our name for each column -> its header cell, in the file's order
    load: Callable[[], pd.DataFrame]  # called only if some column is carried
    index: Sequence[str] = ()  # the columns that the file itself keeps as its index
    positions: dict[str, int] = field(default_factory=dict)  # of the columns, in the file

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
    _suffix: str = field(default="", repr=False)  # of the one file that holds this and no more
    _sheet: Any = field(default=None, repr=False)  # its name, and a map from our cells to its own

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
        raise ValueError(f"it has {n_columns:,} columns, over {MAX_COLUMNS:,}. {TRANSPOSE}")


def most_bytes(path: Path, compression: int = _MOST_COMPRESSION) -> int:
    """What a file, or a folder of them, may unpack to."""
    size = sum(file.stat().st_size for file in [path, *path.rglob("*")])
    return min(max(_SMALL_BYTES, compression * size), MAX_BYTES)


def check_size(path: Path, n_bytes: int, compression: int = _MOST_COMPRESSION) -> None:
    """Refuse, before loading it, what is too large, or far larger than its file lets one expect."""
    if n_bytes > (limit := most_bytes(path, compression)):
        limited = f"it unpacks to over {limit >> 20:,} MiB, the limit for a file of its size."
        raise ValueError(f"{limited} Save it as NPY, which is read in place and has no limit.")


def warn_truncated(path: Path, found: int, stated: int | None = None) -> None:
    """Warn of a file that ends early, unless it has all the samples that its header states."""
    if stated is None or found < stated:
        lost = f"its header states {stated:,}" if stated else "it does not say how many there were"
        message = f"{path} is truncated: it ends after {found:,} samples, and {lost}."
        warnings.warn(message, stacklevel=1)

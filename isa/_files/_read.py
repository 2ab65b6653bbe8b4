"""The one reader: pick a format by the file's extension, and join several files side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from ._recording import Options, Recording
from ._signals import read_array, read_floats, read_raw, read_sound
from ._tables import read_parquet, read_sheet, unique_names
from ._text import read_text

_READERS: dict[str, Callable[[Path, Options], Recording]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_sheet),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3"], read_sound),
    **dict.fromkeys([".edf", ".bdf", ".fif", ".fif.gz", ".set", ".vhdr"], read_raw),
    ".npy": read_array,
    ".fdt": read_floats,
}


def read(
    *paths: str | PathLike[str],
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    missing: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    transpose: bool = False,
    n_channels: int | None = None,
) -> Recording:
    """Read a table or a recording, as the command line does.

    The extension gives the format: Excel, Parquet, NPY, sound, or EDF and FIF through MNE.
    Anything else is text. Several files are joined side by side, as channels.

    Parameters
    ----------
    *paths : path
        One file, or several of the same length and rate.
    separator : str, optional
        The character between cells; a space stands for any run of white space. Found by default.
    decimal : {".", ","}, optional
        The decimal mark. Found by default.
    header : bool, optional
        Whether a row names the columns. Found by default.
    skip_rows : int
        Rows to pass over before looking for the table.
    missing : sequence of str
        Codes for a missing value, besides an empty cell, NA, NaN and their like.
    encoding : str
        The encoding of a text file.
    sheet : str, optional
        The sheet of a workbook that has several.
    transpose : bool
        Whether the file's rows are channels.
    n_channels : int, optional
        The number of channels in a bare FDT file.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous, or has a cell that is not a number among numbers.
        The message names the command line's flag: ``--skip-rows`` is `skip_rows` here.
    """
    codes = [missing] if isinstance(missing, str) else list(map(str, missing))
    options = Options(
        separator, decimal, header, skip_rows, codes, encoding, sheet, transpose, n_channels
    )
    recording = read_files([Path(path) for path in paths], options)
    for fault in recording._faults.values():
        raise ValueError(fault)
    return recording


def read_files(paths: list[Path], options: Options) -> Recording:
    """Read and join files. A bad cell is not yet an error, as its column may not be wanted."""
    if not paths:
        raise ValueError("Name at least one file to read.")
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark is '.' or ',', not {options.decimal!r}.")
    parts = [_read_file(path, options) for path in paths]
    return parts[0] if len(parts) == 1 else _join(parts)


def extension(path: Path) -> str:
    """The part of a file's name that gives its format, in lower case."""
    return ".fif.gz" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def _read_file(path: Path, options: Options) -> Recording:
    if not path.is_file():
        raise FileNotFoundError(
            f"{path}: {'it is not a file' if path.exists() else 'no such file'}."
        )
    try:
        recording = _READERS.get(extension(path), read_text)(path, options)
    except UnicodeError:
        raise ValueError(
            f"{path}: it is not {options.encoding.removesuffix('-sig')} text. If it is text, name "
            "its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except ImportError:
        raise
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        raise ValueError(f"{path}: {error}") from error
    if recording.table.empty:
        raise ValueError(f"{path}: there is no data in it.")
    faults = {name: f"{path}, {fault}" for name, fault in recording._faults.items()}
    return replace(recording, _paths=(path,), _faults=faults)


def _join(parts: list[Recording]) -> Recording:
    first = parts[0]
    for part in parts[1:]:
        if (len(part.table), part.rate) != (len(first.table), first.rate):
            raise ValueError(
                f"{_describe(first)}, but {_describe(part)}. Files are joined side by side, "
                "as channels, so they need the same length and rate."
            )
    columns = [(part, name) for part in parts for name in part.table]
    names = unique_names([_joined_name(part, name) for part, name in columns])
    renamed = list(zip(names, columns, strict=True))
    table = pd.DataFrame({new: part.table[old].array for new, (part, old) in renamed})
    return Recording(
        table.set_axis(first.table.index),
        first.rate,
        [f"{part._origin}: {note}" for part in parts for note in part.notes],
        _paths=tuple(part._paths[0] for part in parts),
        _named=all(part._named for part in parts),
        _faults={new: part._faults[old] for new, (part, old) in renamed if old in part._faults},
        _aside={new: part._aside[old] for new, (part, old) in renamed if old in part._aside},
        _subtype=max((part._subtype or "" for part in parts), key=_precision) or None,
    )


def _precision(subtype: str) -> int:
    order = ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"]
    return order.index(subtype) if subtype in order else -1


def _joined_name(part: Recording, name: str) -> str:
    stem = part._paths[0].stem
    return name if part._named else stem if part.table.shape[1] == 1 else f"{stem} {name}"


def _describe(part: Recording) -> str:
    rate = f" at {part.rate:g} Hz" if part.rate else ""
    return f"{part._origin} has {len(part.table):,} samples{rate}"

"""The one reader: pick a format by the file's extension, and join several files side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from ._cells import code_fault
from ._columns import describe_faults, listed
from ._formats._foreign import refuse_foreign
from ._formats._text import COMPRESSED, only_member, read_text
from ._kinds import labels_of_sources
from ._recording import TRANSPOSE, AmbiguityError, Options, Recording, Stored
from ._tables import unique_names

# Each is imported when it is needed, as some libraries are slow to load.
_EXTENSIONS = {
    "_sheets:read_sheet": ".xlsx .xlsm .xlsb .xls .ods",
    "_typed:read_parquet": ".parquet .pq",
    "_typed:read_feather": ".feather .arrow .arrows .ipc",
    "_typed:read_stata": ".dta",
    "_arff:read_arff": ".arff",
    "_arrays:read_array": ".npy",
    "_arrays:read_archive": ".npz",
    "_arrays:read_matlab": ".mat",
    "_arrays:read_floats": ".fdt",
    "_sound:read_sound": ".wav .w64 .rf64 .flac .aif .aiff .aifc .au .caf .ogg .opus .mp3",
    "_edf:read_edf": ".edf .bdf",
    "_mne:read_raw": ".fif .set .vhdr .gdf",
}
_READERS = {suffix: reader for reader, some in _EXTENSIONS.items() for suffix in some.split()}
_SEARCHED = 2**26  # values, for codes of gaps. A mapped array may be too large to read through.
_MOST_COLUMNS_A_ROW = 500  # far more than a set of spectra has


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
    variable: str | None = None,
) -> Recording:
    """Read a table or a recording, as the command line does.

    The extension gives the format: Excel, Parquet, Stata, ARFF, NPY, NPZ, MAT, sound, or EDF and
    FIF through MNE. An unknown one is text, which may be compressed. Several files are joined
    side by side, as channels.

    Parameters
    ----------
    *paths : path
        One file or Parquet folder, or several of the same length and rate.
    separator : str, optional
        The character between cells; a space stands for any run of white space. Found by default.
    decimal : {".", ","}, optional
        The decimal mark. Found by default.
    header : bool, optional
        Whether a row names the columns. Found by default.
    skip_rows : int
        Rows to pass over before looking for the table.
    missing : sequence of str
        Codes for a missing value, besides an empty cell, NA, NaN and their like. One
        that seems to be there, such as -9999, must be listed, or "" to take it as it stands.
    encoding : str
        The encoding of a text file.
    sheet : str, optional
        The sheet of a workbook that has several.
    transpose : bool
        Whether the file's rows are channels.
    n_channels : int, optional
        The number of channels in a bare FDT file.
    variable : str, optional
        The array of an NPZ or MAT file that has several.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous, or has a cell that is not a number among numbers.
        The message names the command line's flag: ``--skip-rows`` is `skip_rows` here.
    """
    if not paths:
        raise ValueError("Name at least one file to read.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    codes = [missing] if isinstance(missing, str) else list(map(str, missing))
    of_tables = separator, decimal, header, skip_rows, codes, encoding, sheet
    options = Options(*of_tables, transpose, n_channels, variable)
    recording = join([read_file(Path(path), options) for path in paths])
    if recording._faults:
        raise ValueError(describe_faults(recording, list(recording._faults)))
    n_rows, n_columns = recording.table.shape
    if n_columns > _MOST_COLUMNS_A_ROW * max(n_rows, 2):
        shape = f"{n_columns:,} columns and {n_rows} rows"
        raise ValueError(f"{recording._origin}: it has {shape}. {TRANSPOSE}")
    return recording


def read_file(path: Path, options: Options) -> Recording:
    """Read one file. A bad cell is not yet an error, as its column may not be wanted."""
    if not (path.is_file() or any(path.rglob("*.parquet"))):
        raise FileNotFoundError(f"{path}: {'not a' if path.exists() else 'no such'} file.")
    try:
        recording = _dispatch(path, options)
    except UnicodeError as error:
        if path.suffix.lower() in _READERS.keys() - {".arff"}:
            raise ValueError(f"{path}: its text is not in its format's encoding.") from error
        raise ValueError(
            f"{path}: it is not {options.encoding.removesuffix('-sig')} text. If it is text, name "
            "its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except AmbiguityError as error:
        raise AmbiguityError(f"{path}: {error}", **error.guess) from None
    except (ImportError, MemoryError, Warning):
        raise
    except (ValueError, PermissionError) as error:
        raise ValueError(f"{path}: {error}") from error
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        cause = "damaged, cut short, or not what its extension says"
        raise ValueError(f"{path}: it is {cause} ({error}).") from error
    if recording.table.empty:
        raise ValueError(f"{path}: there is no data in it.")
    head = {} if recording.rate else recording.table.iloc[: _SEARCHED // recording.table.shape[1]]
    found = {name: code_fault(head[name], options.missing) for name in head} | recording._faults
    faults = {name: replace(f, first=f"{path}, {f.first}") for name, f in found.items() if f}
    aside = recording._aside | labels_of_sources(recording)
    return replace(
        recording, _paths=(path,), _suffix=path.suffix.lower(), _faults=faults, _aside=aside
    )


def _dispatch(path: Path, options: Options) -> Recording:
    """Pick the reader by the extension, which for a compressed file is that of its content."""
    outer = ".parquet" if path.is_dir() else path.suffix.lower()
    inner = only_member(path) if outer == ".zip" else Path(path.stem)
    extension = inner.suffix.lower() if outer in (*COMPRESSED, ".zip") else outer
    if extension not in _READERS:
        refuse_foreign(path, extension)
        return read_text(path, options)
    if options.transpose and _READERS[extension].startswith(("_arff", "_sound", "_edf", "_mne")):
        raise ValueError("its format says which way its channels run. Leave out --transpose.")
    if outer != extension and extension != ".arff" and (extension, outer) != (".fif", ".gz"):
        raise ValueError(f"it is a compressed {extension[1:].upper()} file. Unpack it.")
    return resolve_name(f"{__package__}._formats.{_READERS[extension]}")(path, options)


def check_alike(parts: list[Recording]) -> None:
    """Refuse to join recordings whose rows cannot correspond."""
    if len({(len(part.table), part.rate) for part in parts}) > 1:
        rate = {p: f" at {p.rate:g} Hz" if p.rate else "" for p in parts}
        sizes = listed(f"{p._origin} has {len(p.table):,} samples{rate[p]}" for p in parts)
        raise ValueError(f"{sizes}. To be joined as channels, they need the same length and rate.")


def join(parts: list[Recording]) -> Recording:
    """Put recordings side by side, as channels."""
    first, *others = parts
    if not others:
        return first
    check_alike(parts)
    columns = [(part, name) for part in parts for name in part._original.headings]
    names = unique_names([_joined_name(part, name) for part, name in columns])
    pairs = list(zip(names, columns, strict=True))

    def renamed(of: Callable[[Recording], Any]) -> dict[str, Any]:
        return {new: of(part)[old] for new, (part, old) in pairs if old in of(part)}

    def side_by_side(of: Callable[[Recording], pd.DataFrame]) -> pd.DataFrame:
        return pd.DataFrame({n: c.array for n, c in renamed(of).items()}, first.table.index)

    headings = {new: p._original.headings[old] if new == old else new for new, (p, old) in pairs}
    index = [new for new, (part, old) in pairs if old in part._original.index]
    joined = Recording(
        side_by_side(lambda part: part.table),
        first.rate,
        [f"{part._origin}: {note}" for part in parts for note in part.notes],
        _paths=tuple(part._paths[0] for part in parts),
        _named=all(part._named for part in parts),
        _faults=renamed(lambda part: part._faults),
        _aside=renamed(lambda part: part._aside),
        _stored=Stored(headings, lambda: side_by_side(lambda part: part._original.cells), index),
        _format=first._format,
    )
    if all(part._raw is not None for part in parts):
        from ._formats._mne import joined_raw

        return replace(joined, _raw=joined_raw([part._raw for part in parts], names))
    if any(part._subtype for part in parts):
        from ._formats._sound import FLAC_CHANNELS, finest

        container = "wav" if len(names) > FLAC_CHANNELS else first._format
        return replace(joined, _format=container, _subtype=finest([p._subtype for p in parts]))
    return joined


def _joined_name(part: Recording, name: str) -> str:
    stem = part._paths[0].stem
    return name if part._named else stem if part.table.shape[1] == 1 else f"{stem} {name}"

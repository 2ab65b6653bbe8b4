"""Write a table in the format that its file's extension names."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ._cells import NUMBER
from ._read import extension
from ._recording import Recording
from ._signals import import_mne

_SHEET_ROWS = 2**20 - 1
_FLAC_CHANNELS = 8
_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".npy", ".fdt"], "npy"),
    ".flac": "flac",
    ".edf": "edf",
}


def native_format(like: Recording) -> str:
    """The format for results: that of the input, or the nearest one that loses nothing."""
    fallback = "wav" if like._subtype else "fif" if like._raw else "csv"
    name = _FORMATS.get(extension(like._paths[0]), fallback)
    return "wav" if name == "flac" and like.table.shape[1] > _FLAC_CHANNELS else name


def check_format(name: str, like: Recording) -> None:
    """Refuse, before any work is done, a format that cannot hold results for this input."""
    n_rows, n_columns = like.table.shape
    if name in ("wav", "flac", "edf", "fif") and like.rate is None:
        raise ValueError(f"--format {name} needs a sampling rate, and the input has none.")
    if name == "flac" and n_columns > _FLAC_CHANNELS:
        raise ValueError(f"FLAC holds {_FLAC_CHANNELS} channels, not {n_columns}. Use wav.")
    if name == "xlsx" and n_rows > _SHEET_ROWS:
        raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows, not {n_rows:,}. Use csv.")


def write(path: Path, chunks: Iterable[pd.DataFrame], like: Recording) -> None:
    """Write consecutive chunks of rows, which are as many as those of the input `like`."""
    if path.suffix == ".csv":
        _write_csv(path, chunks)
    elif path.suffix == ".npy":
        _write_array(path, chunks, len(like.table))
    else:
        _WHOLE[path.suffix](path, pd.concat(chunks), like)


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text)
    return f"'{text}" if formula else text


def _write_csv(path: Path, chunks: Iterable[pd.DataFrame]) -> None:
    # Arrow formats numbers about ten times as fast as pandas.
    from pyarrow import Table, csv

    with path.open("wb") as file:
        for number, chunk in enumerate(chunks):
            text = chunk.select_dtypes(exclude=["number", "bool"])
            safe = chunk.assign(**{name: text[name].map(inert, "ignore") for name in text})
            table = Table.from_pandas(safe, preserve_index=False)
            if number == 0:
                file.write(chunk.iloc[:0].rename(columns=inert).to_csv(index=False).encode())
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def _write_array(path: Path, chunks: Iterable[pd.DataFrame], n_rows: int) -> None:
    with path.open("wb") as file:
        for number, chunk in enumerate(chunks):
            if number == 0:
                header = {"descr": "<f8", "fortran_order": False, "shape": (n_rows, chunk.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(_numbers(chunk, path).astype("<f8").tobytes())


def _write_sheet(path: Path, table: pd.DataFrame, like: Recording) -> None:
    as_text = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    # XlsxWriter takes {=...} for an array formula whatever its options say.
    safe = table.rename(columns=_unbraced).map(_unbraced)
    safe.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs=as_text)


def _unbraced(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith("{=") else cell


def _write_parquet(path: Path, table: pd.DataFrame, like: Recording) -> None:
    table.to_parquet(path, index=False)


def _write_sound(path: Path, table: pd.DataFrame, like: Recording) -> None:
    import soundfile

    samples, subtype = _numbers(table, path), like._subtype or ""
    if not (
        subtype.startswith(("PCM", "FLOAT", "DOUBLE"))
        and soundfile.check_format(path.suffix[1:], subtype)
    ):
        subtype = "PCM_24"
    # Floating-point input may itself pass full scale, and then keeps its level.
    ceiling = max(1, np.abs(like.table.to_numpy()).max()) if subtype[:3] != "PCM" else 1
    if (peak := np.abs(samples).max()) > ceiling:
        samples = samples * (0.99 / peak)
        level = f"{20 * np.log10(peak / 0.99):.1f} dB"
        warnings.warn(f"{path.name} was turned down by {level}, so as not to clip.", stacklevel=1)
    soundfile.write(path, samples, round(like.rate or 0), subtype)


def _write_raw(path: Path, table: pd.DataFrame, like: Recording) -> None:
    mne, names, samples = import_mne(), list(table), _numbers(table, path).T
    if like._raw and set(names) <= set(like._raw.ch_names):
        raw = like._raw.copy().pick(names, verbose="error")
        raw[names, :] = samples
    else:
        raw = mne.io.RawArray(samples, mne.create_info(names, like.rate), verbose="error")
    if path.suffix == ".edf":
        raw.export(path, physical_range="channelwise", verbose="warning")
    else:
        raw.save(path, fmt="double", verbose="error")


def _numbers(table: pd.DataFrame, path: Path) -> np.ndarray:
    for name in table.select_dtypes(exclude=["number", "bool"]):
        raise ValueError(f"{path.name} cannot hold the text column {name!r}. Use --format csv.")
    return table.to_numpy(float)


_WHOLE = {
    ".xlsx": _write_sheet,
    ".parquet": _write_parquet,
    ".wav": _write_sound,
    ".flac": _write_sound,
    ".edf": _write_raw,
    ".fif": _write_raw,
}

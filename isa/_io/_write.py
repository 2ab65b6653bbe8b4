"""Write a result in the format that its file's extension names."""

from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ._atomic import writing
from ._formats._csv import line
from ._result import Result

# Each is imported when it is needed, as some libraries are slow to load.
_WRITERS = {
    "csv": "_csv:write_csv",
    **dict.fromkeys(["xlsx", "xlsm"], "_sheets:write_sheet"),
    "parquet": "_typed:write_parquet",
    "npy": "_arrays:write_array",
    **dict.fromkeys(["wav", "flac"], "_sound:write_sound"),
    **dict.fromkeys(["edf", "bdf"], "_edf:write_edf"),
    "fif": "_mne:write_fif",
}
TABLES = ("csv", "xlsx", "xlsm", "parquet")


def write(path: Path, result: Result) -> None:
    """Write a result, or raise an error of one line that names the file and the cause."""
    name = path.suffix[1:]
    if name not in (*TABLES, "npy") and result.like.rate is None:
        raise ValueError(f"--format {name} needs a sampling rate, and there is none. Pass --rate.")
    with writing(path):
        try:
            resolve_name(f"{__package__}._formats.{_WRITERS[name]}")(path, result)
        except (OSError, ImportError, MemoryError):
            raise
        except Exception as error:  # Each format's library has its own errors.
            raise ValueError(f"Cannot write {path.name}: {error}") from error


def write_rows(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write a small table as CSV."""
    with writing(path):
        path.write_bytes("".join(map(line, rows)).encode())

"""Name the formats that we do not read, so that none of them is parsed as text."""

import re
from pathlib import Path

_TABLE, _RECORDING = "Save it as CSV or Parquet.", "Save it as EDF or FIF."
# What a file is, its extensions, how it may start, and what to do with it.
_FOREIGN = [
    ("an SPSS file", ".sav .zsav .por", rb"\$FL2", _TABLE),
    ("a SAS, R, ORC or Avro file", ".sas7bdat .xpt .rds .rda .rdata .orc .avro", b"", _TABLE),
    ("an HDF5 or NetCDF file", ".h5 .hdf5 .hdf .nwb .nc", b"\x89HDF", _TABLE),
    ("a JSON file", ".json .jsonl .ndjson", rb'\{"|\[\{|[\[{]\n', _TABLE),
    ("an XML or HTML file", ".xml .html .htm", rb"<(\?xml|!DOCTYPE|html)", _TABLE),
    ("a pickle", ".pkl .pickle .joblib .pt", b"", _TABLE),
    ("a database", ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf", b"SQLite format", _TABLE),
    ("a document", ".pdf .doc .docx .rtf .odt .numbers", b"%PDF", _TABLE),
    ("an image", ".png .jpg .jpeg .gif .tif .tiff .nii .dcm", b"", "Save its values as NPY."),
    ("a WFDB, XDF, Neuroscan or ANT file", ".hea .atr .xdf .cnt", b"", _RECORDING),
    ("a part of a recording", ".eeg .vmrk", b"", "If it is BrainVision's, give its VHDR file."),
    ("an AAC, WMA or video file", ".m4a .aac .wma .mp4 .mov .mkv .webm", b"", "Save it as WAV."),
    ("an archive", ".tar .tgz .7z .rar .zst .lz4", b"", "Unpack it."),
    ("a workbook or an archive", "", b"PK\3\4|\xd0\xcf\x11\xe0", "Name it .xlsx, .xls or .zip."),
    ("a gzip file", "", b"\x1f\x8b", "End its name with .gz."),
    ("a Parquet, WAV or NPY file", "", b"PAR1|RIFF|\x93NUMPY", "Give it its own extension."),
]


def refuse_foreign(path: Path, extension: str) -> None:
    """Raise if a file that would be read as text is known to be something else."""
    if extension == ".dat" and path.with_suffix(".hea").exists():
        extension = ".hea"
    with path.open("rb") as file:
        start = file.read(16) if extension == path.suffix.lower() else b""
    for name, extensions, signature, remedy in _FOREIGN:
        if extension in extensions.split() or (signature and re.match(signature, start)):
            raise ValueError(f"it is {name}, and not a table in text. {remedy}")

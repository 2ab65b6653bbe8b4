"""Name the formats that we do not read, so that none of them is parsed as text."""

from pathlib import Path

_AS_TABLE = "Save it as CSV or Parquet."
_AS_RECORDING = "Save it as EDF or FIF."
_BY_EXTENSION = {
    ".sav .zsav .por": ("an SPSS file", _AS_TABLE),
    ".sas7bdat .xpt": ("a SAS file", _AS_TABLE),
    ".rds .rda .rdata": ("an R file", _AS_TABLE),
    ".h5 .hdf5 .hdf .nwb": ("an HDF5 file", _AS_TABLE),
    ".nc": ("a NetCDF file", _AS_TABLE),
    ".json .jsonl .ndjson": ("a JSON file", _AS_TABLE),
    ".xml .html .htm": ("an XML or HTML file", _AS_TABLE),
    ".pkl .pickle .joblib .pt": ("a pickle", _AS_TABLE),
    ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf": ("a database", _AS_TABLE),
    ".orc .avro": ("an ORC or Avro file", _AS_TABLE),
    ".numbers": ("a Numbers workbook", _AS_TABLE),
    ".pdf .doc .docx .rtf .odt": ("a document", _AS_TABLE),
    ".png .jpg .jpeg .gif .tif .tiff .nii .dcm": ("an image", "Save its values as NPY."),
    ".hea .atr": ("a WFDB file", _AS_RECORDING),
    ".xdf": ("an XDF file", _AS_RECORDING),
    ".cnt": ("a Neuroscan or ANT file", _AS_RECORDING),
    ".eeg .vmrk": ("a part of an EEG recording", "If it is BrainVision's, give its VHDR file."),
    ".m4a .aac .wma .mp4 .mov .mkv .webm": ("an AAC, WMA or video file", "Save it as WAV."),
    ".tar .tgz .7z .rar .zst .lz4": ("an archive", "Unpack it."),
}
_BY_SIGNATURE = {
    b"\x89HDF": ("an HDF5 file", _AS_TABLE),
    b"$FL2": ("an SPSS file", _AS_TABLE),
    b"SQLite format": ("a database", _AS_TABLE),
    b"%PDF": ("a document", _AS_TABLE),
    **dict.fromkeys([b"<?xml", b"<!DOCTYPE", b"<html"], ("an XML or HTML file", _AS_TABLE)),
    **dict.fromkeys([b'{"', b"[{", b"{\n", b"[\n"], ("a JSON file", _AS_TABLE)),
    b"PK\x03\x04": ("a workbook or a ZIP archive", "Give it its extension, such as .xlsx."),
    b"\xd0\xcf\x11\xe0": ("an old Office file", "Give it its extension, such as .xls."),
    b"\x1f\x8b": ("a gzip file", "End its name with .gz."),
    b"PAR1": ("a Parquet file", "End its name with .parquet."),
    b"RIFF": ("a WAV file", "End its name with .wav."),
    b"\x93NUMPY": ("an NPY file", "End its name with .npy."),
}


def refuse_foreign(path: Path, extension: str) -> None:
    """Raise if a file that would be read as text is known to be something else."""
    if extension == ".dat" and path.with_suffix(".hea").exists():
        extension = ".hea"
    for extensions, (name, remedy) in _BY_EXTENSION.items():
        if extension in extensions.split():
            raise ValueError(f"it is {name}, which we do not read. {remedy}")
    with path.open("rb") as file:
        start = file.read(max(map(len, _BY_SIGNATURE)))
    for signature, (name, remedy) in _BY_SIGNATURE.items():
        if start.startswith(signature) and path.suffix.lower() not in (".gz", ".zip"):
            raise ValueError(f"it is {name}, not a table in text. {remedy}")

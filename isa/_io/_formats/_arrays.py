"""Read arrays of numbers (NPY, NPZ, MAT and EEGLAB's FDT), and write NPY."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._cells import with_gaps
from .._recording import Options, Recording, Stored, numbered, warn_if_truncated
from .._result import Result, exact_floats


def read_array(path: Path, options: Options) -> Recording:
    """Map an NPY file into memory, so that it may be larger than the memory."""
    npy = np.lib.format
    with path.open("rb") as file:
        is_short = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
        start = file.tell()
    _check_real(dtype, shape)
    row_bytes = dtype.itemsize * int(np.prod(shape[1:]))
    n_rows = min(shape[0], (path.stat().st_size - start) // max(row_bytes, 1))
    if n_rows < shape[0] and (by_column or options.transpose):
        raise ValueError(f"it is truncated, to {n_rows / shape[0]:.0%}: whole channels are gone.")
    warn_if_truncated(path, shape[0], n_rows)
    values = np.memmap(path, dtype, "r", start, (n_rows, *shape[1:]), "F" if by_column else "C")
    return _from_matrix(values, options)


def read_floats(path: Path, options: Options) -> Recording:
    """Map EEGLAB's bare samples: little-endian float32, one sample after another."""
    if options.n_channels is None:
        raise ValueError(
            "an FDT file does not say how many channels it has. "
            "Give its SET file instead, or pass --n-channels."
        )
    values = np.memmap(path, dtype="<f4", mode="r")
    if values.size % options.n_channels:
        raise ValueError(f"{values.size:,} values do not fill {options.n_channels} channels.")
    return _from_matrix(values.reshape(-1, options.n_channels), options)


def read_archive(path: Path, options: Options) -> Recording:
    """Read an NPZ file. Arrays of objects would need unpickling, and are passed over."""
    arrays: dict[str, Any] = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        for name in archive:
            try:
                arrays[name] = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
    if {"format_version", "components_"} <= set(arrays):
        raise ValueError("it is a saved model, not data. Give it first to 'isa apply'.")
    return _from_variables(arrays, options)


def read_matlab(path: Path, options: Options) -> Recording:
    """Read a MAT file. The fields of a structure are variables such as ``EEG.data``."""
    from scipy.io import loadmat

    try:
        return _from_variables(_flattened(loadmat(path, simplify_cells=True)), options)
    except NotImplementedError:
        raise ValueError("we do not read MAT files of version 7.3. Save it with -v7.") from None


def _flattened(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        is_structure = isinstance(value, dict)
        flat |= _flattened(value, f"{prefix}{name}.") if is_structure else {prefix + name: value}
    return flat


def _from_variables(variables: dict[str, Any], options: Options) -> Recording:
    """Take the chosen array, or the only matrix, or else vectors of one length as columns."""
    arrays = {
        name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and value.size > 1
        if not name.startswith("__")
    }
    if not arrays:
        raise ValueError("there is no array of numbers in it.")
    shapes = ", ".join(f"{name!r} {value.shape}" for name, value in arrays.items())
    matrices = [name for name, value in arrays.items() if value.ndim > 1]
    if options.variable is None and not matrices and len(set(map(len, arrays.values()))) == 1:
        for value in arrays.values():
            _check_real(value.dtype, value.shape)
        (shape,) = {value.shape for value in arrays.values()}
        labels = {name for name, value in variables.items() if _are_labels(value, shape)}
        columns = pd.DataFrame({n: v for n, v in variables.items() if n in arrays or n in labels})
        return _from_frame(columns.set_axis(columns.index + 1), options)
    name = options.variable or (matrices[0] if len(matrices) == 1 else None)
    if name not in arrays:
        raise ValueError(f"it has the arrays {shapes}. Choose one with --variable.")
    _check_real(arrays[name].dtype, arrays[name].shape)
    recording = _from_matrix(arrays[name], options)
    if len(arrays) > 1 and options.variable is None:
        recording.notes.append(f"Read {name!r}, the only matrix among {shapes}.")
    return recording


def _are_labels(value: Any, shape: tuple[int, ...]) -> bool:
    """Whether a variable holds a text or a time for each row."""
    if not isinstance(value, np.ndarray) or value.shape != shape:
        return False
    return value.dtype.kind in "Mm" or all(isinstance(item, str) for item in value)


def _check_real(dtype: np.dtype, shape: tuple[int, ...]) -> None:
    if dtype.kind not in "biuf" or len(shape) not in (1, 2):
        raise ValueError(
            f"it holds {dtype} in the shape {shape}. "
            "Save real numbers, with one row a sample and one column a channel."
        )


def _from_matrix(values: np.ndarray, options: Options) -> Recording:
    values = values[:, None] if values.ndim == 1 else values
    table = numbered(values.T if options.transpose else values, "column")
    return replace(_from_frame(table, options), _named=False, _format="npy")


def _from_frame(table: pd.DataFrame, options: Options) -> Recording:
    if not options.missing:
        return Recording(table)
    gapped = table.apply(with_gaps, args=(options.missing, "."))
    return Recording(gapped, _stored=Stored({name: name for name in table}, lambda: table))


def write_array(path: Path, result: Result) -> None:
    """Write a result as float64, one chunk of rows at a time."""
    shape = len(result.like.table), len(result.columns())
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for columns in result.pieces(exact_floats):
            file.write(np.column_stack(columns).astype("<f8", copy=False).data)

"""Read arrays of numbers (NPY, NPZ, MAT and EEGLAB's FDT), and write NPY."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from struct import unpack
from typing import Any
from zipfile import ZipFile
from zlib import decompressobj

import numpy as np
import pandas as pd
from scipy.io.matlab import loadmat, matfile_version, varmats_from_mat
from scipy.sparse import load_npz

from .._cells import with_gaps
from .._recording import Options, Recording, check_size, most_bytes, numbered, warn_truncated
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
    warn_truncated(path, n_rows, shape[0])
    values = np.memmap(path, dtype, "r", start, (n_rows, *shape[1:]), "F" if by_column else "C")
    return _from_matrix(values, options)


def read_floats(path: Path, options: Options) -> Recording:
    """Map EEGLAB's bare samples: little-endian float32, one sample after another."""
    if options.n_channels is None:
        raise ValueError("it has no header. Give its SET file instead, or pass --n-channels.")
    values = np.memmap(path, dtype="<f4", mode="r")
    if values.size % options.n_channels:
        raise ValueError(f"{values.size:,} values do not fill {options.n_channels} channels.")
    return _from_matrix(values.reshape(-1, options.n_channels), options)


def read_archive(path: Path, options: Options) -> Recording:
    """Read an NPZ file. Arrays of objects would need unpickling, and are passed over."""
    arrays: dict[str, Any] = {}
    with ZipFile(path) as members, np.load(path) as archive:
        if "format_version" in archive and {"facts", "components_"} & set(archive):
            raise ValueError("it is a saved model, not data. Give it first to 'isa apply'.")
        sizes = {m.filename.removesuffix(".npy"): m.file_size for m in members.infolist()}
        for name in _to_load(path, sizes, options.variable):
            try:
                arrays[name] = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
    if {"format", "shape", "data"} < set(arrays):
        arrays = {"X": load_npz(path)}
    return _from_variables(_flattened(path, arrays), options)


def read_matlab(path: Path, options: Options) -> Recording:
    """Read a MAT file. The fields of a structure are variables such as ``EEG.data``."""
    if (version := matfile_version(path)[0]) > 1:
        raise ValueError("we do not read MAT files of version 7.3. Save it with -v7.")
    with path.open("rb") as file:  # Version 4 is never compressed.
        sizes = {n: _unpacked(v.getvalue()) for n, v in varmats_from_mat(file)} if version else {}
    names = _to_load(path, sizes, (options.variable or "").partition(".")[0]) or None
    with warnings.catch_warnings(action="ignore"):  # of the class that a sparse matrix will have
        variables = loadmat(path, simplify_cells=True, variable_names=names)
    return _from_variables(_flattened(path, variables), options)


def _unpacked(mat: bytes) -> int:
    """The size of a MAT file's one variable. If that is deflated, its first 8 bytes state it."""
    is_deflated = mat[128] == 15
    return unpack("<4xI", decompressobj().decompress(mat[136:], 8))[0] if is_deflated else len(mat)


def _to_load(path: Path, sizes: dict[str, int], variable: str | None) -> list[str]:
    """Name the variable that was asked for or, if they are not too large, all of them."""
    names = [variable] if variable and variable in sizes else list(sizes)
    if len(names) > 1 and sum(sizes.values()) > most_bytes(path):
        raise ValueError(f"{names} unpack to too much together. Choose one with --variable.")
    check_size(path, sum(sizes[name] for name in names))
    return names


def _flattened(path: Path, variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if hasattr(value, "toarray"):  # a sparse matrix
            check_size(path, 8 * math.prod(value.shape))
            value = value.toarray().squeeze()
        elif isinstance(value, np.ndarray) and value.dtype.kind == "S":
            value = np.char.decode(value, "latin-1")  # as the library reads bytes
        nested = isinstance(value, dict)
        flat |= _flattened(path, value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return {name: value for name, value in flat.items() if not name.startswith("__")}


def _from_variables(variables: dict[str, Any], options: Options) -> Recording:
    """Take the chosen array, or the only matrix, or else vectors of one length as columns."""
    arrays = {n: v for n, v in variables.items() if isinstance(v, np.ndarray) and v.size > 1}
    arrays = {name: value for name, value in arrays.items() if value.dtype.kind in "biufc"}
    shapes = ", ".join(f"{name!r} {value.shape}" for name, value in arrays.items())
    matrices = [name for name, value in arrays.items() if value.ndim > 1]
    if options.variable is None and not matrices and len(set(map(len, arrays.values()))) == 1:
        for value in arrays.values():
            _check_real(value.dtype, value.shape)
        labels = {name for name, other in variables.items() if _are_labels(other, value.shape)}
        columns = pd.DataFrame({n: v for n, v in variables.items() if n in arrays or n in labels})
        return _from_frame(columns.set_axis(columns.index + 1), options)
    name = options.variable or (matrices[0] if len(matrices) == 1 else None)
    if not arrays:
        raise ValueError("there is no array of numbers in it.")
    if name not in arrays:
        raise ValueError(f"it has the arrays {shapes}. Choose one with --variable.")
    recording = _from_matrix(arrays[name], options)
    if options.variable is None and (others := [n for n in variables if n != name]):
        recording.notes.append(f"Read {name!r}, the only matrix of numbers, and not {others}.")
    return recording


def _are_labels(value: Any, shape: tuple[int, ...]) -> bool:
    """Whether a variable holds a text or a time for each row."""
    fits = isinstance(value, np.ndarray) and value.shape == shape
    return fits and (value.dtype.kind in "Mm" or all(isinstance(item, str) for item in value))


def _check_real(dtype: np.dtype, shape: tuple[int, ...]) -> None:
    if dtype.kind not in "biuf" or len(shape) not in (1, 2):
        raise ValueError(f"it holds {dtype} in the shape {shape}. Save a matrix of real numbers.")


def _from_matrix(values: np.ndarray, options: Options) -> Recording:
    _check_real(values.dtype, values.shape)
    values = values[:, None] if values.ndim == 1 else values
    table = numbered(values.T if options.transpose else values, "column")
    return replace(_from_frame(table, options), _named=False, _format="npy")


def _from_frame(table: pd.DataFrame, options: Options) -> Recording:
    gapped = table.apply(with_gaps, args=(options.missing, ".")) if options.missing else table
    return Recording(gapped, _stored=Recording(table)._original)


def write_array(path: Path, result: Result) -> None:
    """Write a result as float64, one chunk of rows at a time."""
    shape = len(result.like.table), len(result.columns())
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for columns in result.pieces(exact_floats):
            file.write(np.column_stack(columns).astype("<f8", copy=False).data)

"""Read tables whose columns have types (Parquet, Feather, Stata), and write Parquet."""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import dataset, feather, parquet

from estimators._core.data import encode

from .._cells import tidy
from .._kinds import kind
from .._recording import Options, Recording, Stored, check_size, check_width
from .._result import Result, python_values
from .._tables import from_grid, parse_columns, unique_names

_BATCH = 2**12  # rows


def read_parquet(path: Path, options: Options) -> Recording:
    """Read a Parquet file or folder. A named index that was saved with it becomes a column."""
    parts = [file for file in path.rglob("[!._]*") if file.is_file()]
    parts.sort(key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))  # 2, then 10
    described = map(parquet.read_metadata, parts or [path])
    check_size(path, sum(8 * part.num_rows * part.num_columns for part in described))
    if not parts:  # A dataset refuses names that repeat.
        with parquet.ParquetFile(path) as file:
            return _from_batches(path, file.iter_batches(_BATCH), file.schema_arrow, options)
    folder = dataset.dataset(
        parts, partitioning=dataset.HivePartitioning.discover(infer_dictionary=True)
    )
    return _from_batches(path, folder.to_batches(batch_size=_BATCH), folder.schema, options)


def read_feather(path: Path, options: Options) -> Recording:
    """Read an Arrow file or stream."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"FEA1":  # Feather's first version, which is never compressed
        return _from_arrow(feather.read_table(path), options)
    with (pa.ipc.open_file if start == b"ARRO" else pa.ipc.open_stream)(path) as ipc:
        batches = map(ipc.get_batch, range(ipc.num_record_batches)) if start == b"ARRO" else ipc
        return _from_batches(path, batches, ipc.schema, options)


def _from_batches(path: Path, batches: Any, schema: pa.Schema, options: Options) -> Recording:
    """Count what is unpacked as it comes, since no header tells how long the text is."""
    kept, size = [], 0
    for batch in batches:
        check_size(path, size := size + max(batch.nbytes, 8 * batch.num_rows * batch.num_columns))
        kept.append(batch)
    return _from_arrow(pa.Table.from_batches(kept, schema), options)


def read_stata(path: Path, options: Options) -> Recording:
    """Read a Stata file. A column whose values all have distinct labels becomes categories."""
    frame = pd.read_stata(path, convert_categoricals=False)

    def label(names: list[str]) -> None:
        try:
            labelled = pd.read_stata(path, columns=names).select_dtypes("category")
        except ValueError:  # pandas refuses labels that repeat, and does not say whose they are.
            for half in (names[::2], names[1::2]) if len(names) > 1 else ():
                label(half)
            return
        for name, column in labelled.items():
            if all(isinstance(text, str) for text in column.cat.categories):
                frame[name] = column

    label(list(frame))
    return _from_arrow(pa.Table.from_pandas(frame, preserve_index=False), options)


def _from_arrow(arrow: pa.Table, options: Options) -> Recording:
    check_width(arrow.num_rows if options.transpose else arrow.num_columns)
    index, arrow = _with_index_columns(arrow)
    names = unique_names([tidy(heading) for heading in arrow.column_names])
    rows = pd.RangeIndex(1, arrow.num_rows + 1)
    plain = arrow.rename_columns(names).replace_schema_metadata()
    shown = dict(zip(names, arrow.column_names, strict=True))
    # An index comes first, and one with no name is only carried.
    index = [name for name in names if shown[name] in index]
    order = [name for name in dict.fromkeys(index + names) if not name.startswith("__index_level_")]
    frame = plain.select(order).to_pandas(integer_object_nulls=True).set_axis(rows)
    if options.transpose:
        grid = frame.map(str).where(frame.notna(), "").to_numpy().tolist()
        return replace(from_grid(dict(enumerate(grid, 1)), options), _format="parquet")
    columns = {name: _floats_if_exact(frame[name]) for name in order}
    is_text = {name: pd.api.types.infer_dtype(c) == "string" for name, c in columns.items()}
    simple = {name: c for name, c in columns.items() if is_text[name] or c.dtype.kind in "biuf"}
    for name in columns.keys() - simple if options.missing else []:
        columns[name] = columns[name].mask(columns[name].map(str).isin(options.missing))
    table, faults, notes = parse_columns(simple, options.decimal, options)
    headings = {name: shown[name] for name in order + names}
    load = partial(plain.to_pandas, types_mapper=pd.ArrowDtype)
    places = {name: position for position, name in enumerate(names)}
    stored = Stored(headings, lambda: load().set_axis(rows), index, places)
    table = pd.DataFrame(columns | dict(table.items()))
    recording = Recording(table, notes=notes, _faults=faults, _stored=stored)
    return replace(recording, _format="parquet", _arrow=arrow)


def _with_index_columns(arrow: pa.Table) -> tuple[list[str], pa.Table]:
    """Name the columns of pandas' index. It keeps a named range as a description: spell it out."""
    described = arrow.schema.pandas_metadata or {}
    index = described.get("index_columns", [])
    for position, level in enumerate(index):
        if isinstance(level, str) or level["name"] is None:
            continue
        labels = pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
        if len(labels) == arrow.num_rows:  # A slice of a table keeps the whole one's description.
            spelt = pa.Table.from_pandas(pd.DataFrame(index=labels), preserve_index=True)
            index[position] = spelt.column_names[0]
            described["columns"] += spelt.schema.pandas_metadata["columns"]
            metadata = arrow.schema.metadata | {b"pandas": json.dumps(described)}
            arrow = arrow.append_column(spelt.field(0), spelt[0]).replace_schema_metadata(metadata)
    return [level for level in index if isinstance(level, str)], arrow


def _floats_if_exact(column: pd.Series) -> pd.Series:
    """Make floats of decimals and of whole numbers with gaps, unless they are too long."""
    if column.dtype != object or kind(column) != "number":
        return column
    encoded = encode(column, str(column.name))
    return pd.Series(encoded.values, column.index) if encoded.originals is None else column


def write_parquet(path: Path, result: Result) -> None:
    """Write a result. Columns that come from a typed file keep their Arrow fields."""
    signals, source = result.signals(), result.like._arrow
    positions = {} if source is None else result.like._original.positions
    headings = [str(heading) for heading in result.headings()]
    if len(set(headings)) < len(headings):  # Few programs can read a name that comes twice.
        headings = unique_names(headings)
    columns = list(zip(headings, result.columns(), strict=True))
    if positions and result.kind == "cleaned":  # The index goes back to its place in the file.
        places = positions | {i: positions[name] for i, name in enumerate(result.names)}
        columns.sort(key=lambda pair: places[pair[1]])
    fields, arrays = [], []
    for heading, column in columns:
        if isinstance(column, int):
            array, field = pa.array(signals[:, column], from_pandas=True), None
        elif source is None:
            array, field = _of_one_type(result.like._original.cells[column]), None
        else:
            array, field = source[positions[column]], source.field(positions[column])
        arrays.append(array)
        fields.append(pa.field(heading, array.type) if field is None else field.with_name(heading))
    metadata = None if source is None else _metadata(source, result)
    parquet.write_table(pa.table(arrays, schema=pa.schema(fields, metadata)), path)


def _of_one_type(column: pd.Series) -> pa.Array:
    """Keep values in their type or, as a column has only one, spell mixed ones as text."""
    values = python_values(column)
    types = {type(value) for value in values if value is not None}
    if len(types) > 1 and types != {int, float}:
        values = [None if value is None else str(value) for value in values]
    return pa.array(values)


def _metadata(source: pa.Table, result: Result) -> dict[bytes, bytes | str] | None:
    """Keep the file's metadata. What pandas notes there holds only for the carried columns."""
    described = source.schema.pandas_metadata
    if described is None:
        return source.schema.metadata
    carried = {result.like._original.headings[name] for name in result.carried}
    described["columns"] = [c for c in described["columns"] if c["field_name"] in carried]
    described["index_columns"] = [
        level for level in described["index_columns"] if isinstance(level, dict) or level in carried
    ]
    if result.kind == "sources":
        described["column_indexes"] = []  # The type of the names, which are now text.
    return source.schema.metadata | {b"pandas": json.dumps(described)}

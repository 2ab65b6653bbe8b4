"""Read a sheet of a workbook, and write a new workbook whose cells keep their types."""

import datetime
import math
import warnings
from contextlib import closing, suppress
from dataclasses import replace
from decimal import Decimal
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pandas as pd
from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from python_calamine import CalamineWorkbook

from .._cells import NUMBER, short
from .._recording import Options, Recording, check_size
from .._result import SHEET_DIGITS, Result, python_values
from .._tables import from_grid
from ._workbook import write_edited

_MAX_ROWS = 2**20 - 1
_MAX_CHARACTERS = 2**15 - 1
_FIRST_YEAR = 1900

Cells = dict[int, dict[int, Any]]  # those that are filled, by row and column from 1


def read_sheet(path: Path, options: Options) -> Recording:
    """Read one sheet of a workbook."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_size(path, sum(part.file_size for part in archive.infolist()))
    sheets = _sheets(path, options.sheet)
    if options.sheet not in (None, *sheets):
        raise ValueError(f"there is no sheet {options.sheet!r}. Choose from {list(sheets)}.")
    held = {name: list(chain(*map(dict.values, cells.values()))) for name, cells in sheets.items()}
    with_numbers = [name for name in sheets if any(map(_is_number, held[name]))]
    if len(with_numbers) > 1:
        raise ValueError(f"it has the sheets {with_numbers}. Choose one with --sheet.")
    name = options.sheet or (with_numbers or list(sheets))[0]
    cells = sheets[name]
    if not any(isinstance(value, str) and NUMBER.fullmatch(value) for value in held[name]):
        options = replace(options, decimal=".")  # Only numbers typed as text can be in doubt.
    columns = sorted(set(chain(*cells.values())))
    check_size(path, 8 * len(cells) * len(columns))

    def spell(value: object) -> str:
        return str(value).replace(".", options.decimal or ".") if _is_number(value) else str(value)

    values = {number: [row.get(column) for column in columns] for number, row in cells.items()}
    text = {n: [spell(row.get(column, "")) for column in columns] for n, row in cells.items()}
    recording = from_grid(text, options, values)
    if len(sheets) > 1 and options.sheet is None:
        recording.notes.insert(0, f"Read the sheet {name!r}, the only one with numbers.")
    rows = [number for number in cells if number > options.skip_rows]

    def place(row: int, column: str) -> tuple[int, int]:
        i = recording._original.positions[column]
        return (rows[i], columns[row - 1]) if options.transpose else (row, columns[i])

    return replace(recording, _format="xlsx", _sheet=(name, place))


def _sheets(path: Path, wanted: str | None) -> dict[str, Cells]:
    """List every sheet, and load the cells of the `wanted` one, or of all.

    Calamine reads every kind of workbook, but hides errors such as #DIV/0!, and holds the whole
    rectangle up to the furthest cell. So it gets only what openpyxl cannot open.
    """
    with suppress(Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if found := load_workbook(file, read_only=True, data_only=True).worksheets:
            for sheet in found:
                sheet.reset_dimensions()
            return {s.title: _filled(s.values) if wanted in (None, s.title) else {} for s in found}
    book = CalamineWorkbook.from_filelike(BytesIO(path.read_bytes()))
    names = [name for name in book.sheet_names if wanted in (None, name)]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    loaded = {s.name: _filled(s.iter_rows(), s.start[1] + 1) for s in sheets if s.start}
    return {name: loaded.get(name, {}) for name in book.sheet_names}


def _filled(rows: Any, first: int = 1) -> Cells:
    cells = ({i: _as_typed(v) for i, v in enumerate(r, first) if v not in (None, "")} for r in rows)
    return {number: row for number, row in enumerate(cells, 1) if row}


def _as_typed(value: Any) -> Any:
    """Calamine gives 7 as 7.0, and a time at midnight as a bare date."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**SHEET_DIGITS:
        return int(value)
    is_midnight = type(value) is datetime.date
    return datetime.datetime.combine(value, datetime.time()) if is_midnight else value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def write_sheet(path: Path, result: Result) -> None:
    """Write a workbook. Text is marked as text, so it is never run as a formula."""
    if result.kind == "cleaned" and result.like._suffix == path.suffix:
        write_edited(path, result)
        return
    if result.kind == "cleaned" and result.like._sheet:
        warnings.warn(f"{path.name} is the table alone, not the whole workbook.", stacklevel=1)
    if (n_rows := len(result.like.table)) > _MAX_ROWS:
        raise ValueError(f"a sheet holds {_MAX_ROWS:,} rows, not {n_rows:,}. Use --format csv.")
    book, buffer = Workbook(write_only=True), BytesIO()
    with closing(book.create_sheet("Sheet1")) as sheet:
        pieces = (zip(*columns, strict=True) for columns in result.pieces(_carried))
        for row in chain([result.headings()], chain.from_iterable(pieces)):
            sheet.append([_written(sheet, value) for value in row])
    book.save(buffer)
    path.write_bytes(buffer.getvalue())


def _carried(column: pd.Series) -> list[Any]:
    values = python_values(column)
    return values if all(map(_fits, values)) else [v if v is None else str(v) for v in values]


def _fits(value: Any) -> bool:
    """Whether a sheet has a type that holds this value exactly."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= SHEET_DIGITS
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        finer = ("microsecond", "microseconds", "nanosecond", "nanoseconds")
        in_milliseconds = not any(getattr(value, unit, 0) % 1000 for unit in finer)
        is_local = getattr(value, "tzinfo", None) is None
        return in_milliseconds and is_local and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    return value is None or isinstance(value, str | float)


def _written(sheet: Any, value: Any) -> Any:
    if isinstance(value, float):  # openpyxl would round it to 16 digits, and drop an infinity.
        cell = WriteOnlyCell(sheet, None if math.isnan(value) else repr(float(value)))
        cell.data_type = "s" if math.isinf(value) else "n"
        return cell
    if not isinstance(value, str):
        return value
    if len(value) > _MAX_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value):
        raise ValueError(f"a cell cannot hold {short(value)!r}. Use --format csv.")
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"
    return cell

"""Read a sheet of a workbook, and write one whose cells keep their types and number formats."""

import datetime
import math
import warnings
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from python_calamine import CalamineWorkbook, SheetTypeEnum

from .._cells import NUMBER, short
from .._recording import Options, Recording
from .._result import SHEET_DIGITS, Cell, Result, python_values
from .._tables import Grid, from_grid

_MAX_ROWS = 2**20 - 1
_MAX_CHARACTERS = 2**15 - 1
_FIRST_YEAR = 1900


def read_sheet(path: Path, options: Options) -> Recording:
    """Read one sheet of a workbook."""
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None and options.sheet not in names:
        raise ValueError(f"there is no sheet {options.sheet!r}. Choose from {names}.")
    wanted = names if options.sheet is None else [options.sheet]
    sheets = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in wanted}
    with_numbers = [name for name in wanted if any(map(_is_number, chain(*sheets[name])))]
    name, *others = with_numbers or wanted
    if others:
        raise ValueError(f"it has the sheets {[name, *others]}. Choose one with --sheet.")
    values = [list(map(_as_typed, row)) for row in sheets[name]]
    cells = cache(partial(_cells, path, name, values))
    if any("" in row for row in values):  # Calamine shows an error such as #DIV/0! as empty.
        values = [["" if cell.value is None else cell.value for cell in row] for row in cells()]
    if not any(isinstance(v, str) and NUMBER.fullmatch(v) for row in values for v in row):
        options = replace(options, decimal=".")  # Only numbers typed as text can be in doubt.

    def spell(value: object) -> str:
        return str(value).replace(".", options.decimal or ".") if _is_number(value) else str(value)

    recording = from_grid([list(map(spell, row)) for row in values], options, cells)
    if len(wanted) > 1:
        recording.notes.insert(0, f"Read the sheet {name!r}, the only one with numbers.")
    return replace(recording, _format="xlsx")


def _as_typed(value: Any) -> Any:
    """Calamine gives 7 as 7.0, and a time at midnight as a bare date."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**SHEET_DIGITS:
        return int(value)
    is_midnight = type(value) is datetime.date
    return datetime.datetime.combine(value, datetime.time()) if is_midnight else value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _cells(path: Path, sheet: str, values: Grid) -> list[list[Cell]]:
    """Add number formats and errors to the values. Only openpyxl, which is slower, sees them."""
    cells = [[Cell(None if value == "" else value) for value in row] for row in values]
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return cells
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions that we do not use
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        rows = book[sheet].iter_rows(1, len(cells), 1, len(cells[0]))
        for ours, theirs in zip(cells, rows, strict=False):
            for i, cell in enumerate(theirs):
                if cell.data_type == "e":
                    ours[i] = Cell(cell.value, is_error=True)
                elif ours[i].value is not None:
                    ours[i] = Cell(ours[i].value, cell.number_format)
    return cells


def write_sheet(path: Path, result: Result) -> None:
    """Write a workbook of one sheet. Text is marked as text, so it is never run as a formula."""
    if (n_rows := len(result.like.table)) > _MAX_ROWS:
        raise ValueError(f"a sheet holds {_MAX_ROWS:,} rows, not {n_rows:,}. Use --format csv.")
    book, buffer = Workbook(write_only=True), BytesIO()
    sheet = book.create_sheet("Sheet1")
    try:
        sheet.append([_written(sheet, heading) for heading in result.headings()])
        for columns in result.pieces(_carried):
            for row in zip(*map(partial(_column, sheet), columns), strict=True):
                sheet.append(row)
        sheet.close()
    except BaseException:
        with suppress(Exception):  # Left open, it would print a traceback when it is collected.
            sheet.close()
        raise
    book.save(buffer)
    path.write_bytes(buffer.getvalue())


def _carried(column: pd.Series) -> list[Any]:
    if isinstance(column.iloc[0], Cell):
        return column.tolist()
    values = python_values(column)
    if all(map(_fits, values)):
        return values
    return [None if value is None else str(value) for value in values]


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


def _column(sheet: Any, values: np.ndarray | list[Any]) -> Iterable[Any]:
    if isinstance(values, np.ndarray):  # a computed signal, for which 16 digits are plenty
        return (None if math.isnan(value) else value for value in values.tolist())
    return (_written(sheet, value) for value in values)


def _written(sheet: Any, content: Any) -> Any:
    source = content if isinstance(content, Cell) else Cell(content)
    value = source.value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float):  # openpyxl would round it to 16 digits, and drop an infinity.
        cell = WriteOnlyCell(sheet, repr(float(value)))
        cell.data_type = "n" if math.isfinite(value) else "s"
    elif isinstance(value, str):
        if len(value) > _MAX_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(value):
            raise ValueError(f"a cell cannot hold {short(value)!r}. Use --format csv.")
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "e" if source.is_error else "s"
    else:
        cell = WriteOnlyCell(sheet, value)
    if source.number_format != "General":
        cell.number_format = source.number_format
    return cell

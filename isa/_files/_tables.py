"""Read delimited text, spreadsheets and Parquet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from ._cells import NUMBER, short, tidy, typed
from ._layout import HEAD, Layout, filled_rows, find_layout
from ._recording import Options, Recording, check_size, check_width

MAX_TEXT_BYTES = 8 * 2**30
SPACES = " "


def read_text(path: Path, options: Options) -> Recording:
    """Read text whose cells are separated by one character, or by runs of white space."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"text files are limited to {MAX_TEXT_BYTES >> 30} GiB. Save it as NPY.")
    with path.open(encoding=options.encoding) as file:
        lines = list(file) if options.transpose else _head(file, options.skip_rows)
    separator = options.separator or _find_separator(lines[options.skip_rows :], options.decimal)
    # NumPy and others write the header as a comment.
    grid = _split((line.removeprefix("# ") for line in lines), separator)
    if options.transpose:
        return _from_grid(grid, options)
    layout = find_layout(filled_rows(grid, options.skip_rows), options)
    body = _parse(path, separator, layout, max(map(len, grid[layout.first_row - 1 :])), options)
    recording = _finish(body, layout, options)
    if separator == SPACES and (gaps := body.loc[recording.table.index].iloc[:, -1].isna()).any():
        raise ValueError(f"row {gaps.idxmax()} has too few cells. Write NA where one is missing.")
    return recording


def read_sheet(path: Path, options: Options) -> Recording:
    """Read one sheet of a workbook."""
    with pd.ExcelFile(path, engine="calamine") as book:
        names = [str(name) for name in book.sheet_names]
        if options.sheet is not None and options.sheet not in names:
            raise ValueError(f"there is no sheet {options.sheet!r}. Choose from {names}.")
        wanted = names if options.sheet is None else [options.sheet]
        sheets = pd.read_excel(book, wanted, header=None, dtype=str, na_filter=False)
    filled = [name for name in wanted if not sheets[name].empty] or wanted[:1]
    if len(filled) > 1:
        raise ValueError(f"it has several sheets, {filled}. Choose one with --sheet.")
    # The point is how stored numbers were just spelt, so 1.234 is never a thousand here.
    options = replace(options, decimal=None)
    return _from_grid(sheets[filled[0]].to_numpy().tolist(), options)


def read_parquet(path: Path, options: Options) -> Recording:
    """Read a Parquet file. An index that was saved with it becomes a column."""
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    check_size(size.num_rows * size.num_columns)
    body = pd.read_parquet(path)
    body = body.reset_index(drop=body.index.names == [None]).set_axis(range(1, len(body) + 1))
    if options.transpose:
        return _from_grid(body.astype(str).to_numpy().tolist(), options)
    check_width(body.shape[1])
    return _finish(body, Layout(1, list(map(tidy, body)), body.shape[1], None, []), options)


def _head(lines: Iterable[str], skip_rows: int) -> list[str]:
    head = list(islice(lines, skip_rows + HEAD))
    if any("\0" in line for line in head[:1]):
        raise ValueError("it is not text in this encoding. For UTF-16, pass --encoding utf-16.")
    return head


def _split(lines: Iterable[str], separator: str) -> list[list[str]]:
    if separator == SPACES:
        lines = (" ".join(line.split()) for line in lines)
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """Of the characters that split most rows, take the first that yields the most numbers."""
    lines = [line[:1000] for line in lines if line.strip()][:HEAD]
    lines = lines[len(lines) // 2 :]
    if "\t" not in "".join(lines) and all(map(_is_spaced_numbers, lines)):
        return SPACES

    def split(separator: str) -> list[list[str]]:
        rows = [row for row in _split(lines, separator) if len(row) > 1]
        return rows if 2 * len(rows) > len(lines) else []

    def count_numbers(separator: str) -> int:
        return sum(bool(NUMBER.fullmatch(cell.strip())) for row in split(separator) for cell in row)

    found = [separator for separator in "\t;|," if separator != decimal and split(separator)]
    return max(found, key=count_numbers, default=SPACES if split(SPACES) else "\t")


def _is_spaced_numbers(line: str) -> bool:
    cells = line.split()
    return len(cells) > 1 and all(
        NUMBER.fullmatch(cell) and cell.strip(",") == cell for cell in cells
    )


def _parse(
    path: Path, separator: str, layout: Layout, width: int, options: Options
) -> pd.DataFrame:
    """Read the body with pandas, keeping empty rows so that the index holds true row numbers."""
    try:
        with path.open(encoding=options.encoding) as file:
            body = pd.read_csv(
                file,
                sep=r"\s+" if separator == SPACES else separator,
                decimal=layout.decimal or ".",
                names=range(width if separator == SPACES else max(width, layout.width)),
                index_col=False,
                skiprows=layout.first_row - 1,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],  # A row of NA is a sample, unlike an empty row.
                low_memory=False,
            )
    except pd.errors.ParserError as error:
        if row := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(int(row[1]), layout.width) from None
        if row := re.search(r"string starting at row (\d+)", str(error)):
            raise ValueError(f"a quote that opens in row {int(row[1]) + 1} never closes.") from None
        raise
    return body.set_axis(body.index + layout.first_row)


def _too_many_cells(row: int, width: int) -> ValueError:
    return ValueError(
        f"row {row} has more than the {width} cells of the table's first row. Look for a stray "
        "separator or a missing name, or check --separator and --decimal."
    )


def _from_grid(grid: list[list[str]], options: Options) -> Recording:
    if options.transpose:
        filled = (row for row in grid[options.skip_rows :] if any(row))
        grid = [list(column) for column in zip_longest(*filled, fillvalue="")]
        options = replace(options, skip_rows=0)
    layout = find_layout(filled_rows(grid[: options.skip_rows + HEAD], options.skip_rows), options)
    body = pd.DataFrame(grid, index=range(1, len(grid) + 1)).loc[layout.first_row :]
    return _finish(body.mask(body == ""), layout, options)


def _finish(body: pd.DataFrame, layout: Layout, options: Options) -> Recording:
    """Name and type the columns, and leave out what is not a sample."""
    body = body.dropna(how="all")
    if (surplus := body.iloc[:, layout.width :].notna().any(axis=1)).any():
        raise _too_many_cells(surplus.idxmax(), layout.width)
    if body.shape[1] < layout.width:
        raise ValueError(
            f"the header has {layout.width} names for {body.shape[1]} columns. Put names that "
            f"hold spaces in quotes, or pass --skip-rows {layout.first_row - 1}."
        )
    body, footer = _without_footer(body)
    given = layout.names or [""] * layout.width
    kept = [i for i, name in enumerate(given) if name or body.iloc[:, i].notna().any()]
    columns, faults = {}, {}
    for position, name in zip(kept, unique_names([given[i] for i in kept]), strict=True):
        column = body.iloc[:, position].rename(name)
        columns[name], fault = typed(column, layout.decimal, options.missing)
        if fault:
            at_top = layout.names is None and fault.startswith(f"row {layout.first_row},")
            faults[name] = fault + " If that row holds names, pass --header." * at_top
    table = pd.DataFrame(columns)
    notes = [*layout.notes, *footer]
    return Recording(table, notes=notes, _named=layout.names is not None, _faults=faults)


def _without_footer(body: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    while len(body) > 2 and body.shape[1] > 1 and (kind := _footer_kind(body)):
        notes.append(f"Skipped row {body.index[-1]}, which is {kind}.")
        body = body.iloc[:-1]
    return body, notes[::-1]


def _footer_kind(body: pd.DataFrame) -> str | None:
    last = body.iloc[-1]
    label = tidy(last.iloc[0])
    if last.iloc[1:].isna().all() and pd.notna(last.iloc[0]) and not NUMBER.fullmatch(label):
        return f"a remark below the table ({short(label)!r})"
    summary = re.fullmatch(r"(grand )?totals?:?|sum:?|mean:?|average:?", label, re.IGNORECASE)
    if summary and not (body.iloc[:-1, 0] == last.iloc[0]).any():
        return f"a summary ({label!r})"
    numbers = body.select_dtypes("number").loc[:, last.notna()]
    with np.errstate(all="ignore"):
        sums = numbers.iloc[:-1].sum()
    if len(body) > 10 and sums.any() and np.allclose(numbers.iloc[-1], sums, rtol=1e-9, atol=0):
        return "the sum of the rows above"
    return None


def unique_names(names: list[str]) -> list[str]:
    """Give nameless and repeated columns their number."""
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name or 'column'} {number}"
        for number, name in enumerate(names, 1)
    ]

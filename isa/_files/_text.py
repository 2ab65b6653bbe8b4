"""Read delimited text: find its layout in the first rows, then let pandas parse the rest."""

import csv
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pandas as pd

from ._cells import NUMBER
from ._layout import HEAD, Layout, filled_rows, find_layout
from ._recording import Options, Recording, check_shape
from ._tables import from_body, from_grid, too_many_cells

MAX_TEXT_BYTES = 8 * 2**30
SPACES = " "


def read_text(path: Path, options: Options) -> Recording:
    """Read text whose cells are separated by one character, or by runs of white space."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"text files are limited to {MAX_TEXT_BYTES >> 30} GiB. Save it as NPY.")
    with path.open(encoding=options.encoding) as file:
        lines = list(file) if options.transpose else _head(file, options.skip_rows)
    separator = options.separator or _find_separator(lines[options.skip_rows :], options.decimal)
    if lines and not options.transpose:
        n_rows = path.stat().st_size * len(lines) // sum(map(len, lines))
        check_shape(n_rows, len(_split(lines[-1:], separator)[0]))
    # NumPy and others write the header as a comment.
    grid = _split((line.removeprefix("# ") for line in lines), separator)
    if options.transpose:
        return from_grid(grid, options)
    layout = find_layout(filled_rows(grid, options.skip_rows), options)
    body = _parse(path, separator, layout, max(map(len, grid[layout.first_row - 1 :])), options)
    recording = from_body(body, layout, options)
    if separator == SPACES and (gaps := body.loc[recording.table.index].iloc[:, -1].isna()).any():
        raise ValueError(f"row {gaps.idxmax()} has too few cells. Write NA where one is missing.")
    return recording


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
            raise too_many_cells(int(row[1]), layout.width) from None
        if row := re.search(r"string starting at row (\d+)", str(error)):
            raise ValueError(f"a quote that opens in row {int(row[1]) + 1} never closes.") from None
        raise
    return body.set_axis(body.index + layout.first_row)

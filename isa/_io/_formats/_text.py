"""Read delimited text: find its layout in the first rows, then let pandas parse the rest."""

import csv
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._cells import LARGEST_EXACT, NUMBER
from .._layout import HEAD, find_layout
from .._recording import Options, Recording, check_size, check_width, most_bytes
from .._tables import from_body, from_grid, too_many_cells

SPACES = " "
COMPRESSED = (".gz", ".bz2", ".xz")

_IN_SINGLE_QUOTES = re.compile(r"'[^']*'([\s,;|]+'[^']*')+\s*")


def read_text(path: Path, options: Options) -> Recording:
    """Read text whose cells are separated by one character, or by runs of white space."""
    check_unpacked(path)
    with open_text(path, options.encoding) as file:
        lines = list(islice(file, None if options.transpose else options.skip_rows + HEAD))
    if any("\0" in line for line in lines[:1]):
        raise UnicodeError
    if any(line.lower().startswith("@relation ") for line in lines):
        raise ValueError("it is an ARFF file, not a plain table. End its name with .arff.")
    quote = "'" if any(map(_IN_SINGLE_QUOTES.fullmatch, lines)) else '"'
    below = lines[options.skip_rows :]
    separator = options.separator or _find_separator(below, quote, options.decimal)
    # NumPy and others write the header as a comment.
    grid = _split((line.removeprefix("# ") for line in lines), separator, quote)
    rows, options = dict(enumerate(grid, 1)), replace(options, separator=separator)
    if options.transpose:
        return from_grid(rows, options)
    check_width(max(map(len, grid), default=0))
    layout = find_layout(rows, options)
    width = max(map(len, grid[layout.first_row - 1 :]))

    def parse(**how: Any) -> pd.DataFrame:
        with open_text(path, options.encoding) as file:
            try:
                body = pd.read_csv(
                    file,
                    sep=r"\s+" if separator == SPACES else separator,
                    quotechar=quote,
                    names=range(width if separator == SPACES else max(width, layout.width)),
                    index_col=False,
                    skiprows=layout.first_row - 1,
                    skip_blank_lines=False,  # so that the index holds true row numbers
                    keep_default_na=False,
                    low_memory=False,
                    **how,
                )
            except pd.errors.ParserError as error:
                raise _naming_row(error, layout.width) from None
        return body.set_axis(body.index + layout.first_row)

    # A row of NA is a sample, unlike an empty row.
    parsed = {"decimal": layout.decimal or ".", "na_values": [""], "skipinitialspace": True}
    body = parse(**parsed, dtype=dict.fromkeys(layout.lists, str))
    largest = body.select_dtypes("floating").abs().max()
    if rounded := largest.index[largest.between(LARGEST_EXACT, float("inf"), "left")].tolist():
        body = parse(**parsed, dtype=dict.fromkeys(rounded + layout.lists, str))
    padded = _is_padded(below, separator, quote)
    recording = from_body(
        body, layout, options, lambda: parse(dtype="string", skipinitialspace=padded)
    )
    if separator == SPACES and (gaps := body.loc[recording.table.index].iloc[:, -1].isna()).any():
        raise ValueError(f"row {gaps.idxmax()} has too few cells. Write NA where one is missing.")
    if (last := body.index[-1]) in recording.table.index and pd.isna(body.iloc[-1, -1]):
        with open_text(path, options.encoding) as file:
            (line,) = deque(file, maxlen=1)
        if not line.endswith(("\n", "\r")) and len(_split([line], separator, quote)[0]) < width:
            warnings.warn(f"{path} seems truncated: it ends inside row {last}.", stacklevel=1)
    return recording


def open_text(path: Path, encoding: str) -> Any:
    """Open text, which may be compressed or the only file in a ZIP archive."""
    if path.suffix.lower() == ".zip":
        return only_member(path).open(encoding=encoding, newline="")
    return np.lib.npyio.DataSource().open(str(path), "rt", encoding, newline="")


def check_unpacked(path: Path) -> None:
    """Refuse text that is too long, without holding it or going past the limit."""
    with open_text(path, "ascii") as file:
        file.buffer.seek(limit := most_bytes(path))
        check_size(path, limit + len(file.buffer.read(1)))


def only_member(path: Path) -> zipfile.Path:
    """Find the one file in an archive, overlooking folders and what macOS adds."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
    if len(names) != 1:
        raise ValueError(f"it is a ZIP archive of {len(names)} files. Unpack the one to read.")
    return zipfile.Path(path, names[0])


def _split(lines: Iterable[str], separator: str, quote: str) -> list[list[str]]:
    if separator == SPACES:
        lines = (" ".join(line.split()) for line in lines)
    return list(csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True))


def _find_separator(lines: list[str], quote: str, decimal: str | None) -> str:
    """Of the characters that split most rows, take the first that yields the most numbers."""
    lines = [line[:1000] for line in lines if line.strip()][:HEAD]
    lines = lines[len(lines) // 2 :]
    if "\t" not in "".join(lines) and all(map(_is_spaced_numbers, lines)):
        return SPACES

    def split(separator: str) -> list[list[str]]:
        rows = [row for row in _split(lines, separator, quote) if len(row) > 1]
        return rows if 2 * len(rows) > len(lines) else []

    def count_numbers(separator: str) -> int:
        return sum(bool(NUMBER.fullmatch(cell.strip())) for row in split(separator) for cell in row)

    is_taken = decimal == "," and quote not in "".join(lines)
    found = [separator for separator in ("\t;|" if is_taken else "\t;|,") if split(separator)]
    return max(found, key=count_numbers, default=SPACES if split(SPACES) else "\t")


def _is_spaced_numbers(line: str) -> bool:
    cells = line.split()
    return len(cells) > 1 and all(
        NUMBER.fullmatch(cell) and cell.strip(",") == cell for cell in cells
    )


def _is_padded(lines: list[str], separator: str, quote: str) -> bool:
    """Whether a space after a separator is layout, and not the start of a cell's text."""
    text = "".join(lines)
    mostly = 2 * text.count(f"{separator} ") > text.count(separator)
    return mostly or bool(re.search(f"{re.escape(separator)} +{quote}[^{quote},;\r\n]", text))


def _naming_row(error: Exception, width: int) -> Exception:
    if row := re.search(r"fields in line (\d+)", str(error)):
        return too_many_cells(int(row[1]), width)
    if row := re.search(r"string starting at row (\d+)", str(error)):
        return ValueError(f"a quote that opens in row {int(row[1]) + 1} never closes.")
    return error

"""Find the table in a sheet's first rows: its title, header, units and first row of data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ._cells import MISSING, NUMBER, decimal_mark, short, tidy
from ._recording import Options, check_width

Rows = dict[int, list[str]]  # row number, from 1 -> cells; empty rows are left out

HEAD = 200  # rows that are looked at
_UNIT = re.compile(
    r"[\[(].*[\])]|[-1%]|.*[/°].*|[kcmnμ]?(s|m|g|V|A|Hz|Pa|l|L|N|W|T|S)|sec|min|h|deg|dB|a\.?u\.?"
)


@dataclass(frozen=True)
class Layout:
    """Where the data start, and what their columns are called."""

    first_row: int
    names: list[str] | None
    width: int
    decimal: str | None
    notes: list[str]


def filled_rows(grid: list[list[str]], skip_rows: int) -> Rows:
    """Number and tidy the rows that hold anything."""
    check_width(max(map(len, grid), default=0))
    rows = {
        number: list(map(tidy, row)) for number, row in enumerate(grid, 1) if number > skip_rows
    }
    return {number: row for number, row in rows.items() if any(row)}


def find_layout(rows: Rows, options: Options) -> Layout:
    """Work out the layout from the first rows, or raise where they could be read in two ways."""
    if not rows:
        raise ValueError("there is no data in it.")
    body = list(rows.values())[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    shape = _Shape(body, width, {*MISSING, *options.missing})
    header = _header_row(rows, shape, options)
    below = [number for number in rows if number > (header or 0)]
    if header:
        first = next((n for n in below if not shape.is_label(rows[n])), None)
    else:
        first = min(rows) if options.header is False else shape.first_data_row(rows)
    if first is None:
        raise ValueError("there are no rows of data below the header.")
    skipped = [number for number in rows if number < first and number != header]
    notes = [f"Skipped row {n}, which is not data: {_quote(rows[n])}" for n in skipped]
    if len(notes) > 3:
        notes = [f"Skipped {len(notes)} rows that are not data, above row {first}."]
    data = (cell for number, row in rows.items() if number >= first for cell in row)
    names = rows[header] if header else None
    decimal = options.decimal or decimal_mark(data)
    return Layout(first, names, len(names) if names else width, decimal, notes)


class _Shape:
    """Which columns the body of a table fills, and which of those hold numbers."""

    def __init__(self, body: list[list[str]], width: int, missing: set[str]) -> None:
        self.missing = missing
        cells = [
            [row[i] for row in body if row[i:] and row[i] not in missing] for i in range(width)
        ]
        self.used = [i for i, column in enumerate(cells) if column]
        self.numeric = [i for i in self.used if 2 * _count_numbers(cells[i]) >= len(cells[i])]

    def at_numbers(self, row: list[str]) -> list[str]:
        """The cells that a row has where the body has numbers."""
        return [row[i] for i in self.numeric if row[i:] and row[i] not in self.missing]

    def is_full(self, row: list[str]) -> bool:
        """Whether a row fills most of the columns, unlike a title."""
        filled = sum(bool(row[i]) for i in self.used if row[i:])
        return 2 * (filled + (not row[0])) > len(self.used) and filled > 0

    def is_label(self, row: list[str]) -> bool:
        """Whether a row has mainly text where the body has numbers, as names and units do."""
        cells = self.at_numbers(row)
        return 2 * _count_numbers(cells) < len(cells)

    def first_data_row(self, rows: Rows) -> int | None:
        """The first row with numbers in most of the places where the body has them."""
        counts = {number: _count_numbers(self.at_numbers(row)) for number, row in rows.items()}
        enough = min(len(self.numeric) // 2 + 1, max(counts.values()))
        return next((n for n in rows if counts[n] >= enough and self.numeric), None)


def _header_row(rows: Rows, shape: _Shape, options: Options) -> int | None:
    if options.header is False:
        return None
    first = shape.first_data_row(rows)
    if first is None:
        return next((number for number, row in rows.items() if shape.is_full(row)), min(rows))
    above = [n for n in rows if n < first and shape.is_full(rows[n]) and shape.is_label(rows[n])]
    if above:
        # Units and group names repeat or leave gaps; of equally good rows, titles come first.
        return max(above, key=lambda n: (not _is_units(rows[n]), len(set(rows[n]) - {""}), n))
    if options.header:
        return first
    _check_headerless(rows, first, shape)
    return None


def _check_headerless(rows: Rows, first: int, shape: _Shape) -> None:
    if first - 1 in rows and not rows[first - 1][0].startswith(("#", "%", "`", "sep=")):
        raise ValueError(
            f"row {first - 1} ({_quote(rows[first - 1])}) does not match the columns below it. "
            f"If it is a title, pass --skip-rows {first - 1}. If it is the header, check "
            "--separator and --decimal."
        )
    top, *rest = (shape.at_numbers(row) for number, row in rows.items() if number >= first)
    counting = all(map(str.isdecimal, top)) and all(int(a) < int(b) for a, b in pairwise(top))
    if len(top) > 1 and counting and not any(all(map(str.isdecimal, row)) for row in rest):
        raise ValueError(
            f"row {first} ({_quote(rows[first])}) could be names or data. "
            "Pass --header or --no-header."
        )


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _is_units(row: list[str]) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row) > sum(map(bool, row))


def _quote(row: list[str]) -> str:
    return repr(short(" | ".join(filter(None, row))))

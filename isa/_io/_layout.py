"""Find the table in a sheet's first rows: its title, header, units and first row of data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

from ._cells import MISSING, NUMBER, are_lists, decimal_mark, short, tidy
from ._recording import AmbiguityError, Options

Rows = dict[int, list[str]]  # row number, from 1 -> cells; empty rows are left out

HEAD = 200  # rows that are looked at
_LEAST_AXIS = 10  # fewer measurements could step evenly by chance
_UNIT = re.compile(
    r"[\[(].*[\])]|[-1%]|.*[/°].*|[kcmnμ]?(s|m|g|V|A|Hz|Pa|l|L|N|W|T|S)|sec|min|h|deg|dB|a\.?u\.?"
)


@dataclass(frozen=True)
class Layout:
    """Where the data start, and what their columns are called."""

    first_row: int
    headings: list[str] | None  # the header's cells, as the file spells them
    width: int
    decimal: str | None
    notes: list[str]
    lists: list[int]  # the columns whose commas part the items of a list
    row_names: bool  # whether the first column is R's, for which the header has no cell


def find_layout(grid: Rows, options: Options) -> Layout:
    """Work out the layout from the first rows, or raise where they could be read in two ways."""
    head = islice((number for number in grid if number > options.skip_rows), HEAD)
    rows = {number: row for number in head if any(row := list(map(tidy, grid[number])))}
    if not rows:
        raise ValueError("there is no data in it.")
    sheet = _Sheet(rows, {*MISSING, *options.missing})
    if options.header is False:
        header, first = None, min(rows)
    elif header := sheet.header_row(insist=bool(options.header)):
        first = sheet.first_row_below(header)
    else:
        first = sheet.first_row_without_header()
    skipped = [number for number in rows if number < first and number != header]
    notes = [f"Skipped row {n}, which is not data: {_quote(rows[n])}" for n in skipped]
    if len(notes) > 3:
        notes = [f"Skipped {len(notes)} rows that are not data, above row {first}."]
    data = [row for number, row in rows.items() if number >= first]
    columns = [set(cells) - sheet.missing for cells in zip_longest(*data, fillvalue="")]
    lists = [i for i, cells in enumerate(columns) if are_lists(cells, options.decimal)]
    decimal = options.decimal or decimal_mark(columns, options.separator)
    row_names = bool(header and _has_row_names(rows[header], data))
    headings = [""] * row_names + grid[header] if header else None
    width = len(headings) if headings else sheet.width
    return Layout(first, headings, width, decimal, notes, lists, row_names)


class _Sheet:
    """Judges the top rows by the later half, which shows where the table has numbers."""

    def __init__(self, rows: Rows, missing: set[str]) -> None:
        self.rows, self.missing = rows, missing
        body = list(rows.values())[len(rows) // 2 :]
        self.width = Counter(map(len, body)).most_common(1)[0][0]
        columns = [
            [cell for cell in column if cell not in missing]
            for column in zip_longest(*body, fillvalue="")
        ]
        self.used = [i for i, cells in enumerate(columns[: self.width]) if cells]
        self.numeric = [i for i in self.used if 2 * _count_numbers(columns[i]) >= len(columns[i])]
        # The first row with numbers in most of those places, if there are any.
        counts = {number: _count_numbers(self._at_numbers(number)) for number in rows}
        enough = max(1, min(len(self.numeric) // 2 + 1, max(counts.values())))
        self.surely_data = next((number for number in rows if counts[number] >= enough), None)

    def header_row(self, insist: bool) -> int | None:
        """Find the row that names the columns, among titles, group names and units."""
        full = [number for number in self.rows if self._is_full(number)]
        labels = [n for n in full if n < (self.surely_data or 0) and self._is_label(n)]
        if not labels:
            return min(full or self.rows) if insist or self.surely_data is None else None
        best = max(map(self._merit, labels))
        header, *rivals = (number for number in labels if self._merit(number) == best)
        if rivals and not insist and not _is_units(self.rows[rivals[0]]):
            raise AmbiguityError(
                f"row {header} ({_quote(self.rows[header])}) and row {rivals[0]} could both be the "
                f"header. Pass --header for the first, or --skip-rows {header} for the second.",
                header=True,
            )
        return header

    def first_row_below(self, header: int) -> int:
        """Pass over the rows of units below the header."""
        for number in (number for number in self.rows if number > header):
            words_only = not _count_numbers(self._at_numbers(number))
            if not (self._is_label(number) and (words_only or _is_units(self.rows[number]))):
                return number
        raise ValueError("there are no rows of data below the header.")

    def first_row_without_header(self) -> int:
        """Find the first row, making sure that no header is being mistaken for a title or data."""
        first = self.surely_data or 0
        while first - 1 in self.rows and self._is_all_numbers(first - 1):
            first -= 1
        above = self.rows.get(first - 1)
        if above and not above[0].startswith(("#", "%", "`", "sep=")):
            raise AmbiguityError(
                f"row {first - 1} ({_quote(above)}) does not match the columns below it. If it is "
                f"a title, pass --skip-rows {first - 1}. If it holds names, pass --header, and "
                "check --separator and --decimal.",
                skip_rows=first - 1,
            )
        if _may_be_names(*(self._at_numbers(number) for number in self.rows if number >= first)):
            raise AmbiguityError(
                f"row {first} ({_quote(self.rows[first])}) could be names or data. "
                "Pass --header or --no-header.",
                header=True,
            )
        return first

    def _at_numbers(self, number: int) -> list[str]:
        row = self.rows[number]
        return [row[i] for i in self.numeric if i < len(row) and row[i] not in self.missing]

    def _is_full(self, number: int) -> bool:
        """Whether a row fills most of the columns, unlike a title. An index may be unnamed."""
        row = self.rows[number]
        filled = sum(bool(row[i]) for i in self.used if i < len(row))
        return filled > 0 and 2 * (filled + (not row[0])) > len(self.used)

    def _is_label(self, number: int) -> bool:
        cells = self._at_numbers(number)
        return 2 * _count_numbers(cells) < len(cells)

    def _is_all_numbers(self, number: int) -> bool:
        cells = self._at_numbers(number)
        return len(self.rows[number]) == self.width and 0 < _count_numbers(cells) == len(cells)

    def _merit(self, number: int) -> tuple[bool, int, bool]:
        """A header fits the table, repeats no name, and has no gap below it."""
        row = self.rows[number]
        words = {cell for cell in row if cell and not NUMBER.fullmatch(cell)}
        return not any(row[self.width :]), len(words), number + 1 in self.rows


def _has_row_names(header: list[str], data: list[list[str]]) -> bool:
    """Whether each row has a name or number of its own before the cells that the header names."""
    if len(header) < 2 or any(len(row) != len(header) + 1 for row in data):
        return False
    names = [row[0] for row in data]
    measured = any(NUMBER.fullmatch(name) and not name.isdecimal() for name in names)
    return len(set(names)) == len(names) and not measured and any(row[-1] for row in data)


def _is_axis(cells: list[str]) -> bool:
    """Whether many numbers move in nearly even steps, as the wavelengths of a spectrum do."""
    if len(cells) < _LEAST_AXIS or not all(re.fullmatch(r"\d+([.,]\d+)?", c) for c in cells):
        return False
    steps = [b - a for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells)]
    return all(steps) and all(0.5 < b / a < 2 for a, b in pairwise(steps))


def _may_be_names(top: list[str], *rest: list[str]) -> bool:
    """Whether numbers count upwards, as years and wavelengths do, unlike the rows below them."""
    if _is_axis(top) and not any(map(_is_axis, rest)):
        return True
    top = [cell.strip("()") for cell in top]  # (1), (2), (3) number the columns of many tables
    if len(top) < 2 or not all(map(str.isdecimal, top)):
        return False
    rising = all(int(a) < int(b) for a, b in pairwise(top))
    from_zero = len(top) > 2 and list(map(int, top)) == list(range(len(top)))
    return from_zero or (rising and not any(all(map(str.isdecimal, row)) for row in rest))


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _is_units(row: list[str]) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row) > sum(map(bool, row))


def _quote(row: list[str]) -> str:
    return repr(short(" | ".join(filter(None, row))))

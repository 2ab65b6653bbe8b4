"""Turn cells of text into numbers, or say which cell is not one."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain

import pandas as pd

from estimators._core.data import gap_codes

from ._formulas import unguarded
from ._recording import AmbiguityError, Fault

MISSING = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>")
_AMOUNT = r"(\d+([.,' ]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)? ?[%€]?"
# Accountants put a negative amount in brackets, or its sign last.
NUMBER = re.compile(rf"([$€£¥]?[-+]?|-[$€£¥]){_AMOUNT}|[$€£¥]? ?\([$€£¥]?{_AMOUNT}\)|{_AMOUNT}-")
LARGEST_EXACT = 2**53  # beyond this, floats skip whole numbers

# 1,234 may be a thousand or a one, so it is no evidence of the decimal mark. 0,234 and 1,23 are.
_MARK = re.compile(r"(?m)^(?![^\d\n]*[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*[^\d\n]*$).*([.,])")
_LIST = re.compile(r"\d\d?(,\d\d?)*")  # such as the answers that were ticked
_FLOAT = r" *[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?) *"
_TWO_WAYS = "could be read in two ways."
MARKS = "--decimal , or --decimal ."
_CODES_SHOWN = 3


def tidy(cell: object) -> str:
    """Give one spelling to text that differs in spacing, width, quoting or its accents' storage."""
    text = unicodedata.normalize("NFKC", str(cell)).replace("\N{MINUS SIGN}", "-")
    if text.startswith("'"):
        text = text[1:-1] if len(text) > 1 and text.endswith("'") else unguarded(text)
    return " ".join(text.split())


def short(text: str) -> str:
    """Cut text to a length that suits a message."""
    return text if len(text) <= 50 else text[:47] + "..."


def are_lists(cells: set[str], decimal: str | None) -> bool:
    """Whether commas part items, since they cannot be decimal marks: 1,2,3, or 1,2 beside 1,20."""
    if decimal == "," or not all(map(_LIST.fullmatch, cells)):
        return False
    return any(c.count(",") > 1 or ("," in c and (decimal or f"{c}0" in cells)) for c in cells)


def decimal_mark(columns: list[set[str]], separator: str | None) -> str | None:
    """Find the decimal mark that most columns show, if any shows one beyond doubt."""
    columns = [set(filter(NUMBER.fullmatch, c)) for c in columns if not are_lists(c, None)]
    marks = [[found[-1] for found in _MARK.findall("\n".join(cells))] for cells in columns]
    surest = [max(".,", key=found.count) if found else None for found in marks]
    commas = [cells for cells, mark in zip(columns, surest, strict=True) if mark == ","]
    points = [c for c, m in zip(columns, surest, strict=True) if m != "," and "." in "".join(c)]
    # One column's commas may be text: beside points, in quotes, or if they part rising numbers.
    is_doubtful = bool(points) or separator == "," or all(map(_rises, chain(*commas)))
    if len(commas) > max(surest.count("."), is_doubtful):
        return ","
    if "." in surest:
        return "."
    for cells in points:
        if commas or not all("." in cell for cell in cells):  # One who writes decimals always does.
            message = f"{max(cells, key=len)!r} {_TWO_WAYS} Pass {MARKS} to say which."
            raise AmbiguityError(message, decimal=".")
    return None


def _rises(cell: str) -> bool:
    items = list(map(int, cell.split(","))) if _LIST.fullmatch(cell) else [0]
    return items[0] > 0 and items == sorted(set(items))


def typed(
    column: pd.Series, decimal: str | None, missing: Sequence[str]
) -> tuple[pd.Series, Fault | None]:
    """Read a column as numbers or as text. If it mixes them, also describe its bad cells."""
    if pd.api.types.is_numeric_dtype(column):
        return with_gaps(column, missing, decimal), None
    cells = column.dropna().astype(str)
    numbers = _numbers(cells, decimal)
    rest = cells[numbers.isna()]
    rest = rest.map({cell: tidy(cell) for cell in rest.unique()}).astype(str)
    cells[rest.index] = rest
    numbers[rest.index] = _numbers(rest, decimal)
    text = cells[~cells.isin([*MISSING, *missing])]
    bad = text[numbers.isna()[text.index]]
    if bad.empty:
        if numbers.abs().max() >= LARGEST_EXACT and text.str.fullmatch(r"-?\d+").all():
            return text.map(int).astype(object).reindex(column.index), None
        return with_gaps(numbers.reindex(column.index), missing, decimal), None
    words = bad[~bad.str.fullmatch(NUMBER.pattern)]
    # One word among numbers, however often it comes, is more likely a code for a gap.
    is_text = len(words) == len(text) or (2 * len(words) > len(text) and words.nunique() > 1)
    if not is_text:
        return text.reindex(column.index), _describe(bad, str(column.name))
    # NA is one of the categories if they are codes like it, or if there is only one other.
    if "NA" not in missing and (text.nunique() == 1 or text.str.fullmatch("[A-Z]{2,5}").all()):
        text = cells[cells.index.isin(text.index) | (cells == "NA")]
    return text.reindex(column.index), None


def with_gaps(column: pd.Series, missing: Sequence[str], decimal: str | None) -> pd.Series:
    """Blank the numbers that are codes for a gap, as the column's own precision holds them."""
    for code in _as_numbers(tuple(missing), decimal):
        column = column.mask(column == code)
    return column


def code_fault(column: pd.Series, missing: Sequence[str]) -> Fault | None:
    """Describe numbers such as -9999 that seem to mark gaps, unless the user says that none do."""
    codes = column.dtype.kind in "iuf" and "" not in missing and gap_codes(column.to_numpy())
    if not codes:
        return None
    place = f"row {(column == float(codes[0])).idxmax()}, column {column.name!r}"
    first = f"{place}: {codes[0]} is far from the other values (--missing '' accepts it)."
    return Fault(first, tuple(map(_missing_flag, codes)))


@cache
def _as_numbers(codes: tuple[str, ...], decimal: str | None) -> list[float]:
    return _numbers(pd.Series(codes, dtype=str), decimal).dropna().tolist()


def _describe(bad: pd.Series, name: str) -> Fault:
    cells = bad.unique()[:_CODES_SHOWN]
    problem = _TWO_WAYS if NUMBER.fullmatch(cells[0]) else "is not a number."
    flags = tuple(MARKS if NUMBER.fullmatch(cell) else _missing_flag(cell) for cell in cells)
    return Fault(f"row {bad.index[0]}, column {name!r}: {short(cells[0])!r} {problem}", flags)


def _missing_flag(code: str) -> str:
    # After a space, the command line would take a code such as -- for a flag.
    pasted = shlex.quote(code) if "'" in code else f"'{code}'"
    return f"--missing{'=' if re.match('-.', code) else ' '}{pasted}"


def _numbers(text: pd.Series, decimal: str | None) -> pd.Series:
    """Parse what can be parsed. Digit grouping is accepted only once the decimal mark is known."""
    codes, distinct = pd.factorize(text)
    index, text = text.index, pd.Series(distinct)
    text = text.str.replace(r"^[$€£¥]? ?\((.+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^([\d.,' ]+)-$", r"-\1", regex=True)
    text = text.str.replace(r"^(-?)[$€£¥]", r"\1", regex=True)
    text = text.str.replace(r" ?[%€]$", "", regex=True)
    group = {".": "[,' ]", ",": "[.' ]", None: "[' ]"}[decimal]
    grouped = text.str.fullmatch(
        rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:[{decimal or '.'}]\d*)?"
    )
    text = text.mask(grouped, text.str.replace(group, "", regex=True))
    if decimal == ",":
        text = text.str.replace(",", ".")
    # Python reads every digit, where pandas 2 stops at about 13.
    plain = text.where(text.str.fullmatch(_FLOAT, case=False)).to_numpy(object, na_value="nan")
    return pd.Series(plain.astype(float)[codes], index)

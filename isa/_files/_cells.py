"""Turn cells of text into numbers, or say which cell is not one."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

import pandas as pd

MISSING = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>")
NUMBER = re.compile(r"[$€£¥]?[-+]?(\d+([.,' ]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)? ?[%€]?")

# 1,234 may be a thousand or a one, so it is no evidence of the decimal mark. 0,234 and 1,23 are.
_EITHER = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*\D*")
_TWO_WAYS = "could be read in two ways. Pass --decimal , or --decimal . to say which."


def tidy(cell: object) -> str:
    """Give one spelling to text that differs in spacing, width or the way accents are stored."""
    text = unicodedata.normalize("NFKC", str(cell)).replace("\N{MINUS SIGN}", "-")
    return " ".join(text.split())


def short(text: str) -> str:
    """Cut text to a length that suits a message."""
    return text if len(text) <= 50 else text[:47] + "..."


def decimal_mark(rows: list[list[str]]) -> str | None:
    """Find the decimal mark that most cells show, if any shows one beyond doubt."""
    columns = [list(filter(NUMBER.fullmatch, cells)) for cells in zip_longest(*rows, fillvalue="")]
    telling = (cell for cells in columns for cell in cells if not _EITHER.fullmatch(cell))
    if marks := [found[-1] for cell in telling if (found := re.findall("[.,]", cell))]:
        return max(".,", key=marks.count)
    for cells in columns:
        # Whoever writes three decimals writes them for whole numbers too.
        pointed = [cell for cell in cells if "." in cell]
        if 0 < len(pointed) < len(cells):
            raise ValueError(f"{pointed[0]!r} {_TWO_WAYS}")
    return None


def typed(
    column: pd.Series, decimal: str | None, missing: Sequence[str]
) -> tuple[pd.Series, str | None]:
    """Read a column as numbers or as text. If it mixes them, also describe its first bad cell."""
    if pd.api.types.is_numeric_dtype(column):
        codes = _as_numbers(tuple(missing), decimal)
        return (column.mask(column.isin(codes)) if codes else column), None
    text = column.dropna().astype(str)
    numbers = _numbers(text, decimal)
    rest = text[numbers.isna()]
    rest = rest.map({cell: tidy(cell) for cell in rest.unique()}).astype(str)
    text[rest.index] = rest
    numbers[rest.index] = _numbers(rest, decimal)
    text = text[~text.isin([*MISSING, *missing])]
    bad = text[numbers.isna()[text.index]]
    if bad.empty:
        return typed(numbers.reindex(column.index), decimal, missing)
    words = bad[~bad.str.fullmatch(NUMBER.pattern)]
    # One word among numbers, however often it comes, is more likely a code for a gap.
    is_text = len(words) == len(text) or (2 * len(words) > len(text) and words.nunique() > 1)
    return text.reindex(column.index), None if is_text else _describe(bad, str(column.name))


@cache
def _as_numbers(codes: tuple[str, ...], decimal: str | None) -> list[float]:
    return _numbers(pd.Series(codes, dtype=str), decimal).dropna().tolist()


def _describe(bad: pd.Series, name: str) -> str:
    cell = short(bad.iloc[0])
    if NUMBER.fullmatch(cell):
        problem = _TWO_WAYS
    else:
        problem = f"is not a number. Correct it, or pass --missing {cell!r} if it marks a gap."
    return f"row {bad.index[0]}, column {name!r}: {cell!r} {problem}"


def _numbers(text: pd.Series, decimal: str | None) -> pd.Series:
    """Parse what can be parsed. Digit grouping is accepted only once the decimal mark is known."""
    text = text.str.replace(r"^[$€£¥]| ?[%€]$", "", regex=True)
    group = {".": "[,' ]", ",": "[.' ]", None: "[' ]"}[decimal]
    grouped = text.str.fullmatch(
        rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:[{decimal or '.'}]\d*)?"
    )
    text = text.mask(grouped, text.str.replace(group, "", regex=True))
    if decimal == ",":
        text = text.str.replace(",", ".")
    return pd.to_numeric(text.astype(object), errors="coerce").astype(float)

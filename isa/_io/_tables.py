"""Make a recording from rows of cells, such as those of a text file or a spreadsheet."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ._cells import NUMBER, short, tidy, typed
from ._formulas import unguarded
from ._layout import Layout, find_layout
from ._recording import Fault, Options, Recording, Stored, check_width

ROW_NAMES = "it holds the rows' names"

Grid = list[list[Any]]
_MOSTLY_FILLED = 0.6  # of the rows. A double-spaced file has half, and its empty rows are no gaps.


def too_many_cells(row: int, width: int) -> ValueError:
    """The error for a row whose cells have shifted."""
    return ValueError(
        f"row {row} has more than the {width} cells of the table's first row. Look for a stray "
        "separator or a missing name, or check --separator and --decimal."
    )


def from_grid(grid: Grid, options: Options, cells: Callable[[], Grid] | None = None) -> Recording:
    """Find the table in a whole sheet of text. If its cells have types, `cells` gives them."""
    skipped = options.skip_rows
    filled = [number for number in range(skipped, len(grid)) if any(grid[number])]

    def upright(rows: Grid) -> Grid:
        if not options.transpose:
            return rows
        return list(map(list, zip_longest(*(rows[number] for number in filled), fillvalue="")))

    def framed(rows: Grid, dtype: Any) -> pd.DataFrame:
        return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=dtype)

    def load() -> pd.DataFrame:
        return framed(upright(cells()), object) if cells else framed(text, "string")

    text = upright(grid)
    check_width(max(map(len, text), default=0))
    layout = find_layout(text, replace(options, skip_rows=0 if options.transpose else skipped))
    body = framed(text, None).loc[layout.first_row :]
    return from_body(body.mask(body == ""), layout, options, load)


def from_body(
    body: pd.DataFrame, layout: Layout, options: Options, load: Callable[[], pd.DataFrame]
) -> Recording:
    """Name and type the columns, and leave out what is not a sample.

    `load` gives the same cells unparsed, with the same row numbers and column positions.
    """
    whole, body = body, body.dropna(how="all")
    if (surplus := body.iloc[:, layout.width :].notna().any(axis=1)).any():
        raise too_many_cells(surplus.idxmax(), layout.width)
    if body.shape[1] < layout.width:
        raise ValueError(
            f"the header has {layout.width} names for {body.shape[1]} columns. Put names that "
            f"hold spaces in quotes, or pass --skip-rows {layout.first_row - 1}."
        )
    body, footer = _without_footer(body)
    if options.drop_missing and len(body):
        between = whole.loc[body.index[0] : body.index[-1]]
        body = between if len(body) > _MOSTLY_FILLED * len(between) else body
    empty = _empty_rows(body.index)
    given = layout.headings or [""] * layout.width
    filled = body.notna().any().to_numpy()
    kept = [i for i, heading in enumerate(given) if tidy(heading) or filled[i]]
    names = unique_names([tidy(given[i]) for i in kept])
    columns = {name: body.iloc[:, i] for name, i in zip(names, kept, strict=True)}
    table, faults, notes = parse_columns(columns, layout.decimal, options)
    for name, fault in faults.items():
        if layout.headings is None and fault.first.startswith(f"row {layout.first_row},"):
            faults[name] = replace(fault, flags=("--header", *fault.flags))

    def stored() -> pd.DataFrame:
        cells = load().reindex(index=table.index, columns=kept).set_axis(names, axis=1)
        for name in cells.select_dtypes("string"):
            cells[name] = _respelt(cells[name], table[name], layout.decimal)
        return cells

    headings = [unguarded(given[i]) for i in kept] if layout.headings else names
    # pandas and R write their index first, under an empty heading.
    index = names[:1] if headings[:1] == [""] else []
    return Recording(
        table,
        notes=[*layout.notes, *empty, *footer, *notes],
        _named=layout.headings is not None,
        _faults=faults,
        _aside={names[0]: ROW_NAMES} if layout.row_names else {},
        _stored=Stored(dict(zip(names, headings, strict=True)), stored, index),
    )


def parse_columns(
    columns: dict[str, pd.Series], decimal: str | None, options: Options
) -> tuple[pd.DataFrame, dict[str, Fault], list[str]]:
    """Read columns of numbers or text. Return the table, its bad cells, and notes."""
    table, faults, notes = {}, {}, []
    for name, column in columns.items():
        table[name], fault = typed(column.rename(name), decimal, options.missing)
        if fault:
            faults[name] = fault
        elif not pd.api.types.is_numeric_dtype(table[name]) and (table[name] == "NA").any():
            notes.append(f"In {name!r}, NA is a category. If it marks a gap, pass --missing NA.")
    return pd.DataFrame(table), faults, notes


def _respelt(text: pd.Series, parsed: pd.Series, decimal: str | None) -> pd.Series:
    """Take off what belongs to the file's dialect: the guards of formulas, and decimal commas."""
    text = text.fillna("")
    if decimal == "," and pd.api.types.is_numeric_dtype(parsed):
        has_comma = text.str.contains(",", regex=False).any()
        return text.str.translate(str.maketrans(",.", ".,")) if has_comma else text
    marked = text.str.startswith("'")
    return text.mask(marked, text[marked].map(unguarded)) if marked.any() else text


def _empty_rows(rows: pd.Index) -> list[str]:
    """Tell of empty rows among these, as the later rows of the results then move up."""
    steps = np.diff(rows)
    if not (count := (steps - 1).sum()):
        return []
    return [f"Skipped empty rows: {count:,}, from row {rows[np.argmax(steps > 1)] + 1}."]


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

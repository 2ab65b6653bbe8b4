"""Make a recording from rows of cells, such as those of a text file or a spreadsheet."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ._cells import MISSING, NUMBER, are_lists, short, tidy, typed
from ._formulas import unguarded
from ._layout import Layout, find_layout
from ._recording import Fault, Options, Recording, Stored, check_width

Grid = dict[int, list[Any]]  # row number, from 1 -> cells
_MOSTLY_FILLED = 0.6  # of the rows. A double-spaced file has half, and its empty rows are no gaps.


def too_many_cells(row: int, width: int) -> ValueError:
    """The error for a row whose cells have shifted."""
    return ValueError(
        f"row {row} has more than the {width} cells of the table's first row. Look for a stray "
        "separator or a missing name, or check --separator and --decimal."
    )


def from_grid(text: Grid, options: Options, values: Grid | None = None) -> Recording:
    """Find the table in a whole sheet of text. If its cells have types, `values` holds them."""
    filled = [number for number, row in text.items() if number > options.skip_rows and any(row)]

    def upright(grid: Grid) -> Grid:
        rows = {number: grid[number] for number in filled}
        turned = map(list, zip_longest(*rows.values(), fillvalue=""))
        return dict(enumerate(turned, 1)) if options.transpose else rows

    def framed(grid: Grid, dtype: Any) -> pd.DataFrame:
        return pd.DataFrame(list(grid.values()), list(grid), dtype=dtype)

    def load() -> pd.DataFrame:
        return framed(upright(values), object) if values else framed(cells, "string")

    cells = upright(text)
    check_width(max(map(len, cells.values()), default=0))
    layout = find_layout(cells, replace(options, skip_rows=0))
    body = framed(cells, None).loc[layout.first_row :]
    return from_body(body.mask(body == ""), layout, options, load)


def from_body(
    body: pd.DataFrame, layout: Layout, options: Options, load: Callable[[], pd.DataFrame]
) -> Recording:
    """Name and type the columns, and leave out what is not a sample.

    `load` gives the same cells unparsed, with the same row numbers and column positions.
    """
    body = body.dropna(how="all")
    if (surplus := body.iloc[:, layout.width :].notna().any(axis=1)).any():
        raise too_many_cells(surplus.idxmax(), layout.width)
    if body.shape[1] < layout.width:
        raise ValueError(
            f"the header has {layout.width} names for {body.shape[1]} columns. Put names that "
            f"hold spaces in quotes, or pass --skip-rows {layout.first_row - 1}."
        )
    body, skipped = _without_footer(body)
    if options.drop_missing and len(body):
        between = range(body.index[0], body.index[-1] + 1)
        body = body.reindex(between) if len(body) > _MOSTLY_FILLED * len(between) else body
    # Empty rows are told of, as the later rows of the results then move up.
    if n_empty := (steps := np.diff(body.index) - 1).sum():
        first = body.index[np.argmax(steps > 0)] + 1
        skipped.insert(0, f"Skipped empty rows: {n_empty:,}, from row {first}.")
    given = layout.headings or [""] * layout.width
    filled = body.notna().any().to_numpy()
    kept = [i for i, heading in enumerate(given) if tidy(heading) or filled[i]]
    names = unique_names([tidy(given[i]) for i in kept])
    positions = dict(zip(names, kept, strict=True))
    columns = {name: body.iloc[:, i] for name, i in positions.items()}
    lists = [name for name, i in positions.items() if i in layout.lists]
    columns |= {name: columns[name].mask(columns[name].isin(MISSING)) for name in lists}
    table, faults, notes = parse_columns(columns, layout.decimal, options, labels=lists)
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
        notes=[*layout.notes, *skipped, *notes],
        _named=layout.headings is not None,
        _faults=faults,
        _aside={names[0]: "it holds the rows' names"} if layout.row_names else {},
        _stored=Stored(dict(zip(names, headings, strict=True)), stored, index, positions),
    )


def parse_columns(
    columns: dict[str, pd.Series], decimal: str | None, options: Options, labels: Sequence[str] = ()
) -> tuple[pd.DataFrame, dict[str, Fault], list[str]]:
    """Read columns of numbers, text or known `labels`. Return the table, bad cells and notes."""
    table, faults, notes = {}, {}, []
    for name, column in columns.items():
        table[name], fault = typed(column.rename(name), decimal, options.missing)
        if name in labels:
            table[name] = column.mask(column.isin(["", *options.missing])).astype("category")
        elif fault and are_lists(set(table[name].dropna()), options.decimal):
            table[name] = table[name].astype("category")
        elif fault:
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


def _without_footer(body: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    while len(body) > 2 and body.shape[1] > 1 and (kind := _footer_kind(body)):
        notes.append(f"Skipped row {body.index[-1]}, which is {kind}.")
        body = body.iloc[:-1]
    return body, notes[::-1]


def _footer_kind(body: pd.DataFrame) -> str | None:
    last = body.iloc[-1]
    label, lone = tidy(last.iloc[0]), tidy(last.dropna().iloc[0])
    is_apart = body.index[-1] - body.index[-2] > 2
    if last.count() == 1 and (is_apart or (lone == label and not NUMBER.fullmatch(label))):
        return f"a remark below the table ({short(lone)!r})"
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

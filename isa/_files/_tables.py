"""Make a recording from rows of cells, such as those of a spreadsheet or a Parquet file."""

import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from ._cells import NUMBER, short, tidy, typed
from ._layout import HEAD, Layout, filled_rows, find_layout
from ._recording import Options, Recording, check_shape, check_size


def read_sheet(path: Path, options: Options) -> Recording:
    """Read one sheet of a workbook."""
    with pd.ExcelFile(path, engine="calamine") as book:
        names = [str(name) for name in book.sheet_names]
        if options.sheet is not None and options.sheet not in names:
            raise ValueError(f"there is no sheet {options.sheet!r}. Choose from {names}.")
        wanted = names if options.sheet is None else [options.sheet]
        sheets = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False)
    with_numbers = [name for name in wanted if any(map(_is_number, sheets[name].to_numpy().flat))]
    name, *others = with_numbers or wanted
    if others:
        raise ValueError(f"it has the sheets {[name, *others]}. Choose one with --sheet.")

    def spell(cell: object) -> str:
        return str(cell).replace(".", options.decimal or ".") if _is_number(cell) else str(cell)

    recording = from_grid([list(map(spell, row)) for row in sheets[name].to_numpy()], options)
    if len(wanted) > 1:
        recording.notes.insert(0, f"Read the sheet {name!r}, the only one with numbers.")
    return recording


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float)


def read_parquet(path: Path, options: Options) -> Recording:
    """Read a Parquet file. An index that was saved with it becomes a column."""
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    check_size(size.num_rows * size.num_columns)
    body = pd.read_parquet(path)
    body = body.reset_index(drop=body.index.names == [None]).set_axis(range(1, len(body) + 1))
    if options.transpose:
        return from_grid(body.astype(str).to_numpy().tolist(), options)
    check_shape(*body.shape)
    return from_body(body, Layout(1, list(map(tidy, body)), body.shape[1], None, []), options)


def too_many_cells(row: int, width: int) -> ValueError:
    """The error for a row whose cells have shifted."""
    return ValueError(
        f"row {row} has more than the {width} cells of the table's first row. Look for a stray "
        "separator or a missing name, or check --separator and --decimal."
    )


def from_grid(grid: list[list[str]], options: Options) -> Recording:
    """Find the table in a whole sheet of text."""
    if options.transpose:
        filled = (row for row in grid[options.skip_rows :] if any(row))
        grid = [list(column) for column in zip_longest(*filled, fillvalue="")]
        options = replace(options, skip_rows=0)
    check_shape(len(grid), max(map(len, grid), default=0))
    layout = find_layout(filled_rows(grid[: options.skip_rows + HEAD], options.skip_rows), options)
    body = pd.DataFrame(grid, index=range(1, len(grid) + 1)).loc[layout.first_row :]
    return from_body(body.mask(body == ""), layout, options)


def from_body(body: pd.DataFrame, layout: Layout, options: Options) -> Recording:
    """Name and type the columns, and leave out what is not a sample."""
    body = body.dropna(how="all")
    if (surplus := body.iloc[:, layout.width :].notna().any(axis=1)).any():
        raise too_many_cells(surplus.idxmax(), layout.width)
    if body.shape[1] < layout.width:
        raise ValueError(
            f"the header has {layout.width} names for {body.shape[1]} columns. Put names that "
            f"hold spaces in quotes, or pass --skip-rows {layout.first_row - 1}."
        )
    body, footer = _without_footer(body)
    given = layout.names or [""] * layout.width
    filled = body.notna().any().to_numpy()
    kept = [i for i, name in enumerate(given) if name or filled[i]]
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

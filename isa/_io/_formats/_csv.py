"""Write CSV, with commas and decimal points, and with quotes only where they are needed."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from .._formulas import guarded
from .._result import Result, python_values

_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^ ')


def write_csv(path: Path, result: Result) -> None:
    """Write a result, whose carried text stays as it was unless it could run as a formula."""

    def convert(column: pd.Series) -> pa.Array:
        is_text = isinstance(column.dtype, pd.StringDtype)
        values = column.tolist() if is_text else python_values(column)
        if formulas := [v for v in values if isinstance(v, str) and guarded(v) != v]:
            warnings.warn(
                f"In {path.name}, cells of {column.name!r} such as {formulas[0]!r} start with an "
                "added apostrophe, or a spreadsheet would run them. --format xlsx needs none.",
                stacklevel=1,
            )
        return pa.array(map(_field, values), pa.string())

    with path.open("wb") as file:
        file.write(line(result.headings()).encode())
        for columns in result.pieces(convert):
            # Arrow formats numbers about ten times as fast as pandas.
            fields = [pa.array(column, from_pandas=True).cast(pa.string()) for column in columns]
            rows = compute.binary_join_element_wise(*fields, ",", null_handling="replace")
            # A gap in a single column is quoted, or it would be an empty line and no row.
            rows = compute.if_else(compute.equal(rows, ""), '""', rows)
            file.write("\n".join([*rows.to_numpy(zero_copy_only=False), ""]).encode())


def line(values: Iterable[Any]) -> str:
    """Spell one row."""
    return ",".join(map(_field, values)) + "\n"


def _field(value: Any) -> str:
    text = "" if value is None else guarded(value) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

"""What a file of results holds: computed signals, and the input's columns that go with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ._cells import MISSING
from ._recording import Recording

SHEET_DIGITS = 15  # a spreadsheet shows no more, and a float is sure to hold no more
_WHOLE = rf"(?:0|[1-9]\d{{0,{SHEET_DIGITS - 1}}})"  # neither a code, as 04731 is, nor too long
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_DECIMAL = rf"[-+]?(?:{_WHOLE}(?:\.\d*)?|\.\d+){_EXPONENT}"


@dataclass(frozen=True)
class Result:
    """Signals computed from some channels of the recording `like`, with a row for each of its."""

    kind: Literal["sources", "subspace", "cleaned"]
    like: Recording
    channels: list[str]
    names: list[str]  # of the signals: the channels again, unless they are sources
    chunks: Callable[[], Iterator[np.ndarray]]  # consecutive rows of the signals
    carried: list[str]  # columns of the input that pass through untouched

    def signals(self) -> np.ndarray:
        """All the computed values, shape (n_rows, n_signals)."""
        return np.concatenate(list(self.chunks()))

    def columns(self) -> list[str | int]:
        """List the file's columns: a carried one by its name, and a signal by its position."""
        positions = {name: position for position, name in enumerate(self.names)}
        if self.kind == "cleaned":
            kept = {*self.names, *self.carried}
            return [positions.get(n, n) for n in self.like._original.headings if n in kept]
        # Sources come first, so that their positions do not depend on the input's other columns.
        return [*positions.values(), *self.carried]

    def headings(self) -> list[Any]:
        """The header's cells. Those of the input keep its spelling."""
        spelt = self.like._original.headings
        own = self.names if self.kind == "sources" else [spelt[name] for name in self.names]
        return [spelt[c] if isinstance(c, str) else own[c] for c in self.columns()]

    def pieces(self, convert: Callable[[pd.Series], Any]) -> Iterator[list[Any]]:
        """Yield the file's columns by chunks of rows. `convert` adapts each carried column."""
        columns, start = self.columns(), 0
        carried = {name: convert(self.like._original.cells[name]) for name in self.carried}
        for chunk in self.chunks():
            rows = slice(start, start := start + len(chunk))
            yield [carried[c][rows] if isinstance(c, str) else chunk[:, c] for c in columns]


def python_values(column: pd.Series) -> list[Any]:
    """List a stored column's values for a format that has types, with None for a gap."""
    if isinstance(column.dtype, pd.StringDtype):
        return _from_text(column)
    return [None if gap else v for v, gap in zip(column.tolist(), column.isna(), strict=True)]


def exact_floats(column: pd.Series) -> np.ndarray:
    """Give a stored column to a format that holds only numbers, if that loses nothing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bf":
        return column.to_numpy()
    if isinstance(column.dtype, pd.StringDtype):
        text = column.str.strip()
        if text[~(gaps := text.isin(MISSING))].str.fullmatch(_DECIMAL).all():
            return text.mask(gaps).to_numpy(object, na_value="nan").astype(float)
    for value in (values := python_values(column)):
        if value is not None and not (isinstance(value, int | float) and float(value) == value):
            held = f"{column.name!r} has {str(value)!r}"
            raise ValueError(f"it holds only floats, and {held}. Use --format csv.")
    return np.array(values, float)


def _from_text(text: pd.Series) -> list[Any]:
    """Text becomes numbers only if they say the same: 04731 and the version 1.10 do not."""
    gaps = text.str.strip().isin(MISSING)
    cells = text[~gaps].str.strip()
    if len(cells) and cells.str.fullmatch(rf"-?{_WHOLE}(?:\.\d+)?{_EXPONENT}").all():
        decimals = cells.str.extract(r"\.(\d+)", expand=False).fillna("")
        padded = decimals.str.endswith("0") & (decimals != "0")
        if not padded.any() or decimals.str.len().nunique() == 1:
            number = int if cells.str.fullmatch(f"-?{_WHOLE}").all() else float
            return [None if gap else number(cell) for cell, gap in zip(text, gaps, strict=True)]
    return [cell or None for cell in text]

"""Read Weka's ARFF, keeping its cells as text.

SciPy's reader rounds long identifiers, and fails on strings, accents and some quoted values.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .._cells import tidy
from .._recording import Options, Recording, Stored, check_width
from .._tables import parse_columns, unique_names
from ._text import open_text

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,%{}]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, list[str]]]  # the number and the tokens of each line that has any


def read_arff(path: Path, options: Options) -> Recording:
    """Read a dense file. Nominal attributes are categories, even where their labels are digits."""
    with open_text(path, options.encoding) as file:
        lines = ((n, tokens) for n, line in enumerate(file, 1) if (tokens := _tokens(line)))
        headings, is_nominal = _attributes(lines)
        check_width(len(headings))
        rows = {number: _row(number, tokens, len(headings)) for number, tokens in lines}
    names = unique_names(list(map(tidy, headings)))
    cells = pd.DataFrame(list(rows.values()), list(rows), names, dtype="string")
    text = cells.astype(object).mask(cells.isin(["", *options.missing]))
    nominal = [name for name, flag in zip(names, is_nominal, strict=True) if flag]
    table, faults, notes = parse_columns(dict(text.drop(columns=nominal).items()), ".", options)
    table = pd.concat([table, text[nominal].astype("category")], axis=1)[names]
    stored = Stored(dict(zip(names, headings, strict=True)), lambda: cells)
    return Recording(table, notes=notes, _faults=faults, _stored=stored)


def _attributes(lines: Lines) -> tuple[list[str], list[bool]]:
    """Read the header: each attribute's name, and whether it is nominal."""
    headings: list[str] = []
    is_nominal: list[bool] = []
    for _, (keyword, *rest) in lines:
        if keyword.lower() == "@data":
            return headings, is_nominal
        if keyword.lower() == "@attribute" and len(rest) > 1:
            headings.append(_unquoted(rest[0]))
            is_nominal.append(rest[1] == "{")
    raise ValueError("it has no line @data, with which the rows of an ARFF file start.")


def _row(number: int, tokens: list[str], width: int) -> list[str]:
    if "{" in tokens:
        raise ValueError(f"row {number} is sparse or weighted. Save it as dense ARFF or CSV.")
    if len(tokens) != width:
        raise ValueError(f"row {number} has {len(tokens)} values for {width} attributes.")
    return ["" if token == "?" else _unquoted(token) for token in tokens]


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])

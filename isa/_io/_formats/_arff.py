"""Read Weka's ARFF, keeping its cells as text.

SciPy's reader fails on strings and accents, liac-arff on dates, and both round long identifiers.
"""

import re
from pathlib import Path

import pandas as pd

from .._cells import tidy
from .._recording import Options, Recording, Stored, check_width
from .._tables import parse_columns, unique_names
from ._text import check_unpacked, open_text

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,%{}]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(path: Path, options: Options) -> Recording:
    """Read a dense file. Nominal and string attributes are labels, even where they are digits."""
    check_unpacked(path)
    headings, types = [], []
    rows: dict[int, list[str | None]] = {}
    with open_text(path, options.encoding) as file:
        for number, line in enumerate(file, 1):
            match [token for token in _TOKEN.findall(line) if not token.startswith("%")]:
                case [keyword, name, kind, *_] if keyword.lower() == "@attribute":
                    headings.append(_unquoted(name))
                    types.append(kind.lower())
                case [first, *_] as tokens if not first.startswith("@") or rows:
                    rows[number] = _row(number, tokens, len(headings))
    check_width(len(headings))
    names = unique_names(list(map(tidy, headings)))
    labels = [name for name, kind in zip(names, types, strict=True) if kind in ("{", "string")]
    text = pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
    table, faults, notes = parse_columns(dict(text.items()), ".", options, labels)
    # Only unparsed text may become numbers in a format with types.
    cells = text.astype({name: "string" for name in names if name not in labels})
    cells = cells.fillna(dict.fromkeys(cells.select_dtypes("string"), ""))
    stored = Stored(dict(zip(names, headings, strict=True)), lambda: cells)
    return Recording(table, notes=notes, _faults=faults, _stored=stored)


def _row(number: int, tokens: list[str], width: int) -> list[str | None]:
    if "{" in tokens:
        raise ValueError(f"row {number} is sparse or weighted. Save it as dense ARFF or CSV.")
    if len(tokens) != width:
        raise ValueError(f"row {number} has {len(tokens)} values for {width} attributes.")
    return [None if token == "?" else _unquoted(token) for token in tokens]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])

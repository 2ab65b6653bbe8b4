"""Change some cells of an XLSX workbook, and leave the rest of it as it is.

A round trip through openpyxl would drop shapes, parts of charts, and the values of all formulas.
"""

import re
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import fromstring
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from openpyxl.utils import get_column_letter

from .._result import Result

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_CELL = re.compile(r'<(\w+:|)c(?=\s)([^>]*?\sr="(\w+)"[^>]*?)(?:/>|>.*?</\1c>)', re.DOTALL)


def write_edited(path: Path, result: Result) -> None:
    """Write the input again, with the signals in their own cells."""
    name, place = result.like._sheet
    values = {}
    for channel, signal in zip(result.names, result.signals().T, strict=True):
        for row, value in zip(result.like.table.index, signal.tolist(), strict=True):
            number, column = place(row, channel)
            values[f"{get_column_letter(column)}{number}"] = value

    def changed(cell: re.Match[str]) -> str:
        if (value := values.pop(cell[3], None)) is None:
            return cell[0]
        prefix, style = cell[1], "".join(re.findall(r'\ss="\d+"', cell[2]))
        content = "" if np.isnan(value) else f"<{prefix}v>{value!r}</{prefix}v>"
        return f'<{prefix}c r="{cell[3]}"{style}>{content}</{prefix}c>'

    with ZipFile(result.like._paths[0]) as source:
        # The chain lists the formulas, of which some may now be numbers. Excel makes it anew.
        parts = {n: source.read(n) for n in source.namelist() if n != "xl/calcChain.xml"}
    for index in (_LINKS, "[Content_Types].xml"):
        parts[index] = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", parts[index])
    recalculate = rb'\g<0> fullCalcOnLoad="1"'
    parts[_BOOK] = re.sub(rb"<(\w+:)?calcPr(?![^>]*fullCalcOnLoad)", recalculate, parts[_BOOK])
    entries = {each.get("name"): each for each in fromstring(parts[_BOOK]).iterfind("*/{*}sheet")}
    targets = {link.get("Id"): link.attrib["Target"] for link in fromstring(parts[_LINKS])}
    target = next(targets[value] for key, value in entries[name].items() if key.endswith("}id"))
    sheet = str(PurePosixPath("/xl", target))[1:]
    text = _CELL.sub(changed, parts[sheet].decode())
    # Only the first of the cells that share a formula spells it out.
    shared, spelt = (set(re.findall(rf'\ssi="(\d+)"{end}', text)) for end in ("", "[^/>]*>[^<]"))
    if shared - spelt or not np.isnan(list(values.values())).all():
        raise ValueError("the model's cells cannot be changed on their own. Use --format csv.")
    parts[sheet] = text.encode()
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for part, content in parts.items():
            archive.writestr(part, content)

"""Keep a spreadsheet from running the text of a CSV file, in a way that our reader undoes."""

import re

# Apostrophes that are there already count in, so that the guard can always be told from them.
_FORMULA = re.compile(r"'*\s*([=@]|[-+].*[^\W\d])", re.DOTALL)
# A signed number, alone or before plain words as in -5 below, can call or fetch nothing.
_QUANTITY = re.compile(r"'*\s*[-+](\.?\d[\d.,]*(e[-+]\d+)?[\w .,%°]*|inf(inity)?|nan) *", re.I)


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _is_formula(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _QUANTITY.fullmatch(text)

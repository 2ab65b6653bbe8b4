"""Keep a spreadsheet from running the text of a CSV file, in a way that our reader undoes."""

import re

# Text such as -ve or +44 20 7946 0958 can do nothing: that takes a call, a link or a cell's name.
# Apostrophes that are there already count in, so that the guard can always be told from them.
_FORMULA = re.compile(r"(?s)'*\s*([=@]|[-+].*([^\W\d][\w.]*\s*\(|[|!\[]|\b(?i:[a-z]{1,3})\$?\d))")


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

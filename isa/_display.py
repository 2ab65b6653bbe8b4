"""How a model and its verdict show themselves in a notebook."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._model import ISA
    from ._structure._verdict import Verdict

_MOST_ROWS = 40


def verdict_html(verdict: "Verdict") -> str:
    """The verdict's words, beside a green or an amber bar."""
    colour = "#2e7d4f" if verdict.separated else "#b96a00"
    style = f"border-left: 5px solid {colour}; padding: 0.4em 0.8em"
    return f'<p style="{style}">{escape(str(verdict))}</p>'


def model_html(model: "ISA") -> str:
    """The settings, the verdict and the table of subspaces."""
    table = model.summary().to_html(max_rows=_MOST_ROWS, float_format="{:z.3f}".format, border=0)
    return f"<div><code>{escape(repr(model))}</code>{verdict_html(model.verdict_)}{table}</div>"

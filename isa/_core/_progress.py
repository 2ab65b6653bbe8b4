"""One progress bar for a fit, which any of its stages can advance."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from tqdm.auto import tqdm

Verbose = bool | Literal["auto"]

_PATIENCE = 3  # seconds, after which a user starts to wonder
_BAR: ContextVar[tqdm | None] = ContextVar("bar", default=None)


@contextmanager
def progress(verbose: Verbose) -> Iterator[tqdm]:
    """With "auto", show a bar only for a long fit, and only in a terminal or a notebook."""
    shown, delay = bool(verbose), 0
    if verbose == "auto":
        shown, delay = (
            "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()),
            _PATIENCE,
        )
    with tqdm(
        desc="Separating", unit=" steps", disable=not shown, delay=delay, leave=not delay
    ) as bar:
        token = _BAR.set(bar)
        try:
            yield bar
        finally:
            _BAR.reset(token)


def advance(stage: str) -> None:
    """Count one step of a stage. Outside a fit's own thread, this does nothing."""
    if (bar := _BAR.get()) is not None:
        bar.set_postfix_str(stage, refresh=False)
        bar.update()

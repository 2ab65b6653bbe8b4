"""The `isa` command. Nothing heavy is imported until the arguments have been parsed."""

from ._main import main

__all__ = ["main"]

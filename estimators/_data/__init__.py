"""From what users pass to arrays that are fit to search: reading, ties and preparation."""

from ._prepare import (
    grid_scores,
    independent_columns,
    prepare,
    ranks,
    residualise,
    standardise,
    tame,
    whiten,
    whiten_space,
)
from ._rows import Missing, Repeats, read_rows
from ._ties import cells, dither, has_ties, resolution
from ._variable import Variable, align, read

__all__ = [
    "Missing",
    "Repeats",
    "Variable",
    "align",
    "cells",
    "dither",
    "grid_scores",
    "has_ties",
    "independent_columns",
    "prepare",
    "ranks",
    "read",
    "read_rows",
    "residualise",
    "resolution",
    "standardise",
    "tame",
    "whiten",
    "whiten_space",
]

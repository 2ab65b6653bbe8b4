"""From what users pass to arrays that are fit to search: reading, ties and preparation."""

from ._codes import MOST_CODES, gap_codes
from ._column import Column, decode, encode
from ._containers import as_numpy_or_pandas, columns_of, warn_if_reordered
from ._groups import Groups, read_groups
from ._identifiers import identifier_reason
from ._prepare import (
    commonest,
    grid_scores,
    independent_columns,
    indicators,
    midrank_scores,
    midranks,
    prepare,
    random_scores,
    ranks,
    standard_form,
)
from ._rows import Missing, Repeats, read_rows, warn_if_shared
from ._ties import (
    cells,
    check_apart,
    dither,
    has_atoms,
    has_ties,
    is_discrete,
    is_label,
    may_be_codes,
    resolution,
)
from ._variable import Variable, align, match_columns, read, stack

__all__ = [
    "MOST_CODES",
    "Column",
    "Groups",
    "Missing",
    "Repeats",
    "Variable",
    "align",
    "as_numpy_or_pandas",
    "cells",
    "check_apart",
    "columns_of",
    "commonest",
    "decode",
    "dither",
    "encode",
    "gap_codes",
    "grid_scores",
    "has_atoms",
    "has_ties",
    "identifier_reason",
    "independent_columns",
    "indicators",
    "is_discrete",
    "is_label",
    "match_columns",
    "may_be_codes",
    "midrank_scores",
    "midranks",
    "prepare",
    "random_scores",
    "ranks",
    "read",
    "read_groups",
    "read_rows",
    "resolution",
    "stack",
    "standard_form",
    "warn_if_reordered",
    "warn_if_shared",
]

"""Tell the columns that name their rows from those that measure something."""

import re

import numpy as np

_MANY_VALUES = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id|^index|^unnamed: 0)$|[a-z]I[dD]$")


def identifier_reason(name: str, known: np.ndarray, levels: np.ndarray | None) -> str | None:
    """Say why a column's `known` values look like identifiers or free text, if they do."""
    counts = np.unique(known, return_counts=True)[1]
    mostly_distinct = len(counts) > max(len(known) / 2, min(_MANY_VALUES, len(known) - 1))
    if levels is not None:
        wordy = np.mean([len(level.split()) for level in levels]) >= 4
        if wordy and np.sum(counts == 1) >= max(3, len(counts) / 3):
            return "it looks like free text"
        return (
            "it looks like an identifier, as most of its labels differ" if mostly_distinct else None
        )
    if len(counts) <= _MANY_VALUES or (known % 1).any():
        return None
    if np.mean(np.diff(known) == 1) > 0.8:
        return "it looks like an identifier, as it counts the rows"
    if mostly_distinct and _ID_NAME.search(name):
        return "it looks like an identifier, by its name and its distinct whole numbers"
    return None

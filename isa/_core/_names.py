"""How Python, files, pictures and reports name a subspace or a component."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

Parts = int | str | Sequence[int | str]  # subspaces by number, and components by name


def component_names(labels: np.ndarray) -> list[str]:
    """Call the second component of subspace 3 ``3.1``, and a scalar subspace by its number."""
    sizes = np.bincount(labels)
    return [
        f"{label}.{np.sum(labels[:i] == label)}" if sizes[label] > 1 else str(label)
        for i, label in enumerate(labels)
    ]


def source_names(labels: np.ndarray) -> list[str]:
    """Head the columns of a table: ``source 3.1``."""
    return [f"source {name}" for name in component_names(labels)]


def chosen_components(labels: np.ndarray, parts: Parts) -> np.ndarray:
    """Mark the components of these subspaces, and those named as in a file or by scikit-learn."""
    known = {str(label): np.flatnonzero(labels == label) for label in np.unique(labels)}
    for position, label in enumerate(labels):
        known[f"{label}.{np.sum(labels[:position] == label)}"] = np.array([position])
        known[f"isa{position}"] = np.array([position])
    chosen = np.zeros(len(labels), bool)
    for part in np.array(parts, object).ravel():
        valid = isinstance(part, Integral | str) and not isinstance(part, bool)
        if not valid or (name := str(part).removeprefix("source ")) not in known:
            raise ValueError(
                f"Subspaces are numbered 0 to {labels.max()}, got {parts!r}. A string such "
                "as '0.1' names the second component of subspace 0, if it has one."
            )
        chosen[known[name]] = True
    return chosen

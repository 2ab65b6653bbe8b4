"""Expand a table's columns between its groups of rows, and within them."""

from collections.abc import Iterator

import numpy as np

from estimators._core.data import Groups
from estimators._dependence import Expansion, Within, levels_of, orthonormal


def expansions_by_level(columns: list[Expansion], groups: Groups) -> list[list[Expansion]]:
    """For each level that has enough units, expand every column among those units."""
    return [list(level) for level in zip(*(_by_level(c, groups) for c in columns), strict=True)]


def _by_level(column: Expansion, groups: Groups) -> Iterator[Expansion]:
    def filled(functions: np.ndarray) -> np.ndarray:
        """A gap takes its group's mean, so that shared gaps make no contrast in either column."""
        shares = np.maximum(groups.means(column.present), 1e-12)
        means = groups.means(functions * column.present) / shares
        return np.where(column.present > 0, functions, means[:, groups.codes])

    functions = filled(column.functions)
    for level in levels_of(groups, functions[0]):
        units = orthonormal(level(filled(level.expand(functions)))).astype(np.float32)
        # Contrasts spread the rows that a column has over those that it lacks.
        effect = 1 / column.present.mean() if isinstance(level, Within) else 1
        cuts = level.truncations(column.truncations, given=False)
        yield Expansion(units[: int(len(units.T) ** 0.5)], cuts, design_effect=float(effect))

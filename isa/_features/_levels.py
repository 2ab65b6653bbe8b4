"""Expand a table's columns between its groups of rows, and within them."""

from dataclasses import replace

import numpy as np

from estimators._core.data import Groups
from estimators._dependence import Expansion, levels_of, orthonormal


def expansions_by_level(columns: list[Expansion], groups: Groups) -> list[list[Expansion]]:
    """For each level that has enough units, expand every column among those units."""
    by_column = []
    for column in columns:
        # A gap takes its group's mean, so that shared gaps make no contrast in either column.
        counts = np.maximum(groups.means(column.present), 1e-12)
        means = (groups.means(column.functions) / counts)[:, groups.codes]
        functions = np.where(column.present > 0, column.functions, means)
        by_column.append([])
        for level in levels_of(groups, functions[0]):
            units = orthonormal(level.expand(functions)).astype(np.float32)
            cuts = level.truncations(column.truncations, functions[0])
            kept = units[: int(units.shape[1] ** 0.5)]
            by_column[-1].append(replace(column, functions=kept, truncations=cuts))
    return [list(level) for level in zip(*by_column, strict=True)]

"""Rows that come in groups, such as the repeated measures of subjects, sessions or sites."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.fft import dct, idct

from ._column import decode
from ._variable import Variable, read


def read_groups(value: Any, name: str, data: Any = None) -> Variable:
    """Read labels of any type, in one column or several, as one column of categories."""
    if isinstance(value, Variable) and value.levels[0] is not None and len(value.levels) == 1:
        return value
    variable = read(value, name, data)
    known = np.isfinite(variable.values).all(axis=1)
    rows, inverse = np.unique(variable.values[known], axis=0, return_inverse=True)
    columns = [
        decode(column, variable.originals.get(j)) if levels is None else levels[column.astype(int)]
        for j, (column, levels) in enumerate(zip(rows.T, variable.levels, strict=True))
    ]
    labels = [repr([str(v).removesuffix(".0") for v in row]) for row in zip(*columns, strict=True)]
    codes = np.full((len(known), 1), np.nan)
    codes[known, 0] = inverse.ravel()
    return Variable(name, codes, (0,), (np.array(labels),))


def groups_in_use(groups: Variable) -> Variable:
    """Forget the groups that have lost all their rows, and refuse a single one."""
    used, codes = np.unique(groups.values[:, 0].astype(int), return_inverse=True)
    if len(used) == 1:
        raise ValueError(
            f"All the rows are in a single group, which shows nothing of how groups vary. Leave "
            f"out {groups.name} to describe that group alone."
        )
    return replace(groups, values=1.0 * codes[:, None], levels=(np.take(groups.levels[0], used),))  # type: ignore[arg-type]


class Groups:
    """A partition of the rows, which acts on functions of them: arrays of shape (k, n_rows).

    `times` orders the rows of a group, if their positions do not.
    """

    def __init__(self, labels: np.ndarray, times: np.ndarray | None = None) -> None:
        _, self.codes, self.sizes = np.unique(labels.ravel(), False, True, True)
        times = np.arange(len(self.codes)) if times is None else times
        self._rows = np.lexsort([times, self.codes])
        self._starts = self.sizes.cumsum() - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def means(self, functions: np.ndarray) -> np.ndarray:
        """Return an array of shape (k, n_groups)."""
        sums = np.add.reduceat(functions[..., self._rows], self._starts, axis=-1)
        return sums / self.sizes.astype(sums.dtype)

    def centred(self, functions: np.ndarray) -> np.ndarray:
        return functions - self.means(functions)[..., self.codes]

    def contrasts(self, functions: np.ndarray) -> np.ndarray:
        """Return each group's cosine transform, less its mean: (k, n_rows - n_groups).

        These are uncorrelated if a group's rows are exchangeable, and nearly so if they are a
        time series or follow a trend.
        """
        parts = [dct(functions[:, rows], norm="ortho")[..., 1:] for rows in self._by_size()]
        return np.hstack([part.reshape(len(functions), -1) for part in parts])

    @property
    def orders(self) -> np.ndarray:
        """The number of half waves in each contrast."""
        return np.concatenate([np.arange(1, size) for size in np.sort(self.sizes)])

    def from_contrasts(self, contrasts: np.ndarray) -> np.ndarray:
        """Return the centred function that has these contrasts."""
        function, at = np.zeros(len(self.codes)), 0
        for rows in self._by_size():
            part = contrasts[at : (at := at + rows.size - len(rows))].reshape(len(rows), -1)
            function[rows] = idct(np.pad(part, [(0, 0), (1, 0)]), norm="ortho")
        return function

    def memory_score(self, function: np.ndarray) -> float:
        """Test for autocorrelation within groups: a standard normal score, if there is none."""
        total, variance = 0.0, 1e-12
        for rows in self._by_size():
            power = dct(function[rows], norm="ortho")[:, 1:] ** 2
            power = power[power.sum(axis=1) > 1e-9]
            slowness = np.cos(np.pi * np.arange(1, rows.shape[1]) / rows.shape[1])
            if power.size:
                total += np.sum(power @ slowness / power.mean(axis=1))
                variance += 2 * len(power) * slowness @ slowness
        return float(total / np.sqrt(variance))

    def correlation(self, functions: np.ndarray) -> np.ndarray:
        """Return each function's intraclass correlation, by the analysis of variance."""
        n = len(self.codes)
        within = np.sum(self.centred(functions) ** 2, axis=-1) / max(n - len(self), 1)
        between = n * functions.var(axis=-1) - (n - 1) * within
        between = np.maximum(between, 0) / (n - self.sizes @ self.sizes / n)
        return between / np.maximum(between + within, 1e-12)

    def design_effect(self, functions: np.ndarray) -> np.ndarray:
        """How many rows count as one in each function's mean (Kish, 1965)."""
        return 1 + (self.sizes @ self.sizes / len(self.codes) - 1) * self.correlation(functions)

    def draw(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """Draw at most so many rows of each group, without repeats."""
        rows = np.lexsort([rng.random(len(self.codes)), self.codes])
        return np.sort(rows[np.arange(len(rows)) - self._starts.repeat(self.sizes) < most])

    def rows_of(self, groups: np.ndarray) -> np.ndarray:
        """List the rows of these groups, which may repeat."""
        sizes = self.sizes[groups]
        shifts = self._starts[groups] - (sizes.cumsum() - sizes)
        return self._rows[np.arange(sizes.sum()) + shifts.repeat(sizes)]

    def _by_size(self) -> Iterator[np.ndarray]:
        for size in np.unique(self.sizes):
            yield self._rows[self._starts[self.sizes == size, None] + np.arange(size)]

"""One argument of an estimate, as named columns of floats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..warnings import EstimationWarning, warn
from ._column import decode, encode
from ._containers import columns_of
from ._ties import merge_near_ties

_SHARED_TIES = 0.05  # of the rows: far more than rounding makes equal by chance


@dataclass(frozen=True)
class Variable:
    """One argument of an estimate. Categories are coded 0, 1, ..., and missing values are NaN."""

    name: str
    values: np.ndarray  # (n_rows, n_columns)
    columns: tuple[Any, ...]  # the labels of a frame, otherwise positions
    levels: tuple[np.ndarray | None, ...]  # the categories of each column, or None for numbers
    originals: dict[int, np.ndarray | None] = field(default_factory=dict)  # see `Column`

    @classmethod
    def joined(cls, name: str, variables: Sequence["Variable"]) -> "Variable":
        """Put the columns of several variables side by side."""
        values = np.hstack([variable.values for variable in variables])
        levels = tuple(level for variable in variables for level in variable.levels)
        return cls(name, values, tuple(range(len(levels))), levels)

    def take(self, rows: np.ndarray) -> "Variable":
        return replace(self, values=self.values[rows])

    def describe(self, column: int) -> str:
        """Name a column for a message."""
        return _describe(self.name, self.columns, column)

    def split(self) -> list["Variable"]:
        """Return each column as a variable of its own."""
        return [self._column(j) for j in range(len(self.columns))]

    def _column(self, j: int) -> "Variable":
        originals = {0: self.originals.get(j)}
        return Variable(self.describe(j), self.values[:, [j]], (0,), (self.levels[j],), originals)


def read(value: Any, name: str, data: Any = None) -> Variable:
    """Read `value`, which may name one column of the table `data`, or list several."""
    if isinstance(value, Variable):
        return value
    if not (labelled := columns_of(value, name, data)):
        raise ValueError(f"{name} has no columns.")
    labels = tuple(label for label, _ in labelled)
    columns = [encode(raw, _describe(name, labels, j)) for j, (_, raw) in enumerate(labelled)]
    return Variable(
        name,
        np.stack([merge_near_ties(column.values) for column in columns], axis=1, dtype=float),
        labels,
        tuple(column.levels for column in columns),
        {j: column.originals for j, column in enumerate(columns)},
    )


def match_columns(p: Variable, q: Variable) -> list[tuple[Variable, Variable]]:
    """Pair the columns of two samples: by name if they have the same names, else by position."""
    if len(p.columns) != len(q.columns):
        raise ValueError(
            f"{p.name} and {q.name} must have the same number of columns, "
            f"got {len(p.columns)} and {len(q.columns)}."
        )
    by_name = set(p.columns) == set(q.columns) and len(set(p.columns)) == len(p.columns)
    moved = [
        c for c, other in zip(p.columns, q.columns, strict=True) if c != other and c in q.columns
    ]
    if not by_name and any(isinstance(name, str) for name in moved):
        odd = [c for c in (*p.columns, *q.columns) if (c in p.columns) != (c in q.columns)]
        warn(
            f"{p.name} and {q.name} do not both have {odd}, so their columns are paired by "
            f"position, though {moved[0]!r} stands in two places. Give them the same names.",
            EstimationWarning,
        )
    order = [q.columns.index(c) for c in p.columns] if by_name else range(len(q.columns))
    theirs = q.split()
    return [(ours, theirs[j]) for ours, j in zip(p.split(), order, strict=True)]


def align(p: Variable, q: Variable) -> tuple[Variable, Variable]:
    """Give two complete samples of one variable the same column order, codes and origins."""
    pooled = [_pool(*pair) for pair in match_columns(p, q)]
    first, second = np.split(np.hstack([column.values for column in pooled]), [len(p.values)])
    shared = replace(
        p,
        levels=tuple(column.levels[0] for column in pooled),
        originals={j: column.originals.get(0) for j, column in enumerate(pooled)},
    )
    return replace(shared, values=first), replace(shared, name=q.name, values=second)


def stack(p: Variable, q: Variable) -> Variable:
    """Put the rows of two complete samples of one variable together, those of `p` first."""
    p, q = align(p, q)
    return replace(p, values=np.vstack([p.values, q.values]))


def _pool(p: Variable, q: Variable) -> Variable:
    """Stack two samples of one column, so that equal values get equal floats."""
    if p.levels[0] is not None and q.levels[0] is not None:
        levels = list(dict.fromkeys([*p.levels[0], *q.levels[0]]))
        # Unless the labels have an order, a code must not tell which sample first had its label.
        if all(list(own) == sorted(own) for own in (p.levels[0], q.levels[0])):
            levels.sort()
        codes = {level: float(code) for code, level in enumerate(levels)}
        parts = [
            np.array([codes[level] for level in own])[sample.values.astype(int)]
            for sample, own in ((p, p.levels[0]), (q, q.levels[0]))
        ]
        return replace(p, values=np.vstack(parts), levels=(np.array(levels),))
    ours, theirs = _decode(p), _decode(q)
    has_categories = p.levels[0] is not None or q.levels[0] is not None
    # Text that looked like numbers in one sample may turn out to be labels in the other.
    if has_categories and not all(isinstance(value, str) for value in (*ours[:1], *theirs[:1])):
        try:  # Numbers may have been marked as categories in one sample only.
            ours, theirs = ours.astype(float), theirs.astype(float)
        except ValueError:
            raise ValueError(
                f"{p.name} and {q.name} must both hold numbers or both hold categories."
            ) from None
    return read(np.concatenate(_at_one_precision(ours, theirs)), p.name)


def _at_one_precision(*samples: np.ndarray) -> Sequence[np.ndarray]:
    """Round to single precision if one sample was stored so, and the two then share ties."""
    if any(sample.dtype.kind != "f" for sample in samples):
        return samples
    with np.errstate(over="ignore"):
        single = [sample.astype(np.float32) for sample in samples]
    if sum(map(np.array_equal, single, samples)) != 1:
        return samples
    gained = np.isin(single[0], single[1]).mean() - np.isin(samples[0], samples[1]).mean()
    return single if gained > _SHARED_TIES else samples


def _decode(column: Variable) -> np.ndarray:
    values, levels = column.values[:, 0], column.levels[0]
    return decode(values, column.originals.get(0)) if levels is None else levels[values.astype(int)]


def _describe(name: str, labels: tuple[Any, ...], column: int) -> str:
    return name if labels == (0,) else f"column {labels[column]!r} of {name}"

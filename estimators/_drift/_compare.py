"""Ask what changed between two tables: the inputs, or the target's law given them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any

import numpy as np
from tqdm import tqdm

from .._core.checks import check_count, check_share
from .._core.corrections import Correction, adjust, check_correction
from .._core.data import Repeats, read_rows
from .._core.run import Run
from .._core.seeds import Seed, private_rng
from .._core.tasks import run_tasks
from .._core.warnings import EstimationWarning, warn
from .._inference import PermutationResult, compare_columns, two_sample_test
from ._columns import ColumnChange, compare_column, compare_correlations
from ._overlap import inside
from ._pooling import FEWEST_ROWS, Pooled, as_variable, pool_tables
from ._size import size_of_change

# The shares of the level in the test of the inputs. Most changes show in single columns.
_BY_COLUMN, _BY_PAIR, _JOINT = 0.7, 0.15, 0.15
# Of each table. They give an overlap to 0.01, and finer changes show in the tests of all rows.
_JOINT_ROWS = 2000
_ENOUGH_COMPLETE_ROWS = 200  # of each table: with fewer, filling the gaps loses less


@dataclass(frozen=True, repr=False)
class TableComparison:
    """The outcome of `compare_tables`. It prints as a summary, and shows as a table in a notebook.

    Attributes
    ----------
    covariates : PermutationResult
        Whether the law of the inputs changed. The `statistic` is their Jensen-Shannon divergence.
    conditional : PermutationResult or None
        Whether the law of the target given the inputs did, with its Jensen-Shannon divergence.
        Both numbers are NaN if too few rows overlap to tell.
    overlap : float
        The share of the new rows that lie where old rows do.
    columns : tuple of ColumnChange
        One for each input, the largest change first.
    adjusted_pvalue : ndarray
        Their p-values, corrected for their number.
    pairs : tuple of pairs of labels
        The inputs whose correlation changed, the clearest first.
    target : ColumnChange or None
        The change in the target alone, which other inputs can cause as well as another law.
    notes : dict
        Why each column that was left out was.
    n_samples : tuple of two ints
    level : float
    """

    covariates: PermutationResult
    conditional: PermutationResult | None
    overlap: float
    columns: tuple[ColumnChange, ...]
    adjusted_pvalue: np.ndarray
    pairs: tuple[tuple[Any, Any], ...]
    target: ColumnChange | None
    notes: dict[Any, str]
    n_samples: tuple[int, int]
    level: float

    @property
    def different(self) -> list[Any]:
        """The inputs whose adjusted p-value is at most the level, the largest change first."""
        return [self.columns[j].name for j in np.flatnonzero(self.adjusted_pvalue <= self.level)]

    @property
    def drifted(self) -> bool:
        """Whether either test reaches the level."""
        return any(
            test and test.pvalue <= self.level for test in (self.covariates, self.conditional)
        )

    def to_frame(self) -> Any:
        """Return a pandas data frame with one row for each input, the largest change first."""
        import pandas as pd

        fields = {
            "jensen_shannon": [column.jensen_shannon for column in self.columns],
            "pvalue": [column.pvalue for column in self.columns],
            "adjusted_pvalue": self.adjusted_pvalue,
            "different": self.adjusted_pvalue <= self.level,
            "old_gaps": [column.gaps[0] for column in self.columns],
            "new_gaps": [column.gaps[1] for column in self.columns],
            "change": list(map(str, self.columns)),
        }
        return pd.DataFrame(fields, pd.Index([c.name for c in self.columns], tupleize_cols=False))

    def __str__(self) -> str:
        if self.covariates.pvalue > self.level:
            lines = [f"No change was found in the inputs ({_p(self.covariates)})."]
        else:
            lines = [f"The inputs changed ({_p(self.covariates)}): {self._where()}."]
        if self.target and self.conditional:
            law = f"the law of {self.target.name!r} given the inputs"
            if np.isnan(self.conditional.pvalue):
                lines.append(f"Too few rows can be compared to tell whether {law} changed.")
            elif self.conditional.pvalue <= self.level:
                lines.append(f"T{law[1:]} changed ({_p(self.conditional)}).")
            else:
                lines.append(f"No change was found in {law} ({_p(self.conditional)}).")
        return "\n".join([*lines, f"{self.overlap:.0%} of the new rows lie where old rows do."])

    def __repr__(self) -> str:
        return f"{self}\n{self.to_frame().to_string(max_rows=40, float_format='{:.3g}'.format)}"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=60, float_format="{:.3g}".format, border=0)
        return f'<div><p style="white-space: pre-line">{escape(str(self))}</p>{table}</div>'

    def _where(self) -> str:
        if different := self.different:
            return f"{len(different)} of {len(self.columns)} columns, and {different[0]!r} most"
        if self.pairs:
            return "no column alone, but the correlation of {!r} with {!r}".format(*self.pairs[0])
        return "no column alone, but how they go together"


def compare_tables(
    old: Any,
    new: Any,
    *,
    target: Any = None,
    groups: Any = None,
    level: float = 0.05,
    correction: Correction = "holm",
    max_rows: int = 5000,
    repeats: Repeats = "warn",
    verbose: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> TableComparison:
    """Find whether, where and by how much a table has drifted.

    Other inputs are told apart from another law: if rows of another kind arrive and the target
    still follows them as it did, `covariates` alarms and `conditional` does not. The rows of a
    table must be independent of each other, or have `groups`.

    Parameters
    ----------
    old, new : data frame, array or list
        Tables of numbers, categories and dates, with or without gaps. Columns are matched by name,
        or else by position. Identifiers, clocks and columns that one table lacks are left out.
    target : label, optional
        The column that a model predicts. The others are the inputs.
    groups : label, optional
        The column that names each row's subject, session or site. The tests then deal out whole
        groups, as `two_sample_test` does, and no `pairs` are listed.
    level : float
        The chance of a false alarm in each of the two tests, and among the columns.
    correction : {"holm", "fdr"}
        For the number of columns, as in `compare_columns`.
    max_rows : int
        The conditional test takes a random sample of at most so many rows of each table. The
        tests of columns and of their correlations take all.
    repeats : {"warn", "drop", "keep"}
        What to do with the rows that repeat within a table, as in `mutual_information`.
    verbose : bool
        Show a progress bar on stderr.
    random_state : int, Generator or None
    n_jobs : int, optional
        The number of threads, by default one a core. It never changes the result.

    Examples
    --------
    >>> import pandas as pd
    >>> age, size, noise = np.random.default_rng(0).normal(size=(3, 600))
    >>> age[300:] += 0.6
    >>> table = pd.DataFrame({"age": age, "size": size, "price": size - age + noise})
    >>> found = compare_tables(table[:300], table[300:], target="price")
    >>> found.different, found.covariates.pvalue < 0.05, found.conditional.pvalue < 0.05
    (['age'], True, False)
    """
    check_share("level", level)
    check_correction(correction)
    check_count("max_rows", max_rows, FEWEST_ROWS)
    rng = private_rng(random_state)
    inputs, outcome, labels, notes = pool_tables(old, new, target, groups)
    columns = [*inputs, outcome] if outcome else inputs
    if labels is None:
        columns = _without_repeats(columns, repeats)
    elif repeats == "drop":  # Otherwise the rows of one group may well be alike.
        *columns, labels = _without_repeats([*columns, labels], repeats)
    inputs, outcome = columns[: len(inputs)], columns[-1] if outcome else None
    sides = np.split(np.arange(len(columns[0].values)), [columns[0].n_old])
    test = partial(_test, labels=labels, level=level, run=Run(1, rng, n_jobs))
    with tqdm(desc="Columns", total=len(columns) + 3, disable=not verbose, leave=False) as bar:
        changes = []
        for change in run_tasks(compare_column, columns, n_jobs=n_jobs):
            changes.append(change)
            bar.update()
        if labels:
            changes = _by_groups(changes, columns, labels, sides, level, Run(1, rng, n_jobs))
        ranked = sorted(changes[: len(inputs)], key=lambda c: (-c.jensen_shannon, c.pvalue))
        pvalues = np.array([change.pvalue for change in ranked])
        pairs = {} if labels else compare_correlations(inputs)
        bar.update()

        bar.set_description("Rows")
        samples = [rng.permutation(side)[:_JOINT_ROWS] for side in sides]
        ours, theirs = (_one_of_each(rows, labels) for rows in samples)
        covered = inside(inputs, ours, theirs, n_jobs)
        overlap = min(covered[1].mean() / max(covered[0].mean(), 1 / len(covered[0])), 1.0)
        joint = test(_filled(inputs), [], samples)
        bar.update()

        bar.set_description("Target")
        conditional = None
        if outcome:
            conditional = _conditional(test, outcome, inputs, sides, overlap, max_rows, rng)
        bar.update()

    pvalue = min(
        float(pvalues.min()) * len(pvalues) / _BY_COLUMN,
        min(pairs.values(), default=1.0) * max(len(pairs), 1) / _BY_PAIR,
        joint.pvalue / _JOINT,
        1.0,
    )
    # No column can have changed by more than all of them have.
    statistic = min(max(joint.statistic, ranked[0].jensen_shannon), np.log(2))
    return TableComparison(
        replace(joint, statistic=float(statistic), pvalue=pvalue),
        conditional,
        float(overlap),
        tuple(ranked),
        adjust(pvalues, correction),
        tuple(
            pair
            for pair in sorted(pairs, key=pairs.__getitem__)
            if pairs[pair] * len(pairs) <= level
        ),
        changes[-1] if outcome else None,
        notes,
        (len(sides[0]), len(sides[1])),
        level,
    )


def _by_groups(
    changes: list[ColumnChange],
    columns: list[Pooled],
    labels: Pooled,
    sides: list[np.ndarray],
    level: float,
    run: Run,
) -> list[ColumnChange]:
    """Replace each column's p-value by that of a test which deals out whole groups."""
    x, y = as_variable("old", columns, sides[0]), as_variable("new", columns, sides[1])
    options: Any = {"level": level, "random_state": run.rng, "n_jobs": run.n_jobs}
    found = compare_columns(
        x, y, groups=labels.old, groups_y=labels.new, estimate=False, repeats="keep", **options
    )
    return [replace(c, pvalue=float(p)) for c, p in zip(changes, found.pvalue, strict=True)]


def _one_of_each(rows: np.ndarray, labels: Pooled | None) -> np.ndarray:
    """Keep a row of each group, since a row's own group would vouch for it."""
    return rows[np.sort(np.unique(labels.values[rows], return_index=True)[1])] if labels else rows


def _conditional(
    test: Callable[..., PermutationResult],
    target: Pooled,
    inputs: list[Pooled],
    sides: list[np.ndarray],
    overlap: float,
    max_rows: int,
    rng: np.random.Generator,
) -> PermutationResult:
    """Test the target given the inputs, on complete rows if there are enough.

    Given only a part of the inputs, a shift in the others would pass for another law.
    """
    labelled = [side[~np.isnan(target.values[side])] for side in sides]
    complete = ~np.any([np.isnan(column.values) for column in inputs], axis=0)
    if all(complete[rows].sum() >= min(_ENOUGH_COMPLETE_ROWS, len(rows) / 2) for rows in labelled):
        labelled = [rows[complete[rows]] for rows in labelled]
    samples = [rng.permutation(rows)[:max_rows] for rows in labelled]
    if min(len(samples[0]), overlap * len(samples[1])) < FEWEST_ROWS:
        scarce = min(map(len, samples)) < FEWEST_ROWS
        cause = "a table has too few values of it" if scarce else "the inputs barely overlap"
        warn(f"A change in the law of {target.name!r} cannot be told: {cause}.", EstimationWarning)
        return PermutationResult(np.nan, np.nan, 0)
    return test([target], _filled(inputs), samples)


def _test(
    columns: list[Pooled],
    given: list[Pooled],
    samples: list[np.ndarray],
    labels: Pooled | None,
    level: float,
    run: Run,
) -> PermutationResult:
    """Test the `columns` given some others, in samples of the old and new rows in random order."""
    sides = list(zip(("old", "new"), samples, strict=True))
    x, y = (as_variable(name, columns, rows) for name, rows in sides)
    z, z_y = (as_variable(name, given, rows) if given else None for name, rows in sides)
    options: Any = {"stop_above": level, "random_state": run.rng, "n_jobs": run.n_jobs}
    if labels:
        options |= {"groups": labels.values[samples[0]], "groups_y": labels.values[samples[1]]}
    found = two_sample_test(x, y, z, given_y=z_y, estimate=False, repeats="keep", **options)
    ours, theirs = (_one_of_each(rows, labels) for rows in samples)
    points = as_variable("both", columns + given, np.concatenate([ours, theirs])).values
    values, condition = np.hsplit(points, [len(columns)])
    return replace(found, statistic=size_of_change(values, condition, len(ours), run))


def _filled(columns: list[Pooled]) -> list[Pooled]:
    """Make a gap a category of its own or, among numbers, the median beside an indicator."""
    filled = []
    for column in columns:
        gaps = np.isnan(column.values)
        if not gaps.any():
            filled.append(column)
        elif column.levels is not None:
            values = np.where(gaps, len(column.levels), column.values)
            filled.append(replace(column, values=values, levels=np.append(column.levels, "\0gap")))
        else:
            values = np.where(gaps, np.nanmedian(column.values), column.values)
            flag = replace(column, name=(column.name, "gap"), values=1.0 * gaps)
            filled += [replace(column, values=values), flag]
    return filled


def _without_repeats(columns: list[Pooled], repeats: Repeats) -> list[Pooled]:
    """Treat the repeats among each table's complete rows as the estimators do."""
    kept = np.any([np.isnan(column.values) for column in columns], axis=0)
    in_old = np.arange(len(kept)) < columns[0].n_old
    for name, side in {"old": in_old, "new": ~in_old}.items():
        if len(rows := np.flatnonzero(side & ~kept)):
            kept[rows] = read_rows({name: as_variable(name, columns, rows)}, repeats=repeats)[1]
    n_old = int(kept[in_old].sum())
    return [replace(column, values=column.values[kept], n_old=n_old) for column in columns]


def _p(test: PermutationResult) -> str:
    return f"p = {test.pvalue:.2g}" if test.pvalue >= 1e-9 else "p < 1e-09"

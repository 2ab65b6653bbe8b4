"""Permutation tests for rows that come in groups: between the groups, and within them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln

from .._core.data import Groups, Variable, is_discrete
from .._core.regression import Ridge, local_functions
from .._core.warnings import EstimationWarning, warn
from .._dependence import (
    Between,
    Level,
    Truncation,
    Within,
    column_expansion,
    functions_each,
    has_memory_within,
    left_at,
    levels_of,
    orthonormal,
    profile,
    smooth_regression,
)
from .._learned import clipped
from ._permutation import PermutationResult, PermutationTest
from ._surrogates import Permutations, Surrogates

Outcome = tuple[float, int]  # a p-value, and the number of surrogates behind it

# As for two columns, in functions for each column of the two variables, with shares of the level
_FINER = [(4, 4), (16, 16), (1, 4), (4, 1), (1, 16), (16, 1)]
_TRUNCATIONS = [
    Truncation(1, 1, 0.4),
    *(Truncation(*sizes, 0.12) for sizes in [(1, 2), (2, 1), (2, 2)]),
    *(Truncation(*sizes, 0.04) for sizes in _FINER),
]
_N_BUMPS, _BUMP_WEIGHT = 30, 10  # the weight undoes their late place among the functions
_MOST_FUNCTIONS = 64  # of a variable: a surrogate costs their square
_ROWS_FOR_A_CONDITION = 6  # in a group: with fewer, its rows have no close neighbours to swap with
_FEWEST_ARRANGEMENTS = 40  # each ties with its mirror image, so fewer cannot reach 5%


def grouped_independence(
    rows: dict[str, Variable],
    test: PermutationTest,
    surrogates: Surrogates | None,
    ungrouped: Callable[..., PermutationResult],
) -> Outcome:
    """Test at both levels, with Bonferroni's rule. Within groups, the group is a condition."""
    groups = Groups(rows["groups"].values)
    x, y, z = (_Columns(rows.get(name)) for name in ("x", "y", "given"))
    if not (x.functions and y.functions):
        return 1.0, 0
    levels = [
        level for level in levels_of(groups, x.firsts[0]) if x.varies(level) and y.varies(level)
    ]
    if not (count := len(levels)):
        if not any(isinstance(level, Between) for level in levels_of(groups, x.firsts[0])):
            _warn_of_few(len(groups), "dependence between them")
        return 1.0, 0
    each = replace(
        test,
        n_permutations=count * (test.n_permutations + 1) - 1,
        stop_above=test.stop_above and test.stop_above / count,
    )
    serial = surrogates in ("block", "shift") or (
        surrogates != "permute" and all(has_memory_within(groups, side.firsts) for side in (x, y))
    )
    small = bool(z.functions) and groups.sizes.mean() < _ROWS_FOR_A_CONDITION
    outcomes = []
    for level in levels:
        if isinstance(level, Within) and not (serial or small):
            outcomes.append(_given_the_group(rows, groups, each, ungrouped))
        else:
            theirs = level.of(groups, y.firsts[0])
            outcomes.append(_permute_units(x.left(level, z, each), y.left(theirs, z, each), each))
    pvalue, used = min(outcomes)
    return min(count * pvalue, 1.0), -(-(used + 1) // count) - 1


def grouped_two_sample(
    pooled: Variable, z: Variable | None, labels: np.ndarray, n_first: int, test: PermutationTest
) -> Outcome:
    """Deal out whole groups. A group that is in both samples swaps its two parts."""
    in_first = np.arange(len(labels)) < n_first
    parts = Groups(2 * labels + in_first)
    owners = parts.means(labels)
    shared = np.isin(owners, np.intersect1d(labels[in_first], labels[~in_first]))
    strata, sides = Groups(np.where(shared, owners, -1)), parts.means(1.0 * in_first)
    counts = np.rint(strata.means(np.array([sides, 1 - sides])) * strata.sizes)
    if gammaln(strata.sizes + 1).sum() - gammaln(counts + 1).sum() < np.log(_FEWEST_ARRANGEMENTS):
        _warn_of_few(len(np.unique(labels)), "difference between the samples")
    values, given = _Columns(pooled), _Columns(z)
    if not values.functions:
        return 1.0, 0
    left = values.left(Between.of(parts, values.firsts[0]), given, test, strata)
    label = orthonormal(strata.centred(left.ridge.residuals(left.level(1.0 * in_first[None]))))
    return _permute_units(left._replace(functions=label, width=1), left, test, strata)


def _warn_of_few(n_groups: int, finding: str) -> None:
    message = f"With only {n_groups} groups, no {finding} can be told from chance. Bring more."
    warn(message, EstimationWarning)


class _Left(NamedTuple):
    """What the condition leaves of a variable at one level."""

    functions: np.ndarray  # orthonormal, the smoothest first
    width: int  # how many of them are the first of a column
    level: Level
    ridge: Ridge
    given: bool  # whether there is a condition


class _Columns:
    """Smooth functions of each column of a variable that is not constant."""

    def __init__(self, variable: Variable | None) -> None:
        columns = [] if variable is None else zip(variable.values.T, variable.levels, strict=True)
        varying = [(column, levels is not None) for column, levels in columns if np.ptp(column)]
        self.functions = [column_expansion(*column).functions.astype(float) for column in varying]
        self._values = [column for column, _ in varying]
        self._continuous = [not (labels or is_discrete(column)) for column, labels in varying]
        self.firsts = np.array([functions[0] for functions in self.functions])

    def regressors(self) -> list[np.ndarray]:
        """Add each continuous column's own shape, and bumps on it: ranks blur an effect's tails."""
        parts, most = list(self.functions), functions_each(len(self.functions))
        for j in np.flatnonzero(self._continuous).tolist():
            own, room = clipped(self._values[j]), max(most - len(parts[j]) - 1, 0)
            bumps = _BUMP_WEIGHT * local_functions(own, min(room, _N_BUMPS))
            parts[j] = np.vstack([own, parts[j], bumps])
        return [part[:most] for part in parts]

    def varies(self, level: Level) -> bool:
        return any(orthonormal(level(functions)).any() for functions in self.functions)

    def left(
        self, level: Level, given: "_Columns", test: PermutationTest, strata: Groups | None = None
    ) -> _Left:
        """Regress the functions on the condition, and order them from the smoothest."""
        regressors = given.regressors()
        ridge = smooth_regression(regressors, [], test.rng.permutation(len(self.firsts.T)), level)
        parts = list(map(partial(left_at, level, ridge), self.functions, self._continuous))
        firsts, width = self.firsts, len(parts)
        # Products show a change of correlation, or of a slope on the condition.
        joint = [firsts * functions[0] for functions in regressors if strata is not None]
        joint += [profile(firsts.T, linear=False).functions] if width > 1 else []
        tiers = [[f for f in tier if f is not None] for tier in zip_longest(*parts)]
        if joint:
            tiers.insert(2, list(ridge.residuals(level(np.vstack(joint)))[: 2 * width]))
        functions = np.vstack(tiers)[: max(_MOST_FUNCTIONS, width)]
        functions = orthonormal(functions if strata is None else strata.centred(functions))
        n_kept = max(width, int(functions.shape[1] ** 0.5))
        return _Left(functions[:n_kept], width, level, ridge, bool(regressors))


def _permute_units(
    x: _Left, y: _Left, test: PermutationTest, strata: Groups | None = None
) -> Outcome:
    cuts = y.level.truncations(x.level.truncations(_TRUNCATIONS, x.given), y.given)
    n = x.functions.shape[1]
    scheme = Permutations(np.zeros(n, int) if strata is None else strata.codes)
    return test.run(partial(_smooth_scores, x, y, cuts), scheme, n)


def _smooth_scores(
    x: _Left, y: _Left, cuts: Sequence[Truncation], orders: np.ndarray
) -> np.ndarray:
    """Neyman's smooth statistic, whose t statistics allow for units of unequal variance.

    Each reordering is regressed again, to lose what the data lost (Freedman and Lane, 1983).
    """
    ours, theirs = (side.level.variances(side.functions) for side in (x, y))
    *sizes, shares = np.transpose(cuts)
    a, b = (
        np.minimum(side.width * size, len(side.functions)).astype(int)
        for side, size in zip((x, y), sizes, strict=True)
    )
    chi_squares = []
    for order in orders:
        reordered = x.ridge.residuals(x.functions[:, order])
        variances = ours[:, order] @ theirs.T * reordered.var(axis=1, keepdims=True)
        squared_t = (reordered @ y.functions.T) ** 2 / (variances + 1e-12)
        chi_squares.append(squared_t.cumsum(axis=0).cumsum(axis=1)[a - 1, b - 1])
    return -np.log(np.min(chdtrc(a * b, chi_squares) / shares, axis=1) + np.finfo(float).tiny)


def _given_the_group(
    rows: dict[str, Variable],
    groups: Groups,
    test: PermutationTest,
    ungrouped: Callable[..., PermutationResult],
) -> Outcome:
    kept = groups.sizes[groups.codes] > 1
    parts = [rows[name] for name in ("given", "groups") if name in rows]
    x, y, given = (v.take(kept) for v in (rows["x"], rows["y"], Variable.joined("given", parts)))
    options = vars(test) | {"surrogates": "permute", "estimate": False, "repeats": "keep"}
    found = ungrouped(x, y, given, random_state=options.pop("rng"), **options)
    return found.pvalue, found.n_permutations

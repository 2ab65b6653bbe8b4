"""The estimator for several linked data sets, or a complex one."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from estimators import Objective
from estimators._core.blas import serial_blas
from estimators._core.checks import check_count
from estimators._core.forks import check_not_forked
from estimators._core.seeds import private_rng
from estimators._core.whitening import inverse_root

from ..._core._checks import check_positive, is_count
from ..._core._names import Parts
from ..._core._progress import Verbose, progress
from ..._core._warnings import RankWarning, SeparationWarning
from ..._data._input import as_numbers, check_finite, is_list_of_runs
from ..._data._raw import first_mne
from ..._data._rows import SAMPLE_ROWS, at_most
from ..._data._spans import Spans
from ..._engine._mixing._joint import real_columns
from ..._engine._step import Optimizer
from ..._stages._judge._verdict import Verdict
from ..._stages._prepare._clipping import Limits
from ..._stages._prepare._outliers import find_outliers
from .. import _options as options
from .._base import Model, optimizer_name, warn_of_max_iter
from .._matrix import MatrixModel
from .._profile import Profile
from ._sets import Sets, Solution, whitening_of
from ._solve import solve
from ._structure import any_link, judge, links, strongest_first


class JointISA(Model):
    """Separate several data sets with the same rows, real or complex, into linked sources.

    Each set is its own mixture, ``x_k = A_k s_k``. The components with one number in all the sets
    form a source, which is independent of the other sources but may be dependent inside in any way.
    This is independent vector analysis with the objectives of `ISA`, so the links need not be
    elliptical, or even correlated. One complex set gives complex ICA or ISA, whether or not the
    sources are circular. `transform`, `project` and `remove` take the sets as `fit` does, and give
    a result for each.

    `estimator`, `adaptive`, `optimizer`, `max_iter`, `tol`, `verbose` and `random_state` are as in
    `ISA`.

    Parameters
    ----------
    subspace_dims : int, sequence of int or "auto"
        Each source's number of components in each set. Unless it is 1, the sets need equally many.
    n_components : int or sequence of int, optional
        Reduce all the sets, or each, to this many principal components of its standardised columns.
        By default each keeps its rank, and a smaller set lacks the last sources.

    Attributes
    ----------
    components_ : list of ndarray, each of shape (n_components, n_features)
        One demixing matrix a set. Row `i` of each belongs to the source ``labels_[i]``.
    mixing_ : list of ndarray, each of shape (n_features, n_components)
    mean_ : list of ndarray, each of shape (n_features,)
    columns_ : list of list of str or None
        Each set's column names, if it has them. Later tables must have the same.
    subspace_dims_ : tuple of int
    labels_ : ndarray, shape (n_components,)
    links_ : ndarray, shape (n_sources, n_sets, n_sets)
        Each source's dependence between each two sets, in nats, as far as simple functions show it.
        Near 0, nothing ties those components together, and their pairing is arbitrary.
    verdict_ : Verdict
        Gaussian sources are doubted only if their correlations across the sets are alike too.
    objective_, optimizer_
        What was minimised, and by what, as in `ISA`.
    n_iter_ : int
    converged_ : bool

    Warns
    -----
    SeparationWarning, GaussianWarning, BurstWarning, RankWarning,
    sklearn.exceptions.ConvergenceWarning

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> angles = rng.uniform(0, 2 * np.pi, (1000, 2))  # A cosine and its sine are uncorrelated.
    >>> sets = [f(angles) @ rng.normal(size=(2, 2)) for f in (np.cos, np.sin)]
    >>> cosines, sines = JointISA().fit_transform([rng.normal(x, 0.01) for x in sets])
    >>> bool(np.std(cosines**2 + sines**2) < 0.2)
    True
    """

    _saved = (
        *("components_", "mixing_", "mean_", "columns_", "links_", "_profiles"),
        *("objective_", "optimizer_", "n_iter_", "converged_"),
    )
    verdict_: Verdict
    _profiles: Sequence[Profile] = ()

    def __init__(
        self,
        subspace_dims: Sequence[int] | int | str = 1,
        *,
        n_components: Sequence[int] | int | None = None,
        estimator: str | Objective = "auto",
        adaptive: bool | None = None,
        optimizer: Optimizer = "lbfgs",
        max_iter: int = 1000,
        tol: float = 0.2,
        verbose: Verbose = "auto",
        random_state: Any = 0,
    ) -> None:
        self.subspace_dims = subspace_dims
        self.n_components = n_components
        self.estimator = estimator
        self.adaptive = adaptive
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the sources of a list of data sets, each (n_samples, n_features), or of one set."""
        check_not_forked()
        check_count("max_iter", self.max_iter, 1)
        check_positive("tol", self.tol)
        fixed = {"subspace_dims": "auto", "backend": "auto", "orthogonal": False}
        method = options.choose_method(self.get_params(deep=False) | fixed)
        tables, rng = X if is_list_of_runs(X) else [X], private_rng(self.random_state)
        if first_mne(X) is not None:
            raise ValueError("JointISA takes tables, and not MNE's objects. Pass get_data().T.")
        data = [_read_set(x, k) for k, x in enumerate(tables)]
        data = [x.astype(np.result_type(*data), copy=False) for x in data]
        if len({len(x) for x in data}) > 1:
            raise ValueError(
                f"The data sets need the same rows, but have {[len(x) for x in data]}. Rows are "
                "samples. For several runs with one mixing, use ISA."
            )
        columns = np.hstack(data).real
        clipped, shares = Limits.of(at_most(columns, SAMPLE_ROWS)).reached(columns)
        usable = Spans.where(~clipped)
        bursts = np.any([find_outliers(real_columns(x), usable, every=False) for x in data], axis=0)
        means = [x[~(bursts | clipped)].mean(axis=0) for x in data]
        centred = [x[~(bursts | clipped)] - mean for x, mean in zip(data, means, strict=True)]
        whitenings = self._whiten(centred)
        sets = Sets.of([x @ w.T for x, w in zip(centred, whitenings, strict=True)], rng)
        with serial_blas(), progress(self.verbose):
            solution, descent = solve(sets, self._sizes(sets.sizes), method, rng)
        solution = strongest_first(sets, solution)

        self.mean_, self.subspace_dims_ = means, tuple(np.bincount(solution.labels).tolist())
        self.components_, self.mixing_ = _standardised(solution, whitenings, centred)
        self.columns_, self.links_ = list(map(_column_names, tables)), links(sets, solution)
        names = [f"{i} of set {k}" for k, x in enumerate(data) for i in range(x.shape[1])]
        self.verdict_ = replace(
            judge(sets, solution, Spans.where(bursts)),
            clipped=float(shares[-1]),
            clipped_channels=tuple(compress(names, shares)),
        )
        self.objective_ = method.objective
        self.optimizer_ = optimizer_name(self.get_params())
        self._profiles = [
            Profile.of(one._view, [x], one.labels_, None)
            for one, x in zip(self._sets, data, strict=True)
        ]
        self.n_iter_, self.converged_ = len(descent.path), descent.converged
        if not self.converged_:
            warn_of_max_iter(self.max_iter)
        if len(data) > 1 and not any_link(sets, solution):
            message = (
                "Nothing links the data sets, so their components are paired arbitrarily. Check "
                "that their rows correspond, or fit each with ISA."
            )
            warnings.warn(message, SeparationWarning, stacklevel=2)
        self.verdict_.warn()
        return self

    def inverse_transform(self, X: Any) -> Any:
        """Mix each set's components back into its columns."""
        return self._by_set(X, lambda one, y: one.inverse_transform(y))

    @property
    def _sets(self) -> list[Model]:
        return [_OneSet(self, k) for k in range(len(self.components_))]

    def _by_set(self, X: Any, function: Callable[[Any, Any], Any]) -> Any:
        check_is_fitted(self)
        tables = X if is_list_of_runs(X) else [X]
        if len(tables) != len(self.components_):
            raise ValueError(f"Expected {len(self.components_)} data sets, got {len(tables)}.")
        results = list(map(function, self._sets, tables))
        return results if is_list_of_runs(X) else results[0]

    def _whiten(self, centred: list[np.ndarray]) -> list[np.ndarray]:
        """Whiten and reduce each set, and check that the rows suffice for them all."""
        asked: Any = self.n_components
        counts = list(asked) if np.ndim(asked) == 1 else [asked] * len(centred)
        if len(counts) != len(centred) or not (asked is None or all(map(is_count, counts))):
            raise ValueError(
                "n_components must be a positive integer, or one for each of the "
                f"{len(centred)} data sets, got {asked!r}."
            )
        whitenings = list(map(whitening_of, centred))
        for k, (whitening, count) in enumerate(zip(whitenings, counts, strict=True)):
            if not (rank := len(whitening)):
                raise ValueError(f"Every column of data set {k} is constant. Leave it out.")
            if (count or 0) > rank:
                raise ValueError(f"n_components={count} exceeds data set {k}'s rank, {rank}.")
        kept = [whitening[:count] for whitening, count in zip(whitenings, counts, strict=True)]
        needed = sum(map(len, kept)) * (2 if np.iscomplexobj(kept[0]) else 1)
        if len(centred[0]) <= needed + 1:
            raise ValueError(
                f"Separating {sum(map(len, kept))} components needs more than {needed + 1} rows, "
                f"got n_samples={len(centred[0])}. Rows are samples: transpose the data sets if "
                "their rows are channels, or else reduce them with n_components."
            )
        for k, (rank, width) in enumerate(w.shape for w in whitenings):
            if asked is None and rank < width:
                message = f"The {width} columns of data set {k} have rank {rank}, which is kept."
                warnings.warn(message, RankWarning, stacklevel=3)
        return kept

    def _sizes(self, widths: list[int]) -> tuple[int, ...] | None:
        params = {"subspace_dims": self.subspace_dims, "n_subspaces": None, "n_components": None}
        sizes = options.choose_sizes(params, max(widths), max(widths))
        if len(set(widths)) > 1 and sizes != (1,) * max(widths):
            raise ValueError(
                f"subspace_dims={self.subspace_dims!r} needs equally many components in each data "
                f"set, but they have {widths}. Set n_components={min(widths)}."
            )
        assert not isinstance(sizes, int)
        return sizes


class _OneSet(MatrixModel):
    """One data set's part of a fitted `JointISA`."""

    def __init__(self, joint: JointISA, number: int) -> None:
        self.joint, self.number, self.verdict_ = joint, number, joint.verdict_
        self.components_, self.mixing_ = joint.components_[number], joint.mixing_[number]
        self.mean_, self.n_features_in_ = joint.mean_[number], len(self.mixing_)
        self.subspace_dims_ = tuple(np.bincount(joint.labels_[: len(self.components_)]).tolist())
        self._profile = dict(enumerate(joint._profiles)).get(number)
        if joint.columns_[number]:
            self.feature_names_in_ = np.array(joint.columns_[number], object)

    def inverse_transform(self, sources: Any) -> np.ndarray:
        return _read_set(sources, self.number, len(self.components_)) @ self.mixing_.T + self.mean_

    def _mismatch(self, runs: Sequence[np.ndarray], X: Any = None) -> str | None:
        if not (mismatch := super()._mismatch(runs, X)):
            return mismatch
        others = [one for one in self.joint._sets if one.n_features_in_ == self.n_features_in_]
        if any(Model._mismatch(one, runs) == "" for one in others):
            return "These rows belong to another of the model's data sets. Give those in order."
        return mismatch

    def _chosen(self, subspaces: Parts) -> np.ndarray:
        """A smaller set lacks the last sources."""
        return self.joint._chosen(subspaces)[: len(self.components_)]

    def _read(self, X: Any, name: str = "X", reset: bool = False) -> np.ndarray:
        names, known = _column_names(X), self.joint.columns_[self.number]
        if names and known and names != known:
            raise ValueError(f"Data set {self.number} must have the columns {known}, got {names}.")
        return _read_set(X, self.number, self.n_features_in_)


def _read_set(table: Any, number: int, width: int | None = None) -> np.ndarray:
    """Return a finite array in double precision. scikit-learn would refuse a complex one."""
    x = np.asarray(as_numbers(table))
    if x.ndim != 2 or not x.size or width not in (None, x.shape[1]):
        raise ValueError(
            f"Data set {number} must have shape (n_samples, {width or 'n_features'}), got "
            f"{x.shape}. Pass several data sets as a list."
        )
    check_finite(x, f"Data set {number}", range(x.shape[1]), gaps_allowed=None)
    return x.astype(complex if np.iscomplexobj(x) else float, copy=False)


def _column_names(table: Any) -> list[str] | None:
    return list(map(str, table.columns)) if hasattr(table, "columns") else None


def _standardised(
    solution: Solution, whitenings: list[np.ndarray], centred: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the demixing and mixing matrices, with the free scales and phases fixed.

    A component correlates positively with the first of its number, whose largest loading is
    positive.
    """
    demixing, mixing, firsts = [], [], centred[0][:, :0]
    for matrix, whitening, x in zip(solution.matrices, whitenings, centred, strict=True):
        together = np.equal.outer(*[solution.labels[: len(matrix)]] * 2)
        rows = inverse_root(together * (matrix @ matrix.conj().T)) @ matrix @ whitening
        y = x @ rows.T
        loadings = x.T @ y.conj() / len(x)
        pointers = loadings[abs(loadings).argmax(axis=0), range(len(rows))]
        n_known = min(firsts.shape[1], len(rows))
        pointers[:n_known] = np.vecdot(y.T[:n_known], firsts.T[:n_known])
        phases = np.sign(np.where(pointers == 0, 1, pointers))
        y *= phases
        firsts = np.hstack([firsts, y[:, n_known:]])
        demixing.append(rows * phases[:, None])
        mixing.append(np.linalg.solve(y.conj().T @ y, y.conj().T @ x).T)
    return demixing, mixing

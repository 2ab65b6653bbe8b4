"""The scikit-learn transformer for independent subspace analysis."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted
from tqdm.auto import tqdm

from estimators import Contrast
from estimators._core.forks import check_not_forked
from estimators._core.neighbours import Backend
from estimators._core.seeds import private_rng
from estimators._core.tasks import run_tasks

from . import _options as options
from ._data._input import as_numbers, read_samples
from ._data._rows import SAMPLE_ROWS, chunks
from ._data._whiten import Whitening, innovations, tame_rows, whiten
from ._mixing._layout import Layout
from ._solve import solve
from ._structure._diagnosis import diagnose
from ._structure._hierarchy import Hierarchy
from ._structure._order import canonical
from ._structure._stability import N_STRETCHES, agreement, stretches
from ._structure._verdict import Verdict
from ._warnings import RankWarning


class ISA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Independent subspace analysis: separate linearly mixed, independent vector sources.

    For rows ``x = A s``, where ``s`` stacks independent vectors, this finds ``W`` such that
    ``W A`` is a block permutation, by minimising the estimated information between the blocks of
    ``W x``. The basis inside a block cannot be identified, and at most one block may be Gaussian.

    Parameters
    ----------
    subspace_dims : "auto", int or sequence of int
        The sizes of the subspaces. An int means equal sizes, and 1 is ICA. "auto" finds them.
    n_subspaces : int, optional
        The number of subspaces, if only that is known.
    n_components : int, optional
        Reduce to this many principal components of the standardised columns first. By default
        the numerical rank is kept.
    estimator : "knn", "rego" or estimators.Contrast
        What to minimise, such as ``estimators.KNN(alpha=0.8)`` or ``estimators.REGO("mst")``.
        REGO also leaves wild rows out of the whitening and the fit.
    adaptive : bool
        Let the estimator choose each block's scale, by pooling neighbourhoods into a Gaussian
        mixture as far as the block is smooth. False minimises the plain graph estimate.
    orthogonal : bool
        Stop at the best rotation, so that the outputs are exactly uncorrelated. That is less
        accurate, because a sample of independent sources is slightly correlated.
    lags : int
        Separate the innovations of a vector autoregression of this order (independent process
        analysis). `transform` still returns the sources, not their innovations.
    max_iter : int
        The most steps in one descent.
    tol : float
        Stop when a round of steps moves the estimate by less than this many standard errors.
    backend : "auto", "numba" or "jax"
        Where neighbours are searched. "auto" keeps the descent in JAX if that has a GPU.
    verbose : bool
        Show progress on standard error.
    random_state : int, numpy Generator or RandomState, or None
        Seeds the start and the restarts.
    n_jobs : int, optional
        Workers for searches, restarts and resampling. It never changes the result.

    Attributes
    ----------
    components_ : ndarray, shape (n_components, n_features)
        The demixing matrix ``rotation_ @ whitening_``, with its rows in block order.
    subspace_dims_ : tuple of int
        The sizes of the blocks, in the order of those rows.
    labels_ : ndarray, shape (n_components,)
        Each component's subspace, numbered from 0.
    mixing_ : ndarray, shape (n_features, n_components)
        Each component's pattern at the sensors.
    mean_ : ndarray, shape (n_features,)
    whitening_ : ndarray, shape (n_components, n_features)
    rotation_ : ndarray, shape (n_components, n_components)
        Orthogonal if ``orthogonal=True`` and ``lags=0``, and otherwise nearly so.
    rank_ : int
        The numerical rank of the data.
    verdict_ : Verdict
        The dependence left between the subspaces, and which of them look Gaussian.
    hierarchy_ : Hierarchy
        Merges of the components into the subspaces, and of those into one. See `cut`.
    dependence_ : ndarray, shape (n_components, n_components)
        The dependence between each two components, in nats.
    history_ : ndarray, shape (n_iter_,)
        The objective at the start of the final descent, and then lowered by each step's gain.
    n_iter_ : int
    converged_ : bool

    Warns
    -----
    SeparationWarning, GaussianWarning, RankWarning, sklearn.exceptions.ConvergenceWarning

    Examples
    --------
    >>> from isa import ISA, datasets, metrics
    >>> data = datasets.letters("ABC")
    >>> model = ISA().fit(data.X)
    >>> model.subspace_dims_
    (2, 2, 2)
    >>> metrics.amari_index(model.components_ @ data.mixing, 2) < 0.02
    True
    """

    def __init__(
        self,
        subspace_dims: Sequence[int] | int | str = "auto",
        *,
        n_subspaces: int | None = None,
        n_components: int | None = None,
        estimator: str | Contrast = "knn",
        adaptive: bool = True,
        orthogonal: bool = False,
        lags: int = 0,
        max_iter: int = 1000,
        tol: float = 0.2,
        backend: Backend = "auto",
        verbose: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.subspace_dims = subspace_dims
        self.n_subspaces = n_subspaces
        self.n_components = n_components
        self.estimator = estimator
        self.adaptive = adaptive
        self.orthogonal = orthogonal
        self.lags = lags
        self.max_iter = max_iter
        self.tol = tol
        self.backend = backend
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the subspaces of `X`, shape (n_samples, n_features), which may be memory-mapped."""
        self._warn_of_rank(self._fit(X).scale)
        if not self.converged_:
            message = f"The descent stopped at max_iter={self.max_iter}. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.verdict_.warn()
        return self

    def _fit(self, X: ArrayLike) -> Whitening:
        check_not_forked()
        settings = options.choose_settings(self.get_params(deep=False))
        data = self._check(X, reset=True)
        options.check_shape(data, self.n_components, self.lags)
        robust = getattr(settings.contrast, "robust", False)
        white = whiten(data, self.n_components, tame_rows(data) if robust else None)
        sizes = options.choose_sizes(self.get_params(deep=False), white.rank)
        rows = innovations(white.rows, self.lags) if self.lags else white.rows
        workers = nullcontext() if self.n_jobs is None else parallel_config(n_jobs=self.n_jobs)
        with workers, tqdm(desc="Separating", unit=" steps", disable=not self.verbose) as bar:
            result = solve(rows, sizes, settings, private_rng(self.random_state), bar.update)
        to_rows = rows.filters[0] @ white.inverse  # the identity, unless there are lags
        layout = canonical(
            Layout(result.layout.matrix @ to_rows, result.layout.dims),
            white.rows.sample(SAMPLE_ROWS),
            white.inverse / np.where(white.scale > 0, white.scale, 1)[:, None],
            sizes if isinstance(sizes, tuple) else None,
        )
        self.mean_, self.whitening_, self.rank_ = white.rows.mean, white.matrix, white.rank
        self.rotation_, self.subspace_dims_ = layout.matrix, layout.dims
        self.components_ = self.rotation_ @ self.whitening_
        self.mixing_ = white.inverse @ np.linalg.inv(self.rotation_)
        self.history_, self.converged_ = result.history, result.converged
        on_rows = Layout(self.rotation_ @ np.linalg.inv(to_rows), layout.dims).normalised()
        self._diagnosis = diagnose(rows, on_rows, self.orthogonal)
        return white

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_diagnosis")

    @property
    def verdict_(self) -> Verdict:
        return self._diagnosis.verdict(self.labels_)

    @property
    def hierarchy_(self) -> Hierarchy:
        return self._diagnosis.hierarchy

    @property
    def dependence_(self) -> np.ndarray:
        return self._diagnosis.pairwise

    @property
    def labels_(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.subspace_dims_)), self.subspace_dims_)

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the sources, shape (n_samples, n_components), each block white within itself."""
        return self._apply(self._check(X), self.components_)

    def transform_into(self, X: ArrayLike, out: np.ndarray) -> np.ndarray:
        """Write the sources into `out`, such as a memory-mapped array, one piece at a time."""
        data = self._check(X)
        if out.shape != (shape := (len(data), len(self.components_))) or out.dtype.kind != "f":
            raise ValueError(f"out must be floats of shape {shape}, got {out.dtype} {out.shape}.")
        return self._apply(data, self.components_, out)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Mix sources, shape (n_samples, n_components), back into the original columns."""
        check_is_fitted(self)
        sources = check_array(as_numbers(X))
        if sources.shape[1] != len(self.components_):
            raise ValueError(f"Expected {len(self.components_)} sources, got {sources.shape[1]}.")
        return sources @ self.mixing_.T + self.mean_

    def project(self, X: ArrayLike, subspaces: int | Sequence[int]) -> np.ndarray:
        """Return what the numbered subspaces contribute to each column of `X`, without the mean.

        Unlike the sources, this does not depend on the arbitrary basis inside a block.
        """
        return self._apply(self._check(X), self._projector(subspaces))

    def remove(self, X: ArrayLike, subspaces: int | Sequence[int]) -> np.ndarray:
        """Return `X` less what the numbered subspaces contribute. Removing none changes nothing."""
        data = self._check(X)
        unwanted = self._apply(data, self._projector(subspaces))
        return np.subtract(data, unwanted, out=unwanted)

    def cut(self, n_subspaces: int) -> Self:
        """Return a model with the same components, grouped by another cut of `hierarchy_`."""
        check_is_fitted(self)
        labels = self.hierarchy_.cut(n_subspaces)
        order = np.argsort(labels, kind="stable")
        model = deepcopy(self).set_params(subspace_dims="auto", n_subspaces=n_subspaces)
        model.subspace_dims_ = tuple(np.bincount(labels).tolist())
        model.components_, model.rotation_ = self.components_[order], self.rotation_[order]
        model.mixing_, model._diagnosis = self.mixing_[:, order], self._diagnosis.reordered(order)
        return model

    def stability(self, X: ArrayLike, n_resamples: int = 10) -> np.ndarray:
        """Rate each subspace by fitting again, from scratch, on halves of the training data `X`.

        Returns
        -------
        ndarray, shape (n_subspaces,)
            The mean correlation between each subspace and the closest one of a refit, along the
            direction in which they agree least. Stable subspaces score above 0.99.
        """
        if not options.is_count(n_resamples):
            raise ValueError(f"n_resamples must be a positive integer, got {n_resamples!r}.")
        data = self._check(X)
        needed = N_STRETCHES * (2 * len(self.components_) // N_STRETCHES + 1)
        if len(data) < needed:
            raise ValueError(f"Refitting on halves needs at least {needed} rows, got {len(data)}.")
        sources = self._apply(stretches(data), self.components_)
        blank = clone(self).set_params(
            subspace_dims=self.subspace_dims_, n_components=None, verbose=False, n_jobs=1
        )
        tasks = [(clone(blank), rng) for rng in private_rng(self.random_state).spawn(n_resamples)]
        progress = "Resampling" if self.verbose else None
        scores = run_tasks(
            partial(agreement, sources), tasks, n_jobs=self.n_jobs, progress=progress
        )
        return np.mean(list(scores), axis=0)

    def _names(self) -> Sequence[Any]:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _check(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        data = read_samples(self, X, reset=reset)
        options.check_finite(data, self._names())
        return data

    def _warn_of_rank(self, scale: np.ndarray) -> None:
        if constant := [repr(self._names()[i]) for i in np.flatnonzero(scale == 0).tolist()]:
            message = f"Constant columns take no part in the fit: {', '.join(constant)}."
            warnings.warn(message, RankWarning, stacklevel=3)
        if self.n_components is None and self.rank_ < (varying := np.count_nonzero(scale)):
            message = f"The {varying} columns that vary have rank {self.rank_}, which is kept."
            warnings.warn(message, RankWarning, stacklevel=3)

    def _apply(
        self, X: np.ndarray, matrix: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        out = np.empty((len(X), len(matrix))) if out is None else out
        for part in chunks(*X.shape):
            out[part] = (X[part] - self.mean_) @ matrix.T
        return out

    def _projector(self, subspaces: int | Sequence[int]) -> np.ndarray:
        numbers, count = np.ravel(subspaces).tolist(), len(self.subspace_dims_)
        if not all(options.is_count(number, 0) and number < count for number in numbers):
            raise ValueError(f"Subspaces are numbered 0 to {count - 1}, got {subspaces!r}.")
        chosen = np.isin(self.labels_, numbers)
        return self.mixing_[:, chosen] @ self.components_[chosen]

"""The scikit-learn transformer for independent subspace analysis."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from tqdm.auto import tqdm

from estimators import Contrast
from estimators._neighbours import Backend, uses_jax

from . import _options as options
from ._solver._descent import Settings
from ._solver._diagnose import diagnose
from ._solver._layout import Layout
from ._solver._order import canonical
from ._solver._rows import Rows, chunks
from ._solver._solve import SAMPLE_ROWS, solve
from ._solver._stability import stability
from ._solver._whiten import Whitening, innovations, tame_rows, whiten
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
        settings = self._settings()
        data = self._check(X, reset=True)
        white, rows = self._whiten(data, settings)
        cause = "n_components" if rows.dim < white.rank else "the rank of the data"
        sizes = options.choose_sizes(
            self.subspace_dims, self.n_subspaces, rows.dim, f"{cause} is {rows.dim}"
        )
        rng = np.random.default_rng(np.random.default_rng(self.random_state).integers(2**63))
        with (
            self._workers(),
            tqdm(desc="Separating", unit=" steps", disable=not self.verbose) as bar,
        ):
            result = solve(rows, sizes, settings, rng, bar.update)
        to_rows = rows.filters[0] @ white.inverse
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
        self.verdict_, self.hierarchy_, self.dependence_ = diagnose(
            rows.sample(SAMPLE_ROWS), Layout(self.rotation_ @ np.linalg.inv(to_rows), layout.dims)
        )
        if not self.converged_:
            message = f"The descent stopped at max_iter={self.max_iter}. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.verdict_.warn()
        return self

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
        """Write the sources into `out`, such as a memory-mapped array, a few megabytes at a time."""
        data = self._check(X)
        if out.shape != (shape := (len(data), len(self.components_))) or out.dtype.kind != "f":
            raise ValueError(f"out must be floats of shape {shape}, got {out.dtype} {out.shape}.")
        return self._apply(data, self.components_, out)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Mix sources, shape (n_samples, n_components), back into the original columns."""
        check_is_fitted(self)
        sources = check_array(X)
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
        raise NotImplementedError

    def stability(self, X: ArrayLike, n_resamples: int = 10) -> np.ndarray:
        """Estimate each subspace's error by fitting again on halves of the training data `X`.

        Returns
        -------
        ndarray, shape (n_subspaces,)
            The mean correlation between each subspace and the closest one of a refit, along the
            direction in which they agree least. Stable subspaces score above 0.99.
        """
        data, settings = self._check(X), self._settings()
        if not options.is_count(n_resamples):
            raise ValueError(f"n_resamples must be a positive integer, got {n_resamples!r}.")
        rng = np.random.default_rng(np.random.default_rng(self.random_state).integers(2**63))
        with self._workers():
            return stability(data, self, settings, rng.spawn(n_resamples))

    def _settings(self) -> Settings:
        options.check_numbers(self.get_params(deep=False))
        contrast, on_device = options.choose_contrast(self.estimator), uses_jax(self.backend)
        return Settings(
            contrast, self.orthogonal, self.adaptive, self.max_iter, self.tol, on_device
        )

    def _workers(self) -> Any:
        return nullcontext() if self.n_jobs is None else parallel_config(n_jobs=self.n_jobs)

    def _names(self) -> Sequence[Any]:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _check(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        data = validate_data(self, X, reset=reset, ensure_all_finite=False)
        options.check_finite(data, self._names())
        return data

    def _whiten(self, X: np.ndarray, settings: Settings) -> tuple[Whitening, Rows]:
        options.check_shape(X, self.n_components, self.lags)
        robust = getattr(settings.contrast, "robust", False)
        white = whiten(X, self.n_components, tame_rows(X) if robust else None)
        if white.rank < (self.n_components or 1):
            way_out = "Lower n_components." if white.rank else "Every column is constant."
            raise ValueError(
                f"The data have rank {white.rank}, too low for "
                f"n_components={self.n_components or 1}. {way_out}"
            )
        if constant := [repr(self._names()[i]) for i in np.flatnonzero(white.scale == 0)]:
            message = f"Constant columns take no part in the fit: {', '.join(constant)}."
            warnings.warn(message, RankWarning, stacklevel=3)
        if self.n_components is None and white.rank < (varying := X.shape[1] - len(constant)):
            message = f"The {varying} columns that vary have rank {white.rank}, which is kept."
            warnings.warn(message, RankWarning, stacklevel=3)
        return white, innovations(white.rows, self.lags) if self.lags else white.rows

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

"""The scikit-learn transformer for independent subspace analysis."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from estimators import Objective
from estimators._core.blas import serial_blas
from estimators._core.checks import check_count
from estimators._core.forks import check_not_forked
from estimators._core.seeds import private_rng
from estimators._core.tasks import run_tasks
from estimators._kernels.neighbours import Backend

from ..._core._progress import Verbose, progress
from ..._core._warnings import RankWarning, SeparationWarning
from ..._data import _raw
from ..._data._input import as_numbers
from ..._data._rows import sample_rows
from ..._engine._step import Optimizer
from ..._stages._judge._diagnosis import Diagnosis
from ..._stages._judge._verdict import Verdict
from ..._structure._hierarchy import Hierarchy
from .. import _options as options
from .._base import optimizer_name, warn_of_max_iter
from .._inspect import Excerpt, suggestions, summarise
from .._matrix import MatrixModel
from ._fit import check_width, separate
from ._stability import N_STRETCHES, agreement, stretches
from ._window import Window, matched


class ISA(ClassNamePrefixFeaturesOutMixin, MatrixModel):
    """Independent subspace analysis: separate linearly mixed, independent vector sources.

    For rows ``x = A s``, where ``s`` stacks independent vectors, this finds ``W`` such that
    ``W A`` is a block permutation, by minimising the estimated information between the blocks of
    ``W x``. The basis inside a block cannot be identified, and neither can Gaussian blocks with
    the same spectrum.

    Parameters
    ----------
    subspace_dims : "auto", int or sequence of int
        The sizes of the subspaces. An int means equal sizes, and 1 is ICA. "auto" finds them.
    n_subspaces : int, optional
        The number of subspaces, if only that is known.
    n_components : int, float or "auto", optional
        Reduce first: to this many principal components of the standardised columns, to those that
        hold this share of their variance, or with "auto" to the sources that stand above the
        sensors' noise, each channel weighted by its own. By default the rank is kept.
    estimator : {"auto", "knn", "rego", "gmm"} or estimators.Objective
        The entropy to minimise, such as ``estimators.KNN(alpha=0.8)``. It also chooses among
        groupings, repairs and restarts. "auto" is ``Blend(KNN(), GMM())``, in which the mixture has
        the whole share of most blocks, as `shares_` shows. The others minimise just what they name.
        REGO leaves every outlier out of the fit.
    adaptive : bool, optional
        Whether to blend that with the likelihood of a Gaussian mixture. By default only "auto" is.
    optimizer : {"lbfgs", "adam", "sgd"} or optax.GradientTransformation
        It works in coordinates where the Fisher information is the identity, so a learning rate
        means the same on any data: try ``optax.adam(0.02)``. The steps are halved whenever the
        loss only jitters. A name can be pickled, and an Optax object cannot.
    init : array-like, shape (n_components, n_features), optional
        A demixing matrix for the columns of `X`, such as another fit's `components_`. No other
        start, and no repair, then runs. With `subspace_dims`, its rows keep their order and signs.
    window : int, optional
        How many recent rows count in `partial_fit`. By default the more of 8192 and 64 a column.
    temporal : bool or "auto"
        Whether the rows are in order of time. If so, each block's entropy is taken given its own
        past, which also separates by spectrum and by changes of loudness. "auto" tests the rows.
    highpass : float, optional
        Fit on what is faster than this frequency. `transform` filters nothing.
    rate : float, optional
        Rows a second, if `highpass` is in hertz and not in cycles a row. MNE's objects bring it.
    missing : {"raise", "drop"}
        What to do with rows that have a gap. With "drop" they are gaps in every result too.
    orthogonal : bool
        Stop at the best rotation, so that the outputs are exactly uncorrelated. That is less
        accurate, because a sample of independent sources is slightly correlated.
    lags : int
        Separate the residuals of one vector autoregression of this order (independent process
        analysis). `transform` still returns the sources, not their residuals.
    max_iter : int
        The most steps in one descent.
    tol : float
        Stop when a round of steps moves the estimate by less than this many standard errors.
    backend : "auto", "numba" or "jax"
        "jax" searches neighbours and evaluates the objective on JAX's default device, such as a
        GPU. The others keep to the CPU.
    verbose : bool or "auto"
        Show progress on standard error. "auto" does after 3 seconds, in a terminal or a notebook.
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
    component_names_ : list of str
        What files, pictures and `remove` call each component: "3.1" is the second of subspace 3.
    loadings_ : DataFrame, shape (n_features, n_components)
        `mixing_` in standard deviations of each column, with names.
    mixing_ : ndarray, shape (n_features, n_components)
        Each component's pattern at the sensors.
    mean_, scale_ : ndarray, shape (n_features,)
        Each column's mean and standard deviation, in what was fitted.
    whitening_ : ndarray, shape (n_components, n_features)
        From the centred columns to uncorrelated ones of unit variance.
    rotation_ : ndarray, shape (n_components, n_components)
        Orthogonal if ``orthogonal=True`` and ``lags=0``, and otherwise nearly so.
    rank_ : int
        The number of directions in the data that stand above their rounding errors.
    temporal_ : bool
        Whether the fit used the order of the rows.
    objective_ : estimators.Objective
        What was minimised.
    optimizer_ : str
        What minimised it: the name in `optimizer`, or "custom" for an object.
    shares_ : dict of ndarray, shape (n_subspaces,)
        Each subspace's weights on the parts of that objective, by their names.
    verdict_ : Verdict
        Whether the result can be trusted, the likely cause if not, and any bursts.
    hierarchy_ : Hierarchy
        Merges of the components into the subspaces, and of those into one. See `cut`.
    dependence_ : ndarray, shape (n_components, n_components)
        The dependence between each two components, in nats.
    history_ : ndarray, shape (n_iter_,)
        One function, the objective with its final densities and filters, at the start of the final
        descent and after each step. It is the information between the blocks plus a constant.
        Earlier steps had other densities, so it can rise a little.
    n_iter_ : int
        The number of steps, counting the start as one.
    converged_ : bool
        Whether the descent met `tol` within `max_iter` steps.

    Warns
    -----
    SeparationWarning, GaussianWarning, BurstWarning, RankWarning,
    sklearn.exceptions.ConvergenceWarning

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

    _saved = (
        *("components_", "mixing_", "mean_", "scale_", "whitening_", "rotation_", "rank_"),
        *("temporal_", "objective_", "optimizer_", "history_", "converged_"),
        *("_cutoff", "_shares", "_diagnosis", "_window"),
    )
    verdict_: Verdict
    _diagnosis: Diagnosis
    _window = Window()

    def __init__(
        self,
        subspace_dims: Sequence[int] | int | str = "auto",
        *,
        n_subspaces: int | None = None,
        n_components: int | float | str | None = None,
        estimator: str | Objective = "auto",
        adaptive: bool | None = None,
        optimizer: Optimizer = "lbfgs",
        init: ArrayLike | None = None,
        window: int | None = None,
        temporal: bool | Literal["auto"] = "auto",
        highpass: float | None = None,
        rate: float | None = None,
        missing: Literal["raise", "drop"] = "raise",
        orthogonal: bool = False,
        lags: int = 0,
        max_iter: int = 1000,
        tol: float = 0.2,
        backend: Backend = "auto",
        verbose: Verbose = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.subspace_dims = subspace_dims
        self.n_subspaces = n_subspaces
        self.n_components = n_components
        self.estimator = estimator
        self.adaptive = adaptive
        self.optimizer = optimizer
        self.init = init
        self.window = window
        self.temporal = temporal
        self.highpass = highpass
        self.rate = rate
        self.missing = missing
        self.orthogonal = orthogonal
        self.lags = lags
        self.max_iter = max_iter
        self.tol = tol
        self.backend = backend
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, picks: Any = None) -> Self:
        """Find the subspaces of `X`, shape (n_samples, n_features), which may be memory-mapped.

        `X` may also be a list of such runs with one mixing. Each may have its own offset.

        Or it may be an MNE ``Raw`` or ``Epochs``, or a list of them. As in MNE's ICA, the fit then
        takes the good data channels, or those in `picks`, and skips ``BAD_`` annotations.
        """
        check_not_forked()
        options.check_settings(params := self._settings(X))
        with self._unchanged_on_error():
            runs = self._read_runs(X, reset=True, picks=picks)
            self._separate(runs, params, X)
        self._window = Window(n_before=sum(map(len, runs)), settled=True)
        self._warn_of_rank()
        if not self.converged_:
            warn_of_max_iter(self.max_iter)
        self.verdict_.warn()
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Follow a mixture that turns slowly, with one more block of rows, of any size.

        The model is fitted on the last `window` rows: first when it has 10 for each column, and
        then whenever a tenth of them are new. The sources keep their order and signs. Sizes that
        are not given are fixed once a full window is separated. A bad block raises, and changes
        nothing. While the window is flat or only noise, the model warns and stays as it was.
        """
        check_not_forked()
        options.check_settings(params := self._settings(X))
        if getattr(X, "shape", ())[:1] == (0,):
            return self
        old = copy(self) if self.__sklearn_is_fitted__() else None
        with self._unchanged_on_error():
            rows = np.vstack(self._read_runs(X, reset=not hasattr(self, "n_features_in_")))
            check_width(rows.shape[1], options.choose_reduction(self.n_components))
            self._window = self._window.pushed(rows, self.window or sample_rows(rows.shape[1]))
            if not self._window.is_due:
                return self
            doubt = self._try_to_follow(old, params, X)
        if doubt:
            warnings.warn(doubt, SeparationWarning, stacklevel=2)
        return self

    def _try_to_follow(self, old: Self | None, params: dict[str, Any], X: Any) -> str:
        """Fit the window if that can be done. Return any doubt that is new."""
        window = self._window
        try:
            with self._unchanged_on_error():
                self._follow(old, params, X)
        except ValueError as error:
            if not (old or window.flat.any()):
                raise
            self._window = window.fitted(from_scratch=False)
            flat = f"Columns {self._names[window.flat].tolist()} are constant."
            cause = flat if window.flat.any() else error
            return f"The recent rows cannot be fitted, so the model stays as it was. {cause}"
        # A change is what a stream is there to follow.
        is_bad = not (self.verdict_.separated or self.verdict_.changes)
        was_bad = old and old._window.is_full and not old.verdict_.separated
        if is_bad and window.is_full and not was_bad:
            return f"{self.verdict_} If the mixture turns fast, shorten the window."
        return ""

    def _follow(self, old: Self | None, params: dict[str, Any], X: Any) -> None:
        """Fit the window from the `old` matrix, or else from scratch and in the old order."""
        window, dims = self._window, old.subspace_dims_ if old else ()
        sizes = {"subspace_dims": dims, "n_components": sum(dims)}
        if from_scratch := old is None or window.needs_start(lost=not old.verdict_.separated):
            fresh = {"init": None} | (sizes if window.settled else {}) if old else {}
            self._separate([window.rows], params | fresh, X)
        if old and sorted(dims) == sorted(self.subspace_dims_):
            init = matched(self.components_, self.subspace_dims_, old.mixing_, dims)
            self._separate([window.rows], params | sizes | {"init": init}, X)
        if old and window.settled and self.verdict_.gaussian.all() > old.verdict_.gaussian.all():
            raise ValueError("They look like Gaussian noise.")
        self._diagnosis = self._diagnosis.delayed(window.n_seen - len(window.rows))
        self.verdict_ = self._diagnosis.verdict(self.labels_, self._names.tolist())
        self._window = window.fitted(from_scratch, self.verdict_.separated)
        if self.n_components is None and self.rank_ > len(self.components_):  # A channel has woken.
            self._window = replace(self._window, settled=False)

    def _separate(self, runs: list[np.ndarray], params: dict[str, Any], X: Any) -> None:
        """Set every fitted attribute from the runs, which were read from `X`."""
        inst = _raw.first_mne(X)
        types = None if inst is None else _raw.channel_types(inst.info, self.feature_names_in_)
        workers = nullcontext() if self.n_jobs is None else parallel_config(n_jobs=self.n_jobs)
        with workers, serial_blas(), progress(self.verbose):
            found = separate(runs, params, types)
            self.history_ = found.descent.history(found.batches)
            diagnosis = found.diagnosis(self.orthogonal)
        white, self.mean_ = found.prepared.white, found.prepared.mean
        self.whitening_, self.rank_, self.scale_ = white.matrix, white.rank, white.scale
        self.rotation_, self.subspace_dims_ = found.demixing.matrix, found.demixing.dims
        self.components_ = self.rotation_ @ self.whitening_
        self.mixing_ = white.inverse @ np.linalg.inv(self.rotation_)
        self.temporal_, self.converged_ = found.temporal, found.descent.converged
        self.objective_, self._shares = found.descent.method.objective, found.shares()
        self.optimizer_ = optimizer_name(params)
        self._cutoff = options.choose_cutoff(params) if self.highpass else None
        self._diagnosis = diagnosis
        self.verdict_ = self._diagnosis.verdict(self.labels_, self._names.tolist())
        self._describe(runs, (self._cutoff or 0) if self.temporal_ or self._cutoff else None)

    def _by_set(self, X: Any, function: Callable[[Any, Any], Any]) -> Any:
        if self._window.n_seen and not self.__sklearn_is_fitted__():
            needed = f"{self._window.n_missing} more rows" if self._window.n_missing else "signal"
            raise NotFittedError(f"partial_fit needs {needed} before the model can be used.")
        return super()._by_set(X, function)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._gaps_allowed
        return tags

    @property
    def _gaps_allowed(self) -> bool:
        return self.missing == "drop"

    @property
    def hierarchy_(self) -> Hierarchy:
        return replace(self._diagnosis.hierarchy, names=self.component_names_)

    @property
    def dependence_(self) -> np.ndarray:
        return self._diagnosis.pairwise

    @property
    def shares_(self) -> dict[str, np.ndarray]:
        sizes = np.array(self.subspace_dims_)
        return {name: np.bincount(self.labels_, s) / sizes for name, s in self._shares.items()}

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    def transform_into(self, X: ArrayLike, out: np.ndarray) -> np.ndarray:
        """Write the sources into `out`, such as a memory-mapped array, one piece at a time."""
        check_is_fitted(self)
        data = self._read(X)
        if out.shape != (shape := (len(data), len(self.components_))) or out.dtype.kind != "f":
            raise ValueError(f"out must be floats of shape {shape}, got {out.dtype} {out.shape}.")
        return self._apply(data, self.components_, out)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Mix sources, shape (n_samples, n_components), back into the original columns."""
        check_is_fitted(self)
        finite = "allow-nan" if self.missing == "drop" else True
        sources = check_array(as_numbers(X), ensure_all_finite=finite, allow_nd=True)
        if sources.shape[-1] != len(self.components_):
            raise ValueError(f"Expected {len(self.components_)} sources, got {sources.shape[-1]}.")
        return sources @ self.mixing_.T + self.mean_

    def summary(self, X: Any = None, *, rate: float | None = None) -> pd.DataFrame:
        """Describe each subspace in one row, as the report does.

        The columns are its ``size``, its mean ``share`` of a channel's variance, the channels that
        it is ``clearest_in``, the most ``dependence`` left with another, and whether it looks
        ``gaussian``. A recording `X` with a `rate`, in hertz, adds ``peak_hz``, where its power per
        octave is greatest, the correlation with any ``eog`` or ``ecg`` channel, the artefact that
        it ``looks_like``, the ``evidence``, and the ``parts`` to pass to `remove`. MNE's objects
        and an index of times bring their own rate.
        """
        check_is_fitted(self)
        if X is None:
            return summarise(self, self.verdict_)
        excerpt = Excerpt.of(self, X, rate)
        return summarise(self, self.verdict_, excerpt, suggestions(excerpt))

    def cut(self, n_subspaces: int) -> Self:
        """Return a model with the same components, grouped by another cut of `hierarchy_`."""
        check_is_fitted(self)
        labels = self.hierarchy_.cut(n_subspaces)
        order = np.argsort(labels, kind="stable")
        model = deepcopy(self).set_params(subspace_dims="auto", n_subspaces=n_subspaces)
        model.subspace_dims_ = tuple(np.bincount(labels).tolist())
        model.components_, model.rotation_ = self.components_[order], self.rotation_[order]
        model.mixing_, model._diagnosis = self.mixing_[:, order], self._diagnosis.reordered(order)
        model._shares = {name: shares[order] for name, shares in self._shares.items()}
        model._profile = self._profile and self._profile.reordered(order)
        model.verdict_ = model._diagnosis.verdict(model.labels_, self._names.tolist())
        return model

    def stability(self, X: Any, n_resamples: int = 10) -> np.ndarray:
        """Rate each subspace by fitting again, from scratch, on halves of the training data `X`.

        Returns
        -------
        ndarray, shape (n_subspaces,)
            The mean correlation between what each subspace adds to the standardised channels, and
            what the closest one of a refit does. Above 0.9, its `project` and `remove` can be
            relied on. Below that, use it together with the subspaces that it depends on.
        """
        check_count("n_resamples", n_resamples, 1)
        check_is_fitted(self)
        runs = self._read_runs(X, reset=False)
        needed = N_STRETCHES * (2 * len(self.components_) // N_STRETCHES + 1)
        if (n := sum(map(len, runs))) < needed:
            raise ValueError(f"Refitting on halves needs at least {needed} rows, got {n}.")
        params = self._settings(X) | {
            "subspace_dims": self.subspace_dims_,
            "n_components": None,
            "init": None,
            "temporal": "auto" if self.temporal_ else False,
        }
        lengths = np.linalg.norm(self.mixing_, axis=1, keepdims=True)
        refit = partial(
            agreement,
            params,
            [self._demix(stretch) for stretch in stretches(runs)],
            self.mixing_ / np.where(lengths > 0, lengths, 1),
        )
        seeds = private_rng(self.random_state).spawn(n_resamples)
        progress = "Resampling" if self.verbose is True else None
        return np.mean(list(run_tasks(refit, seeds, n_jobs=self.n_jobs, progress=progress)), axis=0)

    @property
    def _repr_html_(self) -> Any:
        return self._html if self.__sklearn_is_fitted__() else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._html()} if self.__sklearn_is_fitted__() else {})

    def _html(self) -> str:
        """The settings, the verdict and the table of subspaces."""
        table = self.summary().to_html(max_rows=40, float_format="{:z.3f}".format, border=0)
        return f"<div><code>{escape(repr(self))}</code>{self.verdict_._repr_html_()}{table}</div>"

    def _settings(self, X: Any) -> dict[str, Any]:
        """The parameters, with the rate of an MNE recording where `highpass` needs one."""
        params, inst = self.get_params(deep=False), _raw.first_mne(X)
        if inst is not None and self.highpass is not None and self.rate is None:
            params["rate"] = inst.info["sfreq"]
        return params

    def _warn_of_rank(self) -> None:
        if constant := list(map(repr, self._names[self.scale_ == 0].tolist())):
            message = f"Constant columns take no part in the fit: {', '.join(constant)}."
            warnings.warn(message, RankWarning, stacklevel=3)
        varying = np.count_nonzero(self.scale_)
        if self.n_components is None and self.rank_ + len(self._projectors) < varying:
            message = f"The {varying} columns that vary have rank {self.rank_}, which is kept."
            warnings.warn(message, RankWarning, stacklevel=3)

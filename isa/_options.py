"""Check the settings and data of `ISA`, and translate them for the solver."""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral, Real
from typing import Any

import numpy as np

import estimators as est
from estimators._core.neighbours import uses_jax
from estimators._objectives._check import check_methods

from ._data._rows import chunks
from ._optimise._descent import Settings
from ._structure._partition import Sizes

_ESTIMATORS = {"knn": est.KNN, "rego": est.REGO}


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def choose_settings(params: dict[str, Any]) -> Settings:
    for name, least in (("n_subspaces", 1), ("n_components", 1), ("lags", 0), ("max_iter", 1)):
        value = params[name]
        if not is_count(value, least) and not (value is None and name.startswith("n_")):
            raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")
    if not (isinstance(params["tol"], Real) and float(params["tol"]) > 0):
        raise ValueError(f"tol must be a positive number, got {params['tol']!r}.")
    plain = {name: params[name] for name in ("orthogonal", "adaptive", "max_iter", "tol")}
    contrast = _choose_contrast(params["estimator"])
    return Settings(contrast, on_device=uses_jax(params["backend"]), **plain)


def _choose_contrast(estimator: Any) -> est.Contrast:
    if isinstance(estimator, str):
        if estimator not in _ESTIMATORS:
            raise ValueError(
                f"estimator={estimator!r} is unknown. "
                f"Choose from {', '.join(map(repr, _ESTIMATORS))}, or pass an estimator object."
            )
        return _ESTIMATORS[estimator]()
    check_methods(estimator)
    # Compiled code is looked up by the estimator's value, which its owner may later change.
    return deepcopy(estimator)


def choose_sizes(params: dict[str, Any], rank: int) -> Sizes:
    """Reconcile `subspace_dims`, `n_subspaces` and `n_components` with the rank of the data."""
    dims, n_subspaces = params["subspace_dims"], params["n_subspaces"]
    n_components = params["n_components"] or rank
    if not rank:
        raise ValueError("Every column is constant, so there is nothing to separate.")
    if n_components > rank:
        raise ValueError(f"n_components={n_components} exceeds the data's rank, {rank}. Lower it.")
    origin = (
        f"{'n_components' if n_components < rank else 'the rank of the data'} is {n_components}"
    )
    if isinstance(dims, str) and dims == "auto":
        if n_subspaces is not None and n_subspaces > n_components:
            raise ValueError(f"n_subspaces={n_subspaces} is too many: {origin}. Lower it.")
        return n_subspaces and int(n_subspaces)
    if is_count(dims):
        if n_components % dims:
            raise ValueError(
                f"subspace_dims={dims} does not divide the components: {origin}. "
                f"List the sizes, or set n_components to a multiple of {dims}."
            )
        dims = [dims] * (n_components // dims)
    listed = isinstance(dims, Sequence) or np.ndim(dims) == 1
    if not listed or not len(dims) or not all(map(is_count, dims)):
        raise ValueError(
            f"subspace_dims must be 'auto', a positive integer or a sequence of them, got {dims!r}."
        )
    sizes = tuple(map(int, dims))
    if sum(sizes) != n_components:
        way_out = f", or set n_components={sum(sizes)}" if sum(sizes) < n_components else ""
        raise ValueError(
            f"subspace_dims={sizes} sums to {sum(sizes)}, but {origin}. "
            f"Give sizes that sum to {n_components}{way_out}."
        )
    if n_subspaces not in (None, len(sizes)):
        raise ValueError(f"n_subspaces={n_subspaces} contradicts the sizes {sizes}. Give only one.")
    return sizes


def check_finite(X: np.ndarray, names: Sequence[Any]) -> None:
    for part in chunks(*X.shape):
        if not (finite := np.isfinite(X[part])).all():
            row, column = np.argwhere(~finite)[0]
            kind = "NaN" if np.isnan(X[part][row, column]) else "infinity"
            raise ValueError(
                f"X contains {kind} in column {names[column]!r}, first at row {part.start + row}. "
                "Drop or fill those rows."
            )


def check_shape(X: np.ndarray, n_components: int | None, lags: int) -> None:
    n, width = X.shape
    size = min(n_components or width, width)
    if n <= (needed := size * (lags + 1) + lags):
        raise ValueError(
            f"Separating {size} components{f' with lags={lags}' if lags else ''} needs more than "
            f"{needed} rows, got n_samples={n} and n_features={width}. Rows are samples: "
            "transpose X if its rows are channels, or lower n_components."
        )

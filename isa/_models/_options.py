"""Check the settings of `ISA`, and translate them for the stages of a fit."""

from copy import deepcopy
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.utils import check_array

import estimators as est
from estimators._core.checks import check_count, check_minimisable
from estimators._core.warnings import warn_ignored
from estimators._kernels.neighbours import uses_jax

from .._core._checks import check_positive, is_count, is_positive
from .._engine._descent import Method
from .._engine._mixing._instantaneous import Instantaneous, Rotation
from .._engine._step import choose_optimizer
from .._stages._group import Sizes, as_sizes
from .._stages._prepare._whiten import Reduction

Params = dict[str, Any]
_ESTIMATORS = {"auto": est.KNN, "knn": est.KNN, "rego": est.REGO, "gmm": est.GMM}
_STANDALONE_SETTINGS = ("split", "prepare", "twin", "calibration")


def check_settings(params: Params) -> None:
    """Check what no other function here translates."""
    for name, least in (("lags", 0), ("max_iter", 1)):
        check_count(name, params[name], least)
    for name, least in (("n_subspaces", 1), ("window", 2)):
        if params[name] is not None:
            check_count(name, params[name], least)
    for name in ("tol", "highpass", "rate"):
        if params[name] is not None or name == "tol":
            check_positive(name, params[name])
    for name, valid in (("temporal", ("auto", True, False)), ("missing", ("raise", "drop"))):
        if not np.isscalar(params[name]) or params[name] not in valid:
            raise ValueError(f"{name}={params[name]!r} is unknown. Choose from {valid}.")


def choose_cutoff(params: Params) -> float | None:
    """Return the high-pass filter's cutoff in cycles a row."""
    highpass, rate = params["highpass"], params["rate"]
    if highpass is None:
        if rate is not None:
            warn_ignored(f"rate={rate}", "it only gives the unit of highpass")
        return None
    if highpass >= (rate or 1) / 2:
        limit = rate / 2 if rate else "0.5 cycles a row"
        raise ValueError(
            f"highpass={highpass} must be below half of the sampling rate: {limit}. "
            + ("Lower it." if rate else "Pass the rate too, to give it in hertz.")
        )
    return highpass / (rate or 1)


def choose_reduction(n_components: Any) -> Reduction:
    if is_count(n_components):
        return int(n_components)
    if n_components is None:
        return None
    if isinstance(n_components, str) and n_components == "auto":
        return "auto"
    if is_positive(n_components) and n_components < 1:
        return float(n_components)
    raise ValueError(
        "n_components must be an integer of at least 1, a share of the variance between 0 and 1, "
        f"or 'auto', got {n_components!r}."
    )


def choose_method(params: Params) -> Method:
    objective = choose_objective(params["estimator"], params["adaptive"])
    _warn_of_unused_settings(objective, params["subspace_dims"])
    traceable = getattr(objective, "traceable", False)
    if params["backend"] == "jax" and not traceable:
        warn_ignored("backend='jax'", f"{objective!r} can search only on the host")
    return Method(
        Rotation() if params["orthogonal"] else Instantaneous(),
        objective,
        choose_optimizer(params["optimizer"]),
        params["max_iter"],
        params["tol"],
        on_device=uses_jax(params["backend"]) and traceable,
    )


def choose_objective(estimator: Any, adaptive: bool | None) -> est.Objective:
    """The name "auto" is the neighbours, blended with the mixture unless `adaptive` forbids it."""
    if adaptive not in (None, True, False):
        raise ValueError(f"adaptive must be True, False or None, got {adaptive!r}.")
    objective = _choose_estimator(estimator)
    blend = isinstance(estimator, str) and estimator == "auto" if adaptive is None else adaptive
    if not blend or isinstance(objective, est.GMM | est.Blend):
        return objective
    if isinstance(objective, est.KNN | est.REGO):
        return objective.blended()
    return est.Blend(objective, est.GMM())


def choose_start(init: Any, n_features: int, n_components: int) -> np.ndarray:
    """Check a demixing matrix for the user's own columns."""
    if np.ndim(init) != 2:
        raise ValueError(f"init must be a matrix, such as a fit's components_, got {init!r}.")
    matrix = check_array(init, dtype=float, input_name="init")
    if matrix.shape != (n_components, n_features):
        raise ValueError(
            f"init must have a row for each component and a column for each of X's: shape "
            f"{(n_components, n_features)}, got {matrix.shape}. For fewer rows, set n_components."
        )
    return matrix


def _choose_estimator(estimator: Any) -> Any:
    if isinstance(estimator, str):
        if estimator not in _ESTIMATORS:
            raise ValueError(
                f"estimator={estimator!r} is unknown. "
                f"Choose from {', '.join(map(repr, _ESTIMATORS))}, or pass an estimator object."
            )
        return _ESTIMATORS[estimator]()
    check_minimisable(estimator)
    # Compiled code is looked up by the estimator's value, which its owner may later change.
    return deepcopy(estimator)


def _warn_of_unused_settings(objective: Any, dims: Any) -> None:
    is_blend = isinstance(objective, est.Blend)
    for part in (objective.first, objective.second) if is_blend else (objective,):
        if type(part) not in (est.KNN, est.REGO):
            continue
        reasons = dict.fromkeys(_STANDALONE_SETTINGS, "it applies to estimates, and not to a fit")
        if isinstance(part, est.REGO) and part.graph != "knn":
            reasons["k"] = f"graph={part.graph!r} has no neighbours to count"
        if np.all(np.asarray(dims, object) == 1):
            if isinstance(part, est.REGO):
                reasons["k"] = reasons["graph"] = "a scalar has no copula to lay a graph on"
            elif is_blend and objective.share == "gap":
                reasons["k"] = "the mixture alone describes scalars in a blend"
        for field in fields(part):
            if field.name in reasons and (value := getattr(part, field.name)) != field.default:
                warn_ignored(f"{type(part).__name__}({field.name}={value!r})", reasons[field.name])


def choose_sizes(params: Params, n_components: int, rank: int) -> Sizes:
    """Reconcile `subspace_dims` and `n_subspaces` with the components that were kept."""
    dims, n_subspaces, asked = (
        params["subspace_dims"],
        params["n_subspaces"],
        params["n_components"],
    )
    if not rank:
        raise ValueError("Every column is constant, so there is nothing to separate.")
    if is_count(asked) and asked > rank:
        raise ValueError(f"n_components={asked} exceeds the data's rank, {rank}. Lower it.")
    origin = f"the rank of the data is {rank}, and n_components keeps it all"
    if n_components < rank:
        origin = (
            f"n_components is {asked}" if is_count(asked) else f"n_components kept {n_components}"
        )
    if isinstance(dims, str) and dims == "auto":
        if n_subspaces is not None and n_subspaces > n_components:
            raise ValueError(f"n_subspaces={n_subspaces} is too many: {origin}. Lower it.")
        return n_subspaces and int(n_subspaces)
    sizes = as_sizes(dims, n_components, "subspace_dims", origin, can_find=True)
    if n_subspaces not in (None, len(sizes)):
        raise ValueError(f"n_subspaces={n_subspaces} contradicts the sizes {sizes}. Give only one.")
    return sizes

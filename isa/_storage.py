"""Save and load a fitted model, as plain arrays and JSON in a NumPy archive."""

import json
import warnings
from dataclasses import asdict, fields
from os import PathLike
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from sklearn.utils.validation import check_is_fitted

import estimators as est

from ._files import atomic_path
from ._model import ISA
from ._structure._diagnosis import Diagnosis

FORMAT_VERSION = 2
_ARRAYS = ("components_", "mixing_", "mean_", "scale_", "whitening_", "rotation_", "history_")
_ESTIMATORS = {"KNN": est.KNN, "REGO": est.REGO, "GMM": est.GMM, "Blend": est.Blend}


def save(model: ISA, path: str | PathLike[str]) -> None:
    """Write a fitted model to `path`, usually ``model.npz``, replacing any file there atomically.

    The file holds no pickle and none of the data. An estimator of your own is recorded only by its
    ``repr``, with a warning: the loaded model transforms as before, but needs it to fit again.
    """
    check_is_fitted(model)
    if not (isinstance(model.estimator, str) or _is_built_in(model.estimator)):
        message = f"Only the name of {model.estimator!r} is saved. Set it again to refit the model."
        warnings.warn(message, stacklevel=2)
    facts = {
        "params": model.get_params(deep=False) | {"estimator": _describe(model.estimator)},
        "objective": _describe(model.objective_),
        "shares": model._shares,
        "temporal": model.temporal_,
        "cutoff": model._cutoff,
        "subspace_dims": model.subspace_dims_,
        "rank": model.rank_,
        "converged": model.converged_,
        "feature_names": getattr(model, "feature_names_in_", None),
    }
    arrays = {name: getattr(model, name) for name in _ARRAYS} | asdict(model._diagnosis)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file, format_version=FORMAT_VERSION, facts=json.dumps(facts, default=_plain), **arrays
        )


def load(path: str | PathLike[str]) -> ISA:
    """Read a model that `save` or ``isa separate`` wrote. It gives identical results."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:  # noqa: PTH123
            version = int(archive["format_version"])
            if version <= FORMAT_VERSION:
                return _restore(_upgraded(dict(archive), version))
    except (BadZipFile, ZlibError, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a saved ISA model, or is damaged: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade renyi-isa."
    )


def _upgraded(archive: dict[str, Any], version: int) -> dict[str, Any]:
    """Parse the facts, and fill in what an older format lacks."""
    facts = json.loads(archive["facts"].item())
    if version == 1:  # Its fits had no model of time, and recorded neither shares nor causes.
        facts |= {"objective": facts["params"]["estimator"], "shares": {}, "temporal": False}
        archive |= {"drift": np.array(False), "delays": np.array(False)}
        archive["scale_"] = np.linalg.norm(archive["mixing_"], axis=1)
        archive["bursts"] = np.zeros((0, 2), int)
    return archive | {"facts": facts}


def _restore(archive: dict[str, Any]) -> ISA:
    facts = archive["facts"]
    model = ISA(**facts["params"] | {"estimator": _rebuild(facts["params"]["estimator"])})
    if isinstance(model.subspace_dims, list):
        model.subspace_dims = tuple(model.subspace_dims)
    model.objective_, model.temporal_ = _rebuild(facts["objective"]), facts["temporal"]
    model._cutoff = facts.get("cutoff")
    model._shares = {name: np.array(shares) for name, shares in facts["shares"].items()}
    for name in _ARRAYS:
        setattr(model, name, archive[name])
    model.subspace_dims_ = tuple(facts["subspace_dims"])
    model.rank_, model.converged_ = facts["rank"], facts["converged"]
    model.n_features_in_ = len(model.mean_)
    if facts["feature_names"] is not None:
        model.feature_names_in_ = np.array(facts["feature_names"], object)
    model._diagnosis = Diagnosis(*(archive[field.name] for field in fields(Diagnosis)))
    return model


def _is_built_in(estimator: Any) -> bool:
    if type(estimator) is est.Blend:
        return _is_built_in(estimator.first) and _is_built_in(estimator.second)
    return type(estimator) in _ESTIMATORS.values()


def _describe(setting: Any) -> Any:
    """Turn an estimator, or one of its settings, into JSON."""
    if _is_built_in(setting):
        params = {name: _describe(value) for name, value in setting.get_params().items()}
        return {"class": type(setting).__name__, "params": params}
    return setting if setting is None or np.isscalar(setting) else repr(setting)


def _rebuild(described: Any) -> Any:
    if not isinstance(described, dict):
        return described
    params = {name: _rebuild(value) for name, value in described["params"].items()}
    return _ESTIMATORS[described["class"]](**params)


def _plain(value: Any) -> Any:
    """Turn arrays into JSON. A random generator has been used up, and becomes None."""
    generator = isinstance(value, np.random.Generator | np.random.RandomState)
    return None if generator else np.asarray(value).tolist()

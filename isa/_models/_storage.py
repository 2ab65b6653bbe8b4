"""Save and load a fitted model, as plain arrays and JSON in a NumPy archive."""

import json
import warnings
from collections.abc import Callable
from dataclasses import asdict, fields
from os import PathLike
from typing import Any, NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from sklearn.utils.validation import check_is_fitted

import estimators as est

from .._io import atomic_path
from .._stages._judge._diagnosis import Diagnosis
from .._stages._judge._verdict import Verdict
from ._isa._model import ISA
from ._joint._model import JointISA
from ._rooms._model import ConvolutiveISA
from ._rooms._verdict import RoomVerdict

FORMAT_VERSION = 2
_ARRAYS = ("components_", "mixing_", "mean_", "scale_", "whitening_", "rotation_", "history_")
_BY_SET = ("components_", "mixing_", "mean_")
_JOINT_FACTS = ("subspace_dims_", "columns_", "n_iter_", "converged_")
_JOINT_VERDICT = ("dependence", "dependent", "gaussian", "bursts")
_ESTIMATORS = {"KNN": est.KNN, "REGO": est.REGO, "GMM": est.GMM, "Blend": est.Blend}

State = tuple[dict[str, Any], dict[str, Any]]  # what a fit learnt: facts for JSON, and arrays


def save(model: ISA | ConvolutiveISA | JointISA, path: str | PathLike[str]) -> None:
    """Write a fitted model to `path`, usually ``model.npz``, replacing any file there atomically.

    The file holds no pickle and none of the data. An estimator of your own is recorded only by its
    ``repr``, with a warning: the loaded model transforms as before, but needs it to fit again.
    """
    check_is_fitted(model)
    params = model.get_params(deep=False)
    if "estimator" in params:
        if not (isinstance(own := params["estimator"], str) or _is_built_in(own)):
            message = f"Only the name of {own!r} is saved. Set it again to refit the model."
            warnings.warn(message, stacklevel=2)
        params["estimator"] = _describe(own)
    mixing = next((name for name, kind in _KINDS.items() if isinstance(model, kind.model)), None)
    if mixing is None:
        raise TypeError(f"Only ISA, ConvolutiveISA and JointISA can be saved, got {model!r}.")
    facts, arrays = _KINDS[mixing].state(model)
    names = getattr(model, "feature_names_in_", None)
    facts |= {"mixing": mixing, "params": params, "feature_names": names}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file, format_version=FORMAT_VERSION, facts=json.dumps(facts, default=_plain), **arrays
        )


def load(path: str | PathLike[str]) -> Any:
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
        facts |= {"mixing": "instant", "cutoff": None}
        archive |= {"drift": np.array(False), "delays": np.array(False)}
        archive["scale_"] = np.linalg.norm(archive["mixing_"], axis=1)
        archive["bursts"] = np.zeros((0, 2), int)
    return archive | {"facts": facts}


def _restore(archive: dict[str, Any]) -> Any:
    facts = archive["facts"]
    kind, params = _KINDS[facts["mixing"]], facts["params"]
    model = kind.model(**{name: _rebuild(value) for name, value in params.items()})
    kind.restore(model, facts, archive)
    if facts["feature_names"] is not None:
        model.feature_names_in_ = np.array(facts["feature_names"], object)
    return model


def _instant_state(model: ISA) -> State:
    facts = {
        "objective": _describe(model.objective_),
        "shares": model._shares,
        "temporal": model.temporal_,
        "cutoff": model._cutoff,
        "subspace_dims": model.subspace_dims_,
        "rank": model.rank_,
        "converged": model.converged_,
    }
    return facts, {name: getattr(model, name) for name in _ARRAYS} | asdict(model._diagnosis)


def _restore_instant(model: ISA, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
    model.objective_, model.temporal_ = _rebuild(facts["objective"]), facts["temporal"]
    model._cutoff = facts["cutoff"]
    model._shares = {name: np.array(shares) for name, shares in facts["shares"].items()}
    for name in _ARRAYS:
        setattr(model, name, arrays[name])
    model.subspace_dims_ = tuple(facts["subspace_dims"])
    model.rank_, model.converged_ = facts["rank"], facts["converged"]
    model.n_features_in_ = len(model.mean_)
    model._diagnosis = Diagnosis(*(arrays[field.name] for field in fields(Diagnosis)))


def _room_state(model: ConvolutiveISA) -> State:
    facts = {"reference": model.reference_, "verdict": asdict(model.verdict_)}
    return facts, {"responses": model._responses}


def _restore_room(model: ConvolutiveISA, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
    model._responses, model.reference_ = arrays["responses"], facts["reference"]
    model.n_features_in_ = model._responses.shape[-1]
    model.verdict_ = RoomVerdict(**facts["verdict"] | {"echoes": tuple(facts["verdict"]["echoes"])})


def _joint_state(model: JointISA) -> State:
    facts = {name: getattr(model, name) for name in _JOINT_FACTS}
    arrays = {f"{name}{k}": a for name in _BY_SET for k, a in enumerate(getattr(model, name))}
    verdict = {name: getattr(model.verdict_, name) for name in _JOINT_VERDICT}
    return facts, arrays | verdict | {"links_": model.links_}


def _restore_joint(model: JointISA, facts: dict[str, Any], arrays: dict[str, Any]) -> None:
    for name in _JOINT_FACTS:
        setattr(model, name, facts[name])
    for name in _BY_SET:
        setattr(model, name, [arrays[f"{name}{k}"] for k in range(len(model.columns_))])
    model.subspace_dims_, model.links_ = tuple(model.subspace_dims_), arrays["links_"]
    model.verdict_ = Verdict(**{name: arrays[name] for name in _JOINT_VERDICT})


class _Kind(NamedTuple):
    model: Any
    state: Callable[[Any], State]
    restore: Callable[[Any, dict[str, Any], dict[str, Any]], None]


_KINDS = {
    "instant": _Kind(ISA, _instant_state, _restore_instant),
    "room": _Kind(ConvolutiveISA, _room_state, _restore_room),
    "joint": _Kind(JointISA, _joint_state, _restore_joint),
}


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
        return tuple(described) if isinstance(described, list) else described
    params = {name: _rebuild(value) for name, value in described["params"].items()}
    return _ESTIMATORS[described["class"]](**params)


def _plain(value: Any) -> Any:
    """Turn arrays into JSON. A random generator has been used up, and becomes None."""
    generator = isinstance(value, np.random.Generator | np.random.RandomState)
    return None if generator else np.asarray(value).tolist()

"""Save and load a fitted model, as plain arrays and JSON in a NumPy archive."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import estimators as est

from .._io import atomic_path
from .._stages._judge._diagnosis import Diagnosis
from .._stages._judge._verdict import Verdict
from ._base import Model
from ._isa._model import ISA
from ._isa._window import Window
from ._joint._model import JointISA
from ._old_formats import upgraded
from ._profile import Profile
from ._rooms._clocks import Clocks
from ._rooms._crowd import Crowd
from ._rooms._model import ConvolutiveISA
from ._rooms._verdict import RoomVerdict

FORMAT_VERSION = 3
_MODELS = {model.__name__: model for model in (ISA, ConvolutiveISA, JointISA)}
# A file can name no other class. A field that is added to one of these needs a default.
_RECORDS = {
    record.__name__: record
    for record in (
        est.KNN,
        est.REGO,
        est.GMM,
        est.Blend,
        Diagnosis,
        Profile,
        Verdict,
        RoomVerdict,
        Clocks,
        Crowd,
        Window,
    )
}
_MOST_UNPACKED = 2**28  # bytes beyond the file's own size; `save` itself compresses nothing


def save(model: ISA | ConvolutiveISA | JointISA, path: str | PathLike[str]) -> None:
    """Write a fitted model to `path`, usually ``model.npz``, replacing any file there atomically.

    The file holds no pickle, and none of the rows but the window of `ISA.partial_fit`. An estimator
    of your own is recorded only by its ``repr``, with a warning: the loaded model transforms as
    before, but needs it to fit again. An Optax optimiser is not recorded, and the loaded model has
    the default one.
    """
    kind = next((name for name, known in _MODELS.items() if isinstance(model, known)), None)
    if kind is None:
        raise TypeError(f"Only ISA, ConvolutiveISA and JointISA can be saved, got {model!r}.")
    check_is_fitted(model)
    params = model.get_params(deep=False)
    if not (isinstance(own := params.get("estimator", ""), str) or _is_record(own)):
        message = f"Only the name of {own!r} is saved. Set it again to refit the model."
        warnings.warn(message, stacklevel=2)
    if not isinstance(params.get("optimizer", ""), str):
        del params["optimizer"]
    fitted = {name: value for name, value in vars(model).items() if name in _saved_by(model)}
    arrays: dict[str, Any] = {}
    facts = {"model": kind} | _encode({"params": params, "fitted": fitted}, "", arrays)["dict"]
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, facts=json.dumps(facts), **arrays)


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or ``isa separate`` wrote. It gives identical results."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                _check_archive(archive, Path(path).stat().st_size)
                if (version := int(archive["format_version"])) <= FORMAT_VERSION:
                    return _restore(archive, version)
        except Exception as error:  # A damaged header makes zipfile raise errors of many kinds.
            raise ValueError(f"{path} is not a saved ISA model, or is damaged: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade renyi-isa."
    )


def _check_archive(archive: Any, size: int) -> None:
    unpacked = sum(member.file_size for member in archive.zip.infolist())
    if unpacked > size + _MOST_UNPACKED:
        raise ValueError(f"its {size:,} bytes would unpack to {unpacked:,}.")
    # NumPy reads only as much as an array's header says, and so may never reach the checksum.
    if damaged := archive.zip.testzip():
        raise ValueError(f"{damaged} does not match its checksum.")


def _restore(arrays: Mapping[str, np.ndarray], version: int) -> Model:
    facts, decode = json.loads(arrays["facts"].item()), partial(_decode, arrays=arrays)
    if version < FORMAT_VERSION:
        kind, params, fitted = upgraded(version, facts, arrays, decode)
    else:
        kind, params, fitted = facts["model"], decode(facts["params"]), decode(facts["fitted"])
    model = _MODELS[kind](**params)
    model.__dict__.update({name: fitted[name] for name in _saved_by(model) if name in fitted})
    return model


def _saved_by(model: Model) -> tuple[str, ...]:
    return (*Model._saved, *model._saved)


def _is_record(value: Any) -> bool:
    if type(value) is est.Blend:
        return _is_record(value.first) and _is_record(value.second)
    return type(value) in _RECORDS.values()


def _encode(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Return JSON for `value`, and put its arrays into `arrays`, named by their `path` in it."""

    def inside(items: Any) -> dict[Any, Any]:
        return {key: _encode(item, f"{path}/{key}".lstrip("/"), arrays) for key, item in items}

    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # It has been used up.
    if value is None or np.isscalar(value):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, dict):
        return {"dict": inside(value.items())}
    if isinstance(value, tuple | list):
        items = list(inside(enumerate(value)).values())
        return items if isinstance(value, tuple) else {"list": items}
    if _is_record(value):
        params = inside((field.name, getattr(value, field.name)) for field in fields(value))
        return {"class": type(value).__name__, "params": params}
    if not hasattr(value, "__array__"):
        return repr(value)
    if (array := np.asarray(value)).dtype == object:
        return {"names": array.tolist()}
    arrays[path] = array
    return {"array": path}


def _decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case list():
            return tuple(_decode(item, arrays) for item in value)
        case {"list": items}:
            return list(_decode(items, arrays))
        case {"dict": items}:
            return {key: _decode(item, arrays) for key, item in items.items()}
        case {"class": name, "params": params}:
            return _RECORDS[name](**_decode({"dict": params}, arrays))
        case {"names": names}:
            return np.array(names, object)
        case {"array": name}:
            return arrays[name]
    return value

"""Read formats 1 and 2 of a saved model, which had a layout for each kind of model."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

import estimators as est

from .._stages._judge._diagnosis import Diagnosis
from .._stages._judge._verdict import Verdict
from ._isa._window import Window
from ._rooms._clocks import Clocks
from ._rooms._verdict import RoomVerdict

Values = dict[str, Any]
Arrays = Mapping[str, np.ndarray]


def upgraded(
    version: int, facts: Values, arrays: Arrays, decode: Callable[[Any], Any]
) -> tuple[str, Values, Values]:
    """Return the model's class, its parameters and its fitted attributes, as they are now named."""
    params = {name: decode(value) for name, value in facts["params"].items()}
    if version == 1:  # Its fits had no model of time, and recorded neither shares nor causes.
        facts |= {"objective": facts["params"]["estimator"], "shares": {}, "temporal": False}
        facts |= {"mixing": "instant", "cutoff": None}
    if facts["mixing"] == "room":
        name, fitted = "ConvolutiveISA", _room(facts, arrays)
    elif facts["mixing"] == "joint":
        name, fitted = "JointISA", _joint(facts, arrays)
    else:
        name, fitted = "ISA", _instant(facts, arrays) | {"objective_": decode(facts["objective"])}
    if "adaptive" in params:  # It was on by default, and blended only a graph with the mixture.
        estimator, fitted["optimizer_"] = params["estimator"], "lbfgs"
        params["adaptive"] &= estimator in ("knn", "rego") or type(estimator) in (est.KNN, est.REGO)
    if facts["feature_names"] is not None:
        fitted["feature_names_in_"] = np.array(facts["feature_names"], object)
    return name, params, fitted


def _instant(facts: Values, arrays: Arrays) -> Values:
    names = ("components_", "mixing_", "mean_", "whitening_", "rotation_", "history_")
    fitted: Values = {name: arrays[name] for name in names}
    diagnosis = Diagnosis(**{f.name: arrays[f.name] for f in fields(Diagnosis) if f.name in arrays})
    dims = tuple(facts["subspace_dims"])
    return fitted | {
        "scale_": arrays.get("scale_", np.linalg.norm(fitted["mixing_"], axis=1)),
        "n_features_in_": len(fitted["mean_"]),
        "subspace_dims_": dims,
        "rank_": facts["rank"],
        "temporal_": facts["temporal"],
        "converged_": facts["converged"],
        "verdict_": diagnosis.verdict(np.repeat(np.arange(len(dims)), dims)),
        "_diagnosis": diagnosis,
        "_shares": {name: np.array(shares) for name, shares in facts["shares"].items()},
        "_cutoff": facts["cutoff"],
        "_window": Window(n_before=sys.maxsize, settled=True),
    }


def _room(facts: Values, arrays: Arrays) -> Values:
    responses, verdict = arrays["responses"], facts["verdict"]
    return {
        "_responses": responses,
        "_clocks": Clocks.shared(responses.shape[-1]),
        "n_features_in_": responses.shape[-1],
        "subspace_dims_": (1,) * responses.shape[1],
        "reference_": facts["reference"],
        "verdict_": RoomVerdict(**verdict | {"echoes": tuple(verdict["echoes"])}),
    }


def _joint(facts: Values, arrays: Arrays) -> Values:
    fitted = {name: facts[name] for name in ("columns_", "n_iter_", "converged_")}
    for name in ("components_", "mixing_", "mean_"):
        fitted[name] = [arrays[f"{name}{k}"] for k in range(len(facts["columns_"]))]
    findings: Values = {name: arrays[name] for name in ("dependence", "dependent", "gaussian")}
    return fitted | {
        "subspace_dims_": tuple(facts["subspace_dims_"]),
        "links_": arrays["links_"],
        "verdict_": Verdict(**findings, bursts=arrays["bursts"]),
    }

"""`isa estimate`: one quantity, from columns of a file."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import pandas as pd

import estimators as est

from ._job import Job, Outcome
from ._variables import (
    Variables,
    as_text,
    describe,
    estimator_options,
    one_variable,
    paired_variables,
    series_options,
    sources_and_target,
    table_and_target,
    time_series,
    two_samples,
)

# How each quantity reads its variables, the word that joins them, and its default estimator.
_QUANTITIES: dict[str, tuple[Callable[[Job], Variables], str, est.KSG | est.KNN]] = {
    "entropy": (one_variable, "", est.KSG()),
    "total-correlation": (one_variable, "", est.KSG(k=3)),
    "mutual-information": (paired_variables, "and", est.KSG()),
    "divergence": (two_samples, "from", est.KNN(twin=True)),
    "transfer-entropy": (time_series, "to", est.KSG()),
    "o-information": (one_variable, "", est.KSG()),
    "partial-information": (sources_and_target, "and", est.KSG()),
}
_UNITS = {"correlation": "as a correlation", "share": "of the label's entropy"}


def run(job: Job) -> Outcome:
    """Estimate the quantity: as one number, or for each column or lag."""
    args = job.args
    _check_flags(job)
    read, relation, default = _QUANTITIES[args.quantity]
    options = estimator_options(job, default)
    options |= series_options(job, wanted=args.quantity == "transfer-entropy")
    variables = table_and_target(job) if args.each_column else read(job)
    columns, rows, result = describe(variables, relation)
    samples = [variables.pop(role) for role in ("x", "y", "target") if role in variables]
    options |= variables

    settings = job.given("measure", "alpha")
    name = args.quantity.replace("-", " ").capitalize().replace("O ", "O-")
    name += "".join(f" ({key} {setting})" for key, setting in settings.items())
    unit = args.unit or "nats"
    words = "" if args.measure in ("hellinger", "euclidean") else f" {_UNITS.get(unit, unit)}"
    result |= {"quantity": args.quantity, **settings, **job.given("unit")}
    if args.each_column or args.lags:
        table = _table(job, samples, options)
        heading = f"{name} of {columns} ({rows}),{words or ' squared distances'}:"
        return f"{heading}\n{as_text(table)}", {"values": table.to_dict(), **result}
    function = getattr(est, args.quantity.replace("-", "_"))
    if args.quantity == "partial-information":
        parts = function(*samples, **options)
        labels = ["redundant", "unique to -x", "unique to -y", "synergistic"]
        table = pd.Series([parts.redundant, *parts.unique, parts.synergistic], labels, name=unit)
        return f"{name} of {columns} ({rows}):\n{as_text(table)}", asdict(parts) | result
    if args.interval:
        interval = est.confidence_interval(function, *samples, **options)
        value, result["interval"] = interval.estimate, [interval.low, interval.high]
        words += f", 95% interval {interval.low:.4g} to {interval.high:.4g}"
    else:
        explanation = est.explain(function, *samples, **options)
        value = explanation.value
    text = f"{name} of {columns}: {value:.4g}{words} ({rows})"
    if args.explain:
        text += f"\n{explanation}"
        result["explanation"] = {k: v for k, v in asdict(explanation).items() if v != math.inf}
    return text, {"value": value, **result}


def _table(job: Job, samples: list[pd.DataFrame], options: dict[str, Any]) -> Any:
    if job.args.lags:
        return est.transfer_profile(samples[0], samples[1], job.args.lags, **options)
    if len(samples) == 1:
        return est.pairwise_information(samples[0], **options)
    scores = est.information_scores(*samples, **options)
    return pd.Series(scores, samples[0].columns, name="information").sort_values(ascending=False)


def _check_flags(job: Job) -> None:
    args = job.args
    forms = [name for name in ("interval", "explain", "each_column", "lags") if getattr(args, name)]
    if len(forms) > 1:
        first, second = ("--" + name.replace("_", "-") for name in forms[:2])
        raise ValueError(f"{first} and {second} do not go together. Run the command once for each.")
    if args.target and args.quantity != "partial-information":
        raise ValueError("--target belongs to partial-information. Name other variables with -y.")
    if args.quantity == "partial-information" and args.interval:
        raise ValueError("--interval needs one number, and partial-information gives four.")
    if args.quantity in ("o-information", "partial-information") and args.explain:
        raise ValueError(f"{args.quantity} sums several estimates, so it has no --explain.")
    if args.each_column and args.quantity != "mutual-information":
        raise ValueError("--each-column belongs to mutual-information, and to two-sample tests.")
    if args.lags and (args.quantity != "transfer-entropy" or args.lag is not None):
        raise ValueError("--lags belongs to transfer-entropy, in place of --lag.")

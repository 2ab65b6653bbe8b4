"""`isa estimate`: one quantity, from columns of a file."""

from collections.abc import Callable

import estimators as est

from ._job import Job, Outcome
from ._variables import (
    Variables,
    describe,
    estimator_options,
    one_variable,
    paired_variables,
    two_samples,
)

# How each quantity reads its variables, the word that joins them, and its default estimator.
_QUANTITIES: dict[str, tuple[Callable[[Job], Variables], str, est.KSG | est.KNN]] = {
    "entropy": (one_variable, "", est.KSG()),
    "total-correlation": (one_variable, "", est.KSG(k=3)),
    "mutual-information": (paired_variables, "and", est.KSG()),
    "divergence": (two_samples, "from", est.KNN(twin=True)),
}


def run(job: Job) -> Outcome:
    """Estimate the quantity, with an interval on request."""
    args = job.args
    read, relation, default = _QUANTITIES[args.quantity]
    function = getattr(est, args.quantity.replace("-", "_"))
    options = estimator_options(job, default)
    variables = read(job)
    columns, rows, result = describe(variables, relation)
    samples = [variables.pop(role) for role in "xy" if role in variables]
    if args.interval:
        interval = est.confidence_interval(function, *samples, **variables, **options)
        value, result["interval"] = interval.estimate, [interval.low, interval.high]
        margin = f", 95% interval {interval.low:.4g} to {interval.high:.4g}"
    else:
        value, margin = function(*samples, **variables, **options), ""
    settings = job.given("measure", "alpha")
    name = args.quantity.replace("-", " ").capitalize()
    name += "".join(f" ({key} {setting})" for key, setting in settings.items())
    unit = "" if args.measure in ("hellinger", "euclidean") else " nats"
    text = f"{name} of {columns}: {value:.4g}{unit}{margin} ({rows})"
    return text, {"value": value, "quantity": args.quantity, **settings, **result}

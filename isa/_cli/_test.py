"""`isa test`: whether columns are independent, two samples differ, or one series drives another."""

from typing import Any

import estimators as est
from estimators._core.checks import check_share

from .._io._columns import quoted
from ._job import Job, Outcome
from ._variables import (
    as_text,
    describe,
    estimator_options,
    paired_variables,
    series_options,
    table_and_target,
    time_series,
    two_samples,
)

_LEVEL = 0.05


def run(job: Job) -> Outcome:
    """Run the permutation test, and say what it found."""
    args = job.args
    _check_flags(job)
    level = _LEVEL if args.level is None else args.level
    check_share("level", level)
    options = job.given("n_permutations", "stop_above", "backend", "surrogates", "block_length")
    options |= series_options(job, wanted=args.transfer)
    two = args.two_sample or args.versus
    options |= estimator_options(job, est.KNN(twin=True) if two else est.KSG(twin=False))
    if args.each_column:
        return (_compare_columns if two else _compare_pairs)(job, level, options)
    function: Any
    if args.transfer:
        subject, finding, relation = "Transfer", "transfer", "to"
        function, variables = est.transfer_test, time_series(job)
    elif two:
        subject, finding, relation = "Equal distribution", "a difference", "and"
        function, variables = est.two_sample_test, two_samples(job)
    else:
        subject, finding, relation = "Independence", "dependence", "and"
        function, variables = est.independence_test, paired_variables(job)
    columns, rows, result = describe(variables, relation)
    x, y = variables.pop("x"), variables.pop("y")
    test = function(x, y, **variables, **options, verbose=args.verbose)
    evidence = "evidence" if test.pvalue <= level else "no evidence"
    text = (
        f"{subject} of {columns}: p = {test.pvalue:.3g}\n"
        f"There is {evidence} of {finding} at the {100 * level:g}% level (statistic "
        f"{test.statistic:.4g}, {test.n_permutations:,} permutations, {rows})."
    )
    numbers = {name: getattr(test, name) for name in ("pvalue", "statistic", "n_permutations")}
    return text, numbers | result


def _compare_columns(job: Job, level: float, options: dict[str, Any]) -> Outcome:
    variables = two_samples(job)
    found = est.compare_columns(**variables, level=level, **job.given("correction"), **options)
    _, rows, result = describe(variables, "and")
    table = found.to_frame()
    text = (
        f"{as_text(table)}\n{len(found.different)} of {len(table)} columns differ at the "
        f"{100 * level:g}% level, corrected for their number ({rows})"
    )
    text += f": {quoted(found.different)}." if found.different else "."
    return text, {"different": found.different, "columns": table.to_dict("index"), **result}


def _compare_pairs(job: Job, level: float, options: dict[str, Any]) -> Outcome:
    variables = table_and_target(job)
    _, rows, result = describe(variables, "and")
    options |= job.given("correction") | {role: variables.get(role) for role in ("given", "groups")}
    found = est.pairwise_test(variables["x"], level=level, **options)
    table = found.to_frame()
    text = (
        f"{as_text(table)}\n{len(found.dependent)} of {len(table)} pairs are dependent at the "
        f"{100 * level:g}% level, corrected for their number ({rows})."
    )
    pairs = [{"columns": pair, **numbers} for pair, numbers in table.to_dict("index").items()]
    return text, {"dependent": found.dependent, "pairs": pairs, **result}


def _check_flags(job: Job) -> None:
    args = job.args
    two = args.two_sample or args.versus
    if two and (args.surrogates or args.block_length):
        raise ValueError("--surrogates and --block-length belong to tests of independence.")
    if two and args.transfer:
        raise ValueError("--transfer follows series in time, and does not compare two samples.")
    if args.each_column and not two and (args.y or args.transfer):
        raise ValueError(
            "--each-column tests every pair of -x, or compares two samples with --versus or "
            "--two-sample."
        )
    if args.correction and not args.each_column:
        raise ValueError("--correction belongs to --each-column.")
    if args.surrogates == "trials" and not args.transfer:
        raise ValueError("--surrogates trials belongs to --transfer.")

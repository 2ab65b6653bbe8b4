"""`isa test`: whether columns are independent, or two samples differ."""

import estimators as est

from ._job import Job, Outcome
from ._variables import describe, estimator_options, paired_variables, two_samples

_LEVEL = 0.05


def run(job: Job) -> Outcome:
    """Run the permutation test, and say what it found."""
    args = job.args
    options = job.given("n_permutations", "stop_above", "backend", "verbose")
    surrogates = job.given("surrogates", "block_length")
    if args.two_sample or args.versus:
        if surrogates:
            raise ValueError("--surrogates and --block-length belong to tests of independence.")
        subject, finding, variables = "Equal distribution", "a difference", two_samples(job)
        options |= estimator_options(job, est.KNN(twin=True))
        test = est.two_sample_test(**variables, **options)
    else:
        subject, finding, variables = "Independence", "dependence", paired_variables(job)
        options |= surrogates | estimator_options(job, est.KSG(twin=False))
        test = est.independence_test(**variables, **options)
    columns, rows, result = describe(variables, "and")
    evidence = "evidence" if test.pvalue <= _LEVEL else "no evidence"
    text = (
        f"{subject} of {columns}: p = {test.pvalue:.3g}\n"
        f"There is {evidence} of {finding} at the {_LEVEL:.0%} level (statistic "
        f"{test.statistic:.4g}, {test.n_permutations:,} permutations, {rows})."
    )
    numbers = {name: getattr(test, name) for name in ("pvalue", "statistic", "n_permutations")}
    return text, numbers | result

"""Repeated measures: level, power and accuracy with `groups=`, and without.

Usage: python benchmarks/repeated.py [tests | estimates | tables] ...
"""

import sys
import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import spearmanr
from tables import table

import estimators as est
import isa

LEVEL = 0.05
TEST = {"n_permutations": 199, "stop_above": LEVEL, "estimate": False, "n_jobs": 1}


def patients(rng, n=40):
    return np.repeat(np.arange(n), 2 + rng.geometric(0.1, n))


def measure(rng, who, noise=0.5):
    return rng.normal(size=who.max() + 1)[who] + noise * rng.normal(size=len(who))


def visit(who):
    return np.arange(len(who)) - np.searchsorted(who, who)


def wandering(rng, who):
    steps = np.split(rng.normal(size=len(who)), np.flatnonzero(np.diff(who)) + 1)
    return measure(rng, who, 0) + np.concatenate([lfilter([0.5], [1, -0.9], s) for s in steps])


def growing(rng, who):
    return measure(rng, who) + 0.1 * measure(rng, who, 0) * (visit(who) - 6)


def unrelated(make, design=patients):
    return lambda rng: (make(rng, who := design(rng)), make(rng, who), who)


def related(make, link, design=patients):
    def draw(rng):
        level, noise = measure(rng, who := design(rng), 0), 0.5 * rng.normal(size=len(who))
        return level + noise, make(rng, who) + link(level, noise), who

    return draw


def sites(rng):
    return np.repeat(np.arange(5), rng.integers(30, 200, 5))


def lopsided(rng):
    return np.repeat(np.arange(40), rng.choice([1, 2, 60], 40))


STUDIES = {
    "None: counts": unrelated(lambda r, who: r.poisson(np.exp(measure(r, who)))),
    "None: a trait and a rare event": lambda r: (
        measure(r, who := patients(r), 0),
        measure(r, who) > 1,
        who,
    ),
    "None: 1, 2 or 60 rows each": unrelated(partial(measure, noise=3), lopsided),
    "None: 5 sites": unrelated(measure, sites),
    "None: autoregressions": unrelated(wandering),
    "None: growth curves": unrelated(growing),
    "Between subjects": related(measure, lambda level, noise: 0.6 * level),
    "Between, U-shaped": related(measure, lambda level, noise: 1.5 * np.abs(level)),
    "Within subjects": related(measure, lambda level, noise: 0.2 * noise),
    "Within 5 sites": related(measure, lambda level, noise: 0.2 * noise, sites),
    "Within growth curves": related(growing, lambda level, noise: 0.2 * noise),
}


def rates(outcome, n_runs):
    return np.mean([outcome(np.random.default_rng(seed)) for seed in range(n_runs)], axis=0)


def tests():
    def alarms(draw, rng):
        x, y, who = draw(rng)
        means = (np.bincount(who, v) / np.bincount(who) for v in (x, y))
        found = [est.independence_test(x, y, groups=groups, **TEST) for groups in (who, None)]
        return [test.pvalue <= LEVEL for test in (*found, spearmanr(*means))]

    rows = ([name, *rates(partial(alarms, draw), 100)] for name, draw in STUDIES.items())
    table(["Dependence", "`groups=`", "Without", "Spearman's test of the means"], rows)


def estimates():
    def found(n, slope, rng):
        x = measure(rng, who := patients(rng, n), 0.2)
        y = slope * x + measure(rng, who, 0.2)
        interval = est.confidence_interval(
            est.mutual_information, x, y, groups=who, n_splits=10, n_jobs=1
        )
        covered = interval.low <= np.log1p(slope**2) / 2 <= interval.high
        return interval.estimate, est.mutual_information(x, y), covered

    rows = (
        [str(n), np.log1p(slope**2) / 2, *rates(partial(found, n, slope), 20)]
        for n in (25, 100)
        for slope in (0, 1.5)
    )
    table(["Subjects", "Truth", "`groups=`", "Without", "Coverage"], rows)


def tables():
    def outcomes(make, grouped, rng):
        who = patients(rng, 60)
        x = np.column_stack([make(rng, who) for _ in range(10)])
        rows = np.lexsort([rng.random(len(who)), visit(who)])  # as they were recorded
        y, x, groups = (x[:, 0] + make(rng, who))[rows], x[rows], who[rows] if grouped else None
        selected = isa.FeatureSelector().fit(x, y, groups=groups).selected_
        labels = isa.FeatureGrouper(n_jobs=1).fit(np.c_[y, x], groups=groups).labels_
        return selected == [0], list(labels) == [0, *range(10)]

    rows = (
        [name, *np.ravel([rates(partial(outcomes, make, g), 20) for g in (True, False)], "F")]
        for name, make in {
            "Levels": measure,
            "Autoregressions": wandering,
            "Growth": growing,
        }.items()
    )
    table(["Columns", "Selector", "Without", "Grouper", "Without"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", est.EstimationWarning)
    sections = {f.__name__: f for f in (tests, estimates, tables)}
    for name in sys.argv[1:] or sections:
        sections[name]()

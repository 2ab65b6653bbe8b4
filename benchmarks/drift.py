"""Level, power and cost of `compare_tables`, beside Kolmogorov and Smirnov's test and a classifier.

Usage: python benchmarks/drift.py power [N_RUNS] | cost
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp, mannwhitneyu
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tables import table

import estimators as est

LEVEL = 0.05


def draw(rng, n, width=10):
    """Correlated columns: the first five are normal, then two skewed, two counts and a category."""
    x = (rng.normal(size=(n, width)) + 0.7 * rng.normal(size=(n, 1))) / np.hypot(1, 0.7)
    x[:, 5:7], x[:, 7:9] = np.exp(x[:, 5:7]), np.rint(np.exp(x[:, 7:9]))
    return pd.DataFrame(x).add_prefix("x").assign(x9=np.digitize(x[:, 9], [-1, 0, 0.5]).astype(str))


def some(rng, t, share):
    return rng.random(len(t)) < share


CHANGES = {
    "None": lambda t, r: t,
    "A mean, by 0.15": lambda t, r: t.assign(x0=t.x0 + 0.15),
    "A scale, by 15%": lambda t, r: t.assign(x0=1.15 * t.x0),
    "1% of a column is wild": lambda t, r: t.assign(x5=t.x5.mask(some(r, t, 0.01), 999)),
    "2% of a column is missing": lambda t, r: t.assign(x0=t.x0.mask(some(r, t, 0.02))),
    "A new category, in 2%": lambda t, r: t.assign(x9=t.x9.mask(some(r, t, 0.02), "9")),
    "A column is shuffled": lambda t, r: t.assign(x0=r.permutation(t.x0)),
    "Every normal mean, by 0.07": lambda t, r: t.assign(**(t.iloc[:, :5] + 0.07)),
}


def by_column(old, new):
    """Bonferroni's rule over the columns, with categories by their codes and gaps left out."""
    tests = (ks_2samp(old[c].astype(float).dropna(), new[c].astype(float).dropna()) for c in old)
    return min(test.pvalue for test in tests) * old.shape[1]


def by_classifier(old, new):
    """Whether gradient boosting ranks held-out new rows above old ones."""
    rows, is_new = (
        pd.concat([old, new]).astype(float),
        np.repeat([False, True], [len(old), len(new)]),
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = HistGradientBoostingClassifier(random_state=0)
    scores = cross_val_predict(model, rows, is_new, cv=folds, method="decision_function")
    return mannwhitneyu(scores[is_new], scores[~is_new], alternative="greater").pvalue


def ours(old, new):
    return est.compare_tables(old, new).covariates.pvalue


def power(n_runs=20, n=1000):
    def rates(change):
        alarms = []
        for rng in map(
            np.random.default_rng, range(int(n_runs) * (1 + 2 * (change is CHANGES["None"])))
        ):
            old, new = draw(rng, n), change(draw(rng, n), rng)
            alarms.append([test(old, new) <= LEVEL for test in (ours, by_column, by_classifier)])
        return np.mean(alarms, axis=0)

    heading = ["Change", "`compare_tables`", "Kolmogorov-Smirnov", "Classifier"]
    table(heading, ([name, *rates(change)] for name, change in CHANGES.items()))


def cost(n=100_000):
    rng = np.random.default_rng(0)
    old, new = (draw(rng, n, 30) for _ in range(2))
    old, new = (t.assign(x29=t.x0 + np.sin(2 * t.x1) + rng.normal(size=n)) for t in (old, new))
    new["x0"] += 0.1
    est.compare_tables(old[:300], new[:300], target="x29")  # loads the compiled kernels
    jobs = {
        "`compare_tables`": lambda: est.compare_tables(old, new, target="x29"),
        "Classifier": lambda: by_classifier(old, new),
    }
    rows = []
    for name, job in jobs.items():
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows.append([name, time.perf_counter() - wall, time.process_time() - cpu, peak])
    table(["", "Seconds", "Processor seconds", "Peak so far, GB"], rows)


if __name__ == "__main__":
    {"power": power, "cost": cost}[sys.argv[1]](*sys.argv[2:])

"""Clusters and selection of columns. Usage: python benchmarks/features.py [SECTION ...]"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest, mutual_info_classif, mutual_info_regression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold
from tables import table

import estimators as est
import isa


def traits(n_rows, n_traits, sizes, common, loadings, bend=False):
    """Items that each measure one trait. The traits share a `common` factor."""

    def draw(rng):
        labels = np.repeat(range(n_traits), rng.integers(*sizes, n_traits))
        scores = rng.normal(size=(n_rows, n_traits)) + common * rng.normal(size=(n_rows, 1))
        signals = scores[:, labels]
        if bend:
            signals = np.where(rng.random(len(labels)) < 0.4, 1.5 * np.abs(signals), signals)
        noise = rng.normal(size=signals.shape)
        return signals * rng.uniform(*loadings, len(labels)) + noise, labels

    return draw


def with_categories(rng):
    values, labels = traits(600, 4, (3, 6), 0.5, (1, 2))(rng)
    frame = pd.DataFrame(values).mask(rng.random(values.shape) < 0.1)
    for j in range(0, len(labels), 3):
        frame[j] = pd.qcut(frame[j], 4, labels=rng.permutation(list("abcd"))).astype(object)
    return frame, labels


def with_loners(rng):
    values, labels = traits(600, 3, (3, 6), 0.6, (0.8, 1.5))(rng)
    return np.c_[values, rng.normal(size=(600, 4))], np.r_[labels, 3:7]


def clusters():
    def agreement(draw, seed):
        values, labels = draw(np.random.default_rng(seed))
        return adjusted_rand_score(labels, isa.FeatureGrouper("auto").fit(values).labels_)

    families = {
        "3 traits, of 2 to 11 items": traits(700, 3, (2, 12), 0.7, (0.6, 1.4)),
        "4 traits that correlate at 0.66": traits(700, 4, (3, 6), 1.4, (0.9, 1.5)),
        "4 traits, 120 rows": traits(120, 4, (3, 7), 0.5, (0.7, 1.3)),
        "1 weak trait, 200 rows": traits(200, 1, (15, 25), 0, (0.5, 0.8)),
        "1 trait, uneven noise": traits(500, 1, (5, 12), 0, (0.4, 5)),
        "U-shaped items": traits(800, 3, (3, 6), 0.5, (1.5, 2.5), bend=True),
        "categories and gaps": with_categories,
        "4 unrelated columns too": with_loners,
    }
    scores = {k: np.array([agreement(draw, s) for s in range(10)]) for k, draw in families.items()}
    rows = ([name, np.mean(s == 1), s.mean()] for name, s in scores.items())
    table(["Table", "Exactly right", "Mean adjusted Rand index"], rows)


def chain(rng, n=1000, p=20, r=0.8):
    """Each column correlates with the one before it."""
    lags = np.abs(np.subtract.outer(range(p), range(p)))
    return rng.multivariate_normal(np.zeros(p), r**lags, n)


def friedman(rng):
    return *datasets.make_friedman1(1000, 20, noise=1, random_state=rng.integers(99999)), range(5)


def correlated(rng):
    x = chain(rng)
    return x, np.sin(2 * x[:, 3]) + x[:, 9] ** 2 / 2 + x[:, 15] + rng.normal(size=1000), [3, 9, 15]


def classes(rng):
    x = chain(rng)
    logits = np.c_[2 * x[:, 2], 2 * np.abs(x[:, 8]), 1.5 * x[:, 14], np.zeros(1000)]
    return x, np.argmax(logits + rng.gumbel(size=logits.shape), axis=1), [2, 8, 14]


def separable(rng):
    x = chain(rng)
    return x, x[:, 4] ** 2 + x[:, 12] ** 2 > 1.4, [4, 12]


def spread(rng):
    x = chain(rng)
    return x, x[:, 2] + np.exp(x[:, 10] / 2) * rng.standard_t(5, 1000), [2, 10]


def parity(rng):
    x = rng.integers(2, size=(1000, 20))
    return x, (x[:, :4].sum(axis=1) + (rng.random(1000) < 0.1)) % 2, range(4)


def derived(rng):
    x = rng.normal(size=(1000, 20))
    x[:, 5:9] = np.c_[np.abs(x[:, 0]), x[:, 1] > 0, x[:, 0] * x[:, 2], x[:, 1] + x[:, 3]]
    return x, x[:, 0] + np.tanh(x[:, 1]) + rng.normal(0, 0.5, 1000), [0, 1]


def mixed(rng):
    x = pd.DataFrame(rng.lognormal(size=(1000, 20)))
    a, b, c = rng.integers([[4], [3], [30]], size=(3, 1000))
    y = 1.5 * (a % 3 == b) + rng.normal(size=30)[c] / 2 + np.log(x[3]) + rng.normal(size=1000)
    x[0], x[1], x[2] = (
        pd.Categorical.from_codes(v, [f"v{i}" for i in range(30)]) for v in (a, b, c)
    )
    x[4] = x[4].mask(rng.random(1000) < 0.3)
    return x, y, range(4)


def few_rows(rng):
    x = chain(rng, 100, 200, 0.5)
    return x, x[:, 10] - x[:, 100] + rng.normal(0, 0.7, 100), [10, 100]


def nothing(rng):
    return chain(rng, 300), rng.random(300) < 0.1, []


def selection():
    def outcome(draw, seed):
        X, y, causes = draw(np.random.default_rng(seed))
        chosen, causes = set(isa.FeatureSelector().fit(X, y).selected_), set(causes)
        return chosen == causes, len(causes - chosen), len(chosen - causes)

    families = {
        "Friedman's first function": friedman,
        "3 curved effects, correlated columns": correlated,
        "4 classes, correlated columns": classes,
        "separable classes, correlated columns": separable,
        "a column that sets only the spread": spread,
        "a noisy parity of 4": parity,
        "columns derived from the causes": derived,
        "categories that interact, and gaps": mixed,
        "100 rows of 200 columns": few_rows,
        "no cause": nothing,
    }
    rows = (
        [name, *np.mean([outcome(draw, seed) for seed in range(20)], axis=0)]
        for name, draw in families.items()
    )
    table(["Table", "Exactly the causes", "Causes missed", "Others taken"], rows)


def prediction():
    """Held-out scores of extra trees on as many columns as we select, chosen in three ways."""

    def fold(X, y, model, train, test):
        def score(columns):
            return model.fit(X[train][:, columns], y[train]).score(X[test][:, columns], y[test])

        ours = isa.FeatureSelector().fit(X[train], y[train]).support_
        k, everything = ours.sum(), score(slice(None))
        important = np.argsort(-model.feature_importances_)[:k]
        marginal = mutual_info_classif if is_classifier(model) else mutual_info_regression
        best = SelectKBest(lambda *data: marginal(*data, random_state=0), k=k)
        best.fit(X[train], y[train])
        return k, score(ours), score(best.get_support()), score(important), everything

    rows = []
    for name in ("breast_cancer", "wine", "digits", "diabetes"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        trees = ExtraTreesRegressor if name == "diabetes" else ExtraTreesClassifier
        splits = KFold(4, shuffle=True, random_state=0).split(X)
        k, *scores = np.mean([fold(X, y, trees(random_state=0), *s) for s in splits], axis=0)
        rows.append([name, f"{k:.1f} of {X.shape[1]}", *(f"{s:.3f}" for s in scores)])
    table(["Table", "Columns", "Ours", "SelectKBest", "Trees' importances", "All columns"], rows)


def wide():
    rng = np.random.default_rng(0)
    x, noise = chain(rng, 5000, 100, 0.5), rng.normal(size=5000)
    for name, y in {
        "5 causes": x[:, 0] + np.abs(x[:, 20]) + np.sign(x[:, 40:100:20].prod(axis=1)) + noise,
        "100 causes": x @ rng.choice([-1, 1], 100) + noise,
    }.items():
        start = time.process_time()
        n_selected = len(isa.FeatureSelector().fit(x, y).selected_)
        seconds, start = time.process_time() - start, time.process_time()
        mutual_info_regression(x, y)
        ratio = seconds / (time.process_time() - start)
        print(f"{name}: {n_selected} selected in {seconds:.0f} CPU-seconds,", end=" ")
        print(f"{ratio:.1f} times those of scikit-learn's marginal scores")


def growth():
    """The grouper's cost on 2000 rows in blocks of five columns, with a common factor too."""
    rng = np.random.default_rng(0)
    for width in (200, 1000):
        x = rng.normal(size=(2000, width)) + rng.normal(size=(2000, width // 5)).repeat(5, axis=1)
        for name, common in {"independent": 0, "linked": 0.7 * rng.normal(size=(2000, 1))}.items():
            start = time.process_time()
            n_groups = len(isa.FeatureGrouper(n_jobs=1).fit(x + common).groups_)
            seconds = time.process_time() - start
            print(f"{width} columns, {name} blocks: {n_groups} groups in {seconds:.0f} CPU-seconds")


if __name__ == "__main__":
    warnings.simplefilter("ignore", est.EstimationWarning)
    sections = {f.__name__: f for f in (clusters, selection, prediction, wide, growth)}
    for name in sys.argv[1:] or sections:
        sections[name]()

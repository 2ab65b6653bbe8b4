"""Measure conditional divergences beside the papers' estimator and a classifier's.

Usage: python benchmarks/divergences.py [SECTION ...]. The sections are accuracy and cost.
The families were written after the estimator.
"""

import sys
import time
import warnings

import numpy as np
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import table

import estimators as est

ROWS, SEEDS, ALPHAS = 2000, range(3), (1, 0.5)


# A condition draws n rows. The second sample's are `moved`.
def gaussian(width):
    return lambda rng, n, moved: rng.normal(0.6 * moved / width**0.5, 1, (n, width))


def skewed(width):
    return lambda rng, n, moved: rng.gamma(2, 1 + 0.15 * moved, (n, width))


def shops(rng, n, moved):
    """A shop among 25, a day of the week and a price."""
    return np.c_[rng.integers(25, size=n), rng.integers(7, size=n), rng.beta(2 + moved, 2, n)]


def patients(rng, n, moved):
    """Real rows, blurred so that none repeats. The second sample has more heavy patients."""
    rows = stats.zscore(load_diabetes().data)
    weights = expit(moved * rows[:, 2])
    return rng.normal(rng.choice(rows, n, p=weights / weights.sum()), 0.2)


class TwoModes:
    """Unit normals at `centre` ± 2, the upper one with probability `share`."""

    def __init__(self, centre, share):
        self.centre, self.share = centre, share

    def rvs(self, random_state):
        upper = random_state.random(len(self.centre)) < self.share
        return random_state.normal(self.centre + 4 * upper - 2)

    def logpdf(self, x):
        upper, lower = (stats.norm.logpdf(x, self.centre + side) for side in (2, -2))
        return np.logaddexp(np.log(self.share) + upper, np.log1p(-self.share) + lower)


def friedman(z):
    u = stats.norm.cdf(z.T)
    return 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]


def demand(z):
    return np.exp(2.5 + np.sin(7 * z[:, 0]) + 0.5 * (z[:, 1] > 4) - 1.5 * z[:, 2])


def risk(z):
    return z[:, 2] + np.maximum(z[:, 3], 0) * z[:, 8] - np.abs(z[:, 0])


# Each family is a condition, and the conditional law of the first sample (t = 1) or the second.
FAMILIES = {
    "Friedman's function of 5 among 8, shifted": (
        gaussian(8),
        lambda z, t: stats.norm(friedman(z) + t),
    ),
    "A radius in 4, Laplace noise, widened": (
        gaussian(4),
        lambda z, t: stats.laplace(4 * np.linalg.norm(z, axis=1), 1 + 1.2 * t),
    ),
    "Lifetimes given 3 skewed columns, another hazard": (
        skewed(3),
        lambda z, t: stats.weibull_min(1 + 1.5 * t, scale=z[:, 0] / (1 + z[:, 1])),
    ),
    "Two modes whose weights follow 3 columns, reversed": (
        gaussian(3),
        lambda z, t: TwoModes(z[:, 0] * z[:, 1], expit((2 * t - 1) * z[:, 2])),
    ),
    "Skewness that follows 2 columns, against none": (
        gaussian(2),
        lambda z, t: stats.skewnorm(3 * t * z[:, 0], np.cos(2 * z[:, 1])),
    ),
    "Sales by shop, day and price, up by 40%": (
        shops,
        lambda z, t: stats.poisson(demand(z) * (1 + 0.4 * t)),
    ),
    "A diagnosis given 10 real columns, other odds": (
        patients,
        lambda z, t: stats.bernoulli(expit(risk(z) + 1.5 * t)),
    ),
    "A change in a fifth of the condition, of 6": (
        gaussian(6),
        lambda z, t: stats.logistic(2 * np.tanh(z.sum(axis=1)) + 3 * t * (z[:, 0] > 0.84)),
    ),
    "No change: Friedman's function": (gaussian(8), lambda z, t: stats.norm(friedman(z))),
    "No change: sales": (shops, lambda z, t: stats.poisson(demand(z))),
    "No change: heavy tails given 10 real columns": (
        patients,
        lambda z, t: stats.t(3, 2 * risk(z), np.exp(z[:, 4] / 2)),
    ),
}


def draw(condition, law, rng, n=ROWS):
    z, w = condition(rng, n, 0), condition(rng, n, 1)
    return law(z, 1).rvs(random_state=rng), law(w, 0).rvs(random_state=rng), z, w


def renyi_mean(log_ratios, alpha):
    if alpha == 1:
        return log_ratios.mean()
    return logsumexp((alpha - 1) * log_ratios, b=1 / len(log_ratios)) / (alpha - 1)


def truths(condition, law):
    x, _, z, _ = draw(condition, law, np.random.default_rng(0), 200_000)
    p, q = (
        getattr(own, "logpmf" if x.dtype.kind == "i" else "logpdf")(x)
        for own in (law(z, 1), law(z, 0))
    )
    return [renyi_mean(p - q, alpha) for alpha in ALPHAS]


def log_odds(first, second):
    """Those of scikit-learn's perceptron, cross-validated, at the rows of the first sample."""
    rows = np.vstack([first, second])
    model = make_pipeline(StandardScaler(), MLPClassifier(early_stopping=True, random_state=0))
    folds, label = KFold(5, shuffle=True, random_state=0), np.arange(len(rows)) < len(first)
    shares = cross_val_predict(model, rows, label, cv=folds, method="predict_proba")[label]
    return np.log(shares.clip(1e-6)) @ [-1, 1]


def estimates(x, y, z, w):
    """Return the default's, the papers' and the classifier's at each order, and any warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        default = [est.divergence(x, y, given=z, given_y=w, alpha=alpha) for alpha in ALPHAS]
    papers = [est.divergence(x, y, given=z, given_y=w, alpha=a, estimator="knn") for a in ALPHAS]
    ratios = log_odds(np.c_[x, z], np.c_[y, w]) - log_odds(z, w)
    return np.c_[default, papers, [renyi_mean(ratios, alpha) for alpha in ALPHAS]], bool(caught)


def accuracy():
    errors = []

    def row(name, family):
        true = np.array(truths(*family))[:, None]
        runs = [estimates(*draw(*family, np.random.default_rng(seed))) for seed in SEEDS]
        found, warned = zip(*runs, strict=True)
        errors.append(np.abs(found - true).mean(axis=0))
        return name, *np.c_[true, errors[-1]].ravel(), f"{sum(warned)} of {len(SEEDS)}"

    methods = ["Default", "`KNN()`", "MLP"]
    heading = ["Family", "KL", *methods, "Rényi ½", *methods, "Warned"]
    table(heading, map(row, FAMILIES, FAMILIES.values()))
    print("\nMean absolute errors, by order:", np.mean(errors, axis=0).round(3))


def cost():
    def seconds(work, *arguments, **options):
        start = time.process_time()
        work(*arguments, **options)
        return time.process_time() - start

    def row(name):
        x, y, z, w = draw(*FAMILIES[name], np.random.default_rng(0), 30_000)
        ours = [seconds(est.divergence, x[:n], y[:n], given=z[:n], given_y=w[:n]) for n in sizes]
        rows = np.c_[x, z][:3000], np.c_[y, w][:3000]
        return name, *ours[1:], seconds(log_odds, *rows)

    sizes = 500, 3000, 30_000  # The first compiles the networks.
    table(
        ["Processor seconds", "3000 rows", "30000 rows", "MLP, 3000 rows"],
        map(row, [*FAMILIES][:6]),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("accuracy", "cost"):
        {"accuracy": accuracy, "cost": cost}[name]()

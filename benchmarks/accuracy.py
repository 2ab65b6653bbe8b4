"""Print the error of the default information and divergence beside other estimators, in Markdown.

Usage: python benchmarks/accuracy.py [--rows N] [--seeds N] [--alpha A] [--each]
"""

import argparse
import warnings
from functools import partial

import ennemi
import numpy as np
from information_tasks import TASKS, truth
from scipy import stats
from scipy.special import logsumexp
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import estimators as est

DIVERGENCES = {
    "equal Gaussians, 10 columns": (stats.norm(), stats.norm(), 10),
    "shifted Gaussians, 10 columns": (stats.norm(0.3), stats.norm(), 10),
    "distant Gaussians, 1 column": (stats.norm(3), stats.norm(), 1),
    "wider Gaussian, 2 columns": (stats.norm(0, 2), stats.norm(), 2),
    "wider Laplace, 1 column": (stats.laplace(0, 3), stats.laplace(), 1),
    "shifted Laplace, 3 columns": (stats.laplace(2), stats.laplace(), 3),
    "shifted Cauchy, 3 columns": (stats.cauchy(1), stats.cauchy(), 3),
    "nested uniforms, 2 columns": (stats.uniform(), stats.uniform(0, 2), 2),
}


def default(draw, alpha):
    return est.mutual_information(draw.x, draw.y, given=draw.z, alpha=alpha)


def kraskov(draw, alpha):
    """The textbook estimator, on standardised columns with a trace of noise to break ties."""
    noise = partial(np.random.default_rng(0).normal, 0, 1e-10)
    x, y, z = (v if v is None else v / v.std(0) + noise(v.shape) for v in (draw.x, draw.y, draw.z))
    plain = est.KSG(twin=False, prepare=False)
    return est.mutual_information(x, y, given=z, alpha=alpha, estimator=plain)


def scikit_learn(draw, alpha):
    if alpha != 1 or draw.z is not None or draw.x.shape[1] + draw.y.shape[1] > 2:
        return np.nan
    score = mutual_info_classif if is_discrete(draw.y) else mutual_info_regression
    return score(draw.x, draw.y[:, 0], discrete_features=is_discrete(draw.x), random_state=0)[0]


def with_ennemi(draw, alpha):
    if alpha != 1 or draw.x.shape[1] + draw.y.shape[1] > 2:
        return np.nan
    kinds = {"discrete_x": is_discrete(draw.x), "discrete_y": is_discrete(draw.y)}
    return ennemi.estimate_mi(draw.y[:, 0], draw.x, cond=draw.z, **kinds).item()


def is_discrete(values):
    return values.dtype.kind == "i"


def errors(task, n, seeds, alpha):
    """Return each estimator's mean absolute error, or NaN where it does not take the task."""
    draws = [task(np.random.default_rng(seed), n) for seed in seeds]
    methods = default, kraskov, scikit_learn, with_ennemi
    estimates = np.array([[method(draw, alpha) for method in methods] for draw in draws])
    return np.abs(estimates - truth(task, alpha)).mean(axis=0)


def divergence_errors(p, q, dim, n, seeds, alpha):
    points = p.ppf((np.arange(10**6) + 0.5) / 10**6)
    ratio = p.logpdf(points) - q.logpdf(points)
    power = logsumexp((alpha - 1) * ratio, b=1 / len(ratio))
    exact = dim * (ratio.mean() if alpha == 1 else power / (alpha - 1))
    estimates = []
    for rng in map(np.random.default_rng, seeds):
        x, y = (law.rvs((n, dim), random_state=rng) for law in (p, q))
        estimates.append([est.divergence(x, y, alpha=alpha, estimator=e) for e in (None, "knn")])
    return exact, *np.abs(np.array(estimates) - exact).mean(axis=0)


def show(header, rows):
    print("\n|", " | ".join(header), "|\n|---" + "|--:" * (len(header) - 1) + "|")
    for name, values in rows.items():
        print("|", name, "|", " | ".join("" if np.isnan(v) else f"{v:.3f}" for v in values), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--alpha", type=float, default=1.0)
    parser.add_argument("--each", action="store_true", help="list the tasks with vectors too")
    args = parser.parse_args()
    settings = args.rows, range(100, 100 + args.seeds), args.alpha
    warnings.simplefilter("ignore")

    found = {
        (kind, name): errors(task, *settings)
        for kind, tasks in TASKS.items()
        for name, task in tasks.items()
    }
    kinds = {
        f"{kind} ({len(tasks)})": np.mean([found[kind, name][:2] for name in tasks], axis=0)
        for kind, tasks in TASKS.items()
    }
    kinds[f"All ({len(found)})"] = np.mean(list(found.values()), axis=0)[:2]
    show(["Kind of task", "Default", "Kraskov"], kinds)
    worst = max(found, key=lambda key: found[key][0] - found[key][1])
    print("\nLeast favourable task:", *worst, found[worst][:2].round(3))
    listed = {": ".join(key): e for key, e in found.items() if args.each or np.isfinite(e[3])}
    show(["Task", "Default", "Kraskov", "scikit-learn", "ennemi"], listed)
    divergences = {name: divergence_errors(*laws, *settings) for name, laws in DIVERGENCES.items()}
    show(["Divergence", "Truth", "Default", "`KNN()`"], divergences)


if __name__ == "__main__":
    main()

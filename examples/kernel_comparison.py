"""Do neighbours estimate conditional information better than plugged-in kernel densities?

After Póczos and Schneider (2012). The plug-in takes four leave-one-out Gaussian kernel estimates,
with Scott's bandwidth. Its fixed width blurs a tight dependence, and it takes N squared steps.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import estimators as est

ALPHA, R = 0.7, 0.9
TRUTH = -np.log(1 - R**2) / 2 - np.log(1 - (1 - ALPHA) ** 2 * R**2) / (2 * (ALPHA - 1))


def kernel_log_density(*columns):
    points = np.column_stack(columns)
    n, dim = points.shape
    widths = points.std(axis=0) * n ** (-1 / (dim + 4))
    exponents = -cdist(points / widths, points / widths, "sqeuclidean") / 2
    np.fill_diagonal(exponents, -np.inf)
    return logsumexp(exponents, axis=1, b=1 / (n - 1)) - np.log(np.sqrt(2 * np.pi) * widths).sum()


def plug_in(x, y, z):
    ratio = kernel_log_density(x, y, z) + kernel_log_density(z)
    ratio -= kernel_log_density(x, z) + kernel_log_density(y, z)
    return logsumexp((ALPHA - 1) * ratio, b=1 / len(z)) / (ALPHA - 1)


def neighbours(estimator):
    return lambda x, y, z: est.mutual_information(x, y, given=z, alpha=ALPHA, estimator=estimator)


def draw(n, seed):
    a, b, z = np.random.default_rng(seed).normal(size=(3, n))
    return z + a, z + R * a + np.sqrt(1 - R**2) * b, z


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller samples")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
sizes, seeds = ([100, 400], range(2)) if args.quick else ([100, 300, 1000, 3000], range(10))

methods = {
    "kernel plug-in": plug_in,
    "neighbours, as published": neighbours(est.KNN(prepare=False)),
    "default": neighbours(est.KSG()),
}
figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, method in methods.items():
    estimates = np.array([[method(*draw(n, seed)) for seed in seeds] for n in sizes])
    errors = np.sqrt(np.mean((estimates - TRUTH) ** 2, axis=1))
    ax.loglog(sizes, errors, "o-", label=name)
    print(f"{name:25} error at N = {sizes[-1]}: {errors[-1]:.3f}")
ax.set(title=f"I(X; Y | Z) = {TRUTH:.2f} at alpha = {ALPHA}", xlabel="rows")
ax.set_ylabel("root mean square error (nats)")
ax.legend()
figure.savefig(args.out / "kernel_comparison.png", dpi=120)

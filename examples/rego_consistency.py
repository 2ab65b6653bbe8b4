"""Does REGO converge to the total correlation of ten columns?

After Póczos, Kirshner and Szepesvári (2010), on log-normal columns whose logarithms all correlate
by 0.5. As published it converges, but too slowly to use: in ten dimensions nearly every row is
near a face of the cube. The edge correction removes most of that bias.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import estimators as est

ALPHA, DIM = 0.7, 10
COVARIANCE = 0.5 + 0.5 * np.eye(DIM)
VARIANCES = np.linalg.eigvalsh(COVARIANCE)
TRUTH = np.sum(np.log(ALPHA + (1 - ALPHA) * VARIANCES) / (1 - ALPHA) - np.log(VARIANCES)) / 2
ESTIMATORS = {
    "neighbours, as published": est.REGO("knn", calibration="limit"),
    "spanning tree, as published": est.REGO("mst", calibration="limit"),
    "neighbours, null calibration": est.REGO("knn", calibration="null"),
    "neighbours, edge correction": est.REGO("knn"),
    "spanning tree, edge correction": est.REGO("mst"),
    "default, with twins": None,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller samples")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
sizes, seeds = ([100, 300], range(1)) if args.quick else ([300, 1000, 3000, 10000, 30000], range(2))

figure, ax = plt.subplots(figsize=(8.5, 4), layout="constrained")
for name, estimator in ESTIMATORS.items():
    means = []
    for n in sizes:
        generators = map(np.random.default_rng, seeds)
        draws = (np.exp(g.multivariate_normal(np.zeros(DIM), COVARIANCE, n)) for g in generators)
        means.append(
            np.mean([est.total_correlation(x, alpha=ALPHA, estimator=estimator) for x in draws])
        )
    ax.semilogx(sizes, means, "o-", label=name)
    print(f"{name:31} error at N = {sizes[-1]}: {means[-1] - TRUTH:+.3f}")
ax.axhline(TRUTH, color="black", linestyle="--", label="truth")
ax.set(xlabel="rows", ylabel=f"total correlation at alpha = {ALPHA} (nats)")
figure.legend(loc="outside right center")
figure.savefig(args.out / "rego_consistency.png", dpi=120)

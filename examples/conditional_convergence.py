"""Does the conditional Rényi information converge on Gaussians, whatever the k?

After Póczos and Schneider (2012). X = Z + A and Y = Z + B, where A and B are correlated. Their
estimator is drawn with split and with overlapping index sets, beside this library's default.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import estimators as est

ALPHA, R = 0.7, 0.6
TRUTH = -np.log(1 - R**2) / 2 - np.log(1 - (1 - ALPHA) ** 2 * R**2) / (2 * (ALPHA - 1))
PANELS = {
    "As published, split": lambda k: est.KNN(k, split=True, prepare=False),
    "As published, overlapping": lambda k: est.KNN(k, prepare=False),
    "Shared radius with twins": lambda k: est.KSG(k),
}


def estimate(n, estimator, seed):
    a, b, z = np.random.default_rng(seed).normal(size=(3, n))
    x, y = z + a, z + R * a + np.sqrt(1 - R**2) * b
    return est.mutual_information(x, y, given=z, alpha=ALPHA, estimator=estimator)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller samples")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
sizes, seeds = ([200, 500], range(1)) if args.quick else ([200, 600, 2000, 6000, 20000], range(6))

figure, panels = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for ax, (title, make) in zip(panels, PANELS.items(), strict=True):
    for k in (1, 2, 5, 10, 30, "√N"):
        estimators = {n: make(round(n**0.5) if k == "√N" else k) for n in sizes}
        means = [np.mean([estimate(n, estimators[n], seed) for seed in seeds]) for n in sizes]
        ax.semilogx(sizes, means, "o-", label=f"k = {k}")
        print(f"{title:26} k = {k:<3} error at N = {sizes[-1]}: {means[-1] - TRUTH:+.3f}")
    ax.axhline(TRUTH, color="black", linestyle="--", label="truth")
    ax.set(title=title, xlabel="rows")
panels[0].set_ylabel(f"I(X; Y | Z) at alpha = {ALPHA} (nats)")
panels[-1].legend(ncols=2)
figure.savefig(args.out / "conditional_convergence.png", dpi=120)

"""How far can one wild row move REGO, beside the entropy from the same graph without ranks?

After Póczos, Kirshner and Szepesvári (2010). The row's edges grow without limit in the data, but
among the ranks it can get no farther than a corner of the cube.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import estimators as est

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller samples")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
n, distances = (200, [10, 1e6]) if args.quick else (1000, np.logspace(0, 6, 13))
graphs = ["knn", "mst"] if args.quick else ["knn", "mst", "matching", "tsp"]

clean = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), n)
spoilt = [np.vstack([[far, -far, far], clean[1:]]) for far in distances]
functions = {"Entropy, without ranks": est.entropy, "REGO": est.total_correlation}

figure, panels = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, (title, function) in zip(panels, functions.items(), strict=True):
    for graph in graphs:
        estimator = est.REGO(graph, alpha=0.7, prepare=False)
        before, *after = (function(x, estimator=estimator) for x in (clean, *spoilt))
        ax.semilogx(distances, np.subtract(after, before), "o-", label=graph)
        print(f"{title:23} {graph:9} moves by {after[-1] - before:+.3f}")
    ax.set(title=title, xlabel="size of the wild row's values")
panels[0].set_ylabel("change in the estimate (nats)")
panels[1].legend(title="graph")
figure.savefig(args.out / "rego_outlier.png", dpi=120)

"""Does separating first help a classifier, when the label depends on one hidden subspace?

Three 2-D letters are mixed into six features, and the label says whether the first letter's point
is far from its centre. A decision tree cuts along one feature at a time, so it does best when that
letter has two features to itself.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import isa

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use two folds, not five")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

mixture = isa.datasets.letters("SAE", n_samples=2000, random_state=0)
radius = np.linalg.norm(mixture.sources[:, :2], axis=1)
label = radius > np.median(radius)

steps = {"mixed features": "passthrough", "PCA": PCA(whiten=True), "ISA": isa.ISA(subspace_dims=2)}
accuracy = {}
for name, step in steps.items():
    pipeline = make_pipeline(step, DecisionTreeClassifier(max_depth=6, random_state=0))
    accuracy[name] = cross_val_score(pipeline, mixture.X, label, cv=2 if args.quick else 5).mean()
    print(f"{name:15} {accuracy[name]:.3f}")

figure, ax = plt.subplots(figsize=(6, 2.4), layout="constrained")
ax.bar_label(ax.barh(list(accuracy), list(accuracy.values())), fmt="%.2f", padding=3)
ax.set(xlabel="cross-validated accuracy of a decision tree (0.5 is chance)", xlim=(0, 1.05))
figure.savefig(args.out / "sklearn_pipeline.png", dpi=110)

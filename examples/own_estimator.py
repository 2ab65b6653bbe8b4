"""How do I separate with an estimator of my own?

This one scores each block by the log of its local spread: the variance among each row's neighbours.
It is checked, and then minimised.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial import KDTree

import estimators as est
import isa


@dataclass(frozen=True)
class LocalSpread(est.Objective):
    k: int = 20

    def refresh(self, state, y):
        return KDTree(y).query(y, self.k)[1].astype(np.int32)

    def value(self, neighbours, y):
        xp = y.__array_namespace__()
        spread = xp.var(y[neighbours], axis=1).sum(axis=1)
        return y.shape[1] / 2 * xp.mean(xp.log(spread + 1e-6))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer rows")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

est.check_contrast(LocalSpread())
data = isa.datasets.letters("OWN", n_samples=2000 if args.quick else 6000)
model = isa.ISA(2, estimator=LocalSpread()).fit(data.X)
print(f"Amari index {isa.metrics.amari_index(model.components_ @ data.mixing, 2):.4f}")
isa.plot.scatter(model.transform(data.X), model.subspace_dims_)
plt.savefig(args.out / "own_estimator.png", dpi=110)

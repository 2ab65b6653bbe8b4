"""Is digoxin clearance independent of urine flow, given creatinine clearance, in 35 patients?

Póczos and Schneider (2012) take this independence from medical knowledge, and estimate the
information after copying each row 300 times with jitter. Copies add no evidence, and that recipe
finds information in independent data too. A permutation test on the 35 rows is valid.

Pass a CSV file with the columns C, D and U (Edwards, Introduction to Graphical Modelling, section
3.1.4; `med` in the R package KPC). Without one, the patients are simulated.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import estimators as est

NAMES = {"C": "creatinine clearance", "D": "digoxin clearance", "U": "urine flow"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?", type=Path)
parser.add_argument("--quick", action="store_true", help="use fewer permutations")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

rng = np.random.default_rng(0)
if args.file:
    patients = pd.read_csv(args.file)
else:
    print("No file given: simulating 35 patients in whom D and U are independent given C.")
    c, d, u = rng.normal(size=(3, 35))
    patients = np.exp(pd.DataFrame({"C": 4 + c / 2, "D": 3.7 + c / 2 + d / 3, "U": c / 4 + u / 2}))

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
options = {"data": patients, "n_permutations": 199 if args.quick else 9999, "surrogates": "permute"}
for ax, (x, y, z) in zip(axes, ["UDC", "CDU", "CUD"], strict=True):
    result = est.independence_test(x, y, given=z, **options)
    print(f"{y} and {x} given {z}: {result.statistic:.2f} nats, p = {result.pvalue:.4f}")
    dots = ax.scatter(x, y, c=z, data=patients)
    ax.set(
        xlabel=NAMES[x], ylabel=NAMES[y], title=f"{y} and {x} given {z}: p = {result.pvalue:.2g}"
    )
    figure.colorbar(dots, label=NAMES[z])
figure.savefig(args.out / "digoxin.png", dpi=110)

shuffled = rng.permuted(patients[list(NAMES)].to_numpy(), axis=0)
copies = np.repeat(shuffled / shuffled.std(axis=0), 300, axis=0)
c, d, u = (copies + rng.normal(0, 0.01, copies.shape)).T
recipe = est.mutual_information(d, u, estimator=est.KSG(twin=False))
print(f"With the columns shuffled apart the truth is 0, but 300 copies give {recipe:.2f} nats.")

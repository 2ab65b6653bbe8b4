"""Can conditioning on one picture remove the dependence of two others, or create it?

After Póczos and Schneider (2012), with pixels as rows. Two noisy copies of a photograph depend on
each other, but not given the photograph. A photograph and some noise do not, except given their
sum. The photographs ship with scikit-learn: danielbuechele's and vultilion's, both CC BY 2.0.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_images

import estimators as est

ALPHA = 0.7

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller samples")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

rng = np.random.default_rng(0)
temple, flower = (image.mean(axis=2).round() for image in load_sample_images().images)
a, b, c = rng.normal(0, 40, (3, *temple.shape))
experiments = {
    "removes": {"noisy copy": temple + a, "another copy": temple + b, "photograph": temple},
    "creates": {"photograph": flower, "noise": a, "their sum, a little noisy": flower + a + c / 4},
}
pixels = rng.choice(temple.size, 1500 if args.quick else 20000, replace=False)

figure = plt.figure(figsize=(10, 5.6), layout="constrained")
for row, (effect, pictures) in zip(figure.subfigures(2), experiments.items(), strict=True):
    x, y, z = (picture.ravel()[pixels] for picture in pictures.values())
    plain, given = (est.mutual_information(x, y, given=v, alpha=ALPHA) for v in (None, z))
    finding = f"Z {effect} dependence: I(X; Y) = {plain:.3f} and I(X; Y | Z) = {given:.3f} nats"
    print(finding)
    row.suptitle(finding)
    for ax, symbol, (name, picture) in zip(
        row.subplots(1, 3), "XYZ", pictures.items(), strict=True
    ):
        ax.imshow(picture, cmap="gray")
        ax.set_title(f"{symbol}: {name}", fontsize="medium")
        ax.set_axis_off()
figure.savefig(args.out / "conditioning_images.png", dpi=120)

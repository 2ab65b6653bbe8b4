"""Can three triple exposures be taken apart, without knowing how they were blended?

A photograph's red, green and blue depend on each other, so each is a 3-D subspace. Two photographs
can also resemble each other in broad strokes (sky above, ground below), so the model is fitted on
differences between neighbouring pixels. Mixing is linear: what unmixes those unmixes the pixels.

The photographs ship with scikit-learn (CC BY 2.0, by danielbuechele and vultilion on Flickr) and
Matplotlib (Grace Hopper, US Navy, public domain).
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data
from sklearn.datasets import load_sample_images

import isa

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="fit on fewer pixels")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

portrait = plt.imread(get_sample_data("grace_hopper.jpg", asfileobj=False))
photographs = [image[:420, :510] / 255 for image in (*load_sample_images().images, portrait)]
blend = np.array([[0.45, 0.3, 0.25], [0.25, 0.45, 0.3], [0.3, 0.25, 0.45]])
mixing = np.kron(blend, np.eye(3))
mixed = np.concatenate(photographs, axis=2) @ mixing.T  # (height, width, 9)

edges = (mixed[:, 3:] - mixed[:, :-3]).reshape(-1, 9)
edges = np.random.default_rng(0).permutation(edges)[: 3000 if args.quick else 20_000]
# All three subjects are in the middle, so some dependence between the photographs is real.
with warnings.catch_warnings(action="ignore", category=isa.SeparationWarning):
    model = isa.ISA(subspace_dims=3).fit(edges)
error = isa.metrics.amari_index(model.components_ @ mixing, model.subspace_dims_)
print(f"Amari index {error:.4f}. {model.verdict_}")

# The basis inside a subspace is arbitrary, but its projection onto an exposure has true colours.
pixels = mixed.reshape(-1, 9)
# Whole photographs correlate where their edges do not, so the model's check would refuse them.
layers = [model.project(pixels, i, check=False)[:, :3].reshape(420, 510, 3) for i in range(3)]
recovered = [np.interp(layer, np.quantile(layer, [0.002, 0.998]), [0, 1]) for layer in layers]

figure, axes = plt.subplots(3, 3, figsize=(9, 7.2), layout="constrained")
stages = {"Photographs": photographs, "Mixed": np.split(mixed, 3, axis=2), "Separated": recovered}
for row, (title, images) in zip(axes, stages.items(), strict=True):
    row[0].set_ylabel(title, fontsize=13)
    for ax, image in zip(row, images, strict=True):
        ax.imshow(image.clip(0, 1))
        ax.set(xticks=[], yticks=[])
figure.savefig(args.out / "photographs.png", dpi=100)

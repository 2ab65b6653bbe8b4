"""Which edge filters go together in photographs? Hyvärinen and Hoyer's experiment (2000).

ICA of image patches finds edge filters, but they are not independent: an edge excites all the
filters near it. ISA groups those of one place and orientation, whatever their phase, as the complex
cells of the visual cortex do.

The photographs ship with scikit-learn (CC BY 2.0, by danielbuechele and vultilion on Flickr).
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

import isa

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer and smaller patches")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
side, n_patches, n_components = (6, 1500, 12) if args.quick else (16, 20_000, 160)

images = [image.mean(axis=2) for image in load_sample_images().images]
patches = np.vstack(
    [
        extract_patches_2d(image / image.std(), (side, side), max_patches=n_patches, random_state=0)
        for image in images
    ]
).reshape(-1, side**2)
# Brightness and contrast are shared by every filter, so each patch loses its own.
patches = np.random.default_rng(0).permutation(patches - patches.mean(axis=1, keepdims=True))
contrast = patches.std(axis=1, keepdims=True)
patches /= contrast + 0.1 * contrast.mean()

# Neighbouring subspaces still share some of their energy, which the verdict would point out.
with warnings.catch_warnings(action="ignore", category=isa.SeparationWarning):
    model = isa.ISA(4, n_components=n_components).fit(patches)

n_subspaces = len(model.subspace_dims_)
figure, axes = plt.subplots(-(-n_subspaces // 4), 4, figsize=(9, 6.5), layout="constrained")
for ax in axes.flat:
    ax.axis("off")
for number, ax in enumerate(axes.flat[:n_subspaces]):
    patterns = model.mixing_.T[model.labels_ == number].reshape(-1, side, side)
    patterns = patterns / abs(patterns).max(axis=(1, 2), keepdims=True)
    framed = np.pad(patterns, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    ax.imshow(np.hstack(framed)[:, :-1], cmap="gray", vmin=-1, vmax=1)
figure.suptitle("Each strip is one subspace")
figure.savefig(args.out / "edge_filters.png", dpi=100)

"""Can a network learn a noisy code that tells a class, and forgets the site that a row came from?

Each site shifts and stretches the measurements in its own way. The encoder is trained with Optax on
two informations alone, with no decoder and no adversary. A nearest-neighbour classifier on fresh
rows then judges what the code has kept.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import optax
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from estimators.differentiable import mutual_information

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="take fewer steps")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)
centres, offsets = rng.normal(size=(2, 3, 8))


def draw(n):
    label, site = rng.integers(3, size=(2, n))
    x = (centres[label] + 0.5 * rng.normal(size=(n, 8))) * (1 + site[:, None] / 2)
    return x + 2 * offsets[site], label, site


def encode(weights, x):
    return jnp.tanh(jnp.tanh(x @ weights["hidden"] + weights["bias"]) @ weights["code"])


def loss(weights, x, label, site, noise):
    # Clusters that lie apart hold all their information, however far: noise gives them a gradient.
    code = encode(weights, x) + noise
    return 3 * mutual_information(code, site) - mutual_information(code, label)


optimizer = optax.adam(0.01)


@jax.jit
def step(weights, state, batch):
    updates, state = optimizer.update(jax.grad(loss)(weights, *batch), state)
    return optax.apply_updates(weights, updates), state


shapes = {"hidden": (8, 32), "bias": (32,), "code": (32, 2)}
start = weights = {name: 0.3 * rng.normal(size=shape) for name, shape in shapes.items()}
state = optimizer.init(weights)
for _ in range(30 if args.quick else 400):
    weights, state = step(weights, state, (*draw(256), 0.3 * rng.normal(size=(256, 2))))

x, label, site = draw(1500)
figure, panels = plt.subplots(2, 2, figsize=(8, 7), layout="constrained")
for row, (when, chosen) in zip(panels, {"Before": start, "After": weights}.items(), strict=True):
    code = np.asarray(encode(chosen, x)) + 0.3 * rng.normal(size=(len(x), 2))
    for ax, (name, truth) in zip(row, {"class": label, "site": site}.items(), strict=True):
        accuracy = cross_val_score(KNeighborsClassifier(15), code, truth).mean()
        title = f"{when}: {accuracy:.0%} right about the {name}"
        ax.scatter(*code.T, c=truth, s=5)
        ax.set_title(title)
        print(title, "(chance is 33%)")
figure.savefig(args.out / "train_with_information.png", dpi=120)

"""Can a graph's Rényi entropy find a foetus's heartbeat among its mother's?

Electrodes on the mother see both hearts, each a source of several dimensions. This minimises the
kNN and the REGO information between subspaces over rotations, with JAX and Optax, and draws them.

Give it a recording, such as foetal_ecg.dat from the DaISy database (De Moor, KU Leuven), whose
first column is time. Without one, it simulates the two hearts.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import optax

import estimators as est
import isa
from isa import functional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", nargs="?", type=Path, help="a file that isa.read takes")
parser.add_argument(
    "--dims", type=int, nargs="+", default=[4, 2, 1, 1], help="the subspaces' sizes"
)
parser.add_argument("--rate", type=float, default=250, help="rows a second")
parser.add_argument("--quick", action="store_true", help="use fewer rows and steps")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)


def heart(time, beats_per_second, dim):
    """Each beat is a loop in space: its coordinates are Hermite functions of the time from it."""
    phase = (time * beats_per_second % 1 - 0.5) * 20
    return np.polynomial.hermite_e.hermevander(phase, dim - 1) * np.exp(-(phase[:, None] ** 2) / 2)


if args.path:
    X = isa.read(args.path).table.select_dtypes("number").to_numpy()
    X = X[:, ~(np.diff(X, axis=0) > 0).all(axis=0)]  # A column that only rises is a clock.
else:
    rng, time = np.random.default_rng(0), np.arange(600 if args.quick else 2500) / args.rate
    sources = [
        heart(time, 1.3, 4),
        heart(time, 2.3, 2),
        np.sin(2 * time),
        rng.normal(size=len(time)),
    ]
    X = isa.datasets.mix([rng.normal(source, 0.02) for source in sources]).X

white, whitening = functional.whiten(X)
start = functional.start(white, args.dims)
time, edges = np.arange(len(X)) / args.rate, np.cumsum(args.dims)[:-1]

figure, axes = plt.subplots(1, 3, figsize=(13, 5), sharex=True, layout="constrained")


def draw(ax, blocks, title):
    """Stack the columns, each at its own scale, with one colour a block."""
    columns = [(number, column) for number, block in enumerate(blocks) for column in block.T]
    for place, (number, column) in enumerate(columns):
        ax.plot(time, column / np.ptp(column) - place, color=f"C{number}", linewidth=0.6)
    ax.set(title=title, xlabel="seconds", yticks=[])


draw(axes[0], [X - X.mean(axis=0)], "The electrodes")
for ax, objective in zip(axes[1:], (est.KNN(alpha=0.9), est.REGO(alpha=0.9)), strict=True):
    options = {"optimizer": optax.adam(0.05), "n_steps": 10 if args.quick else 60}
    found = functional.fit(white, args.dims, start, objective=objective, **options)
    name, gain = type(objective).__name__, found.history[0] - found.history[-1]
    print(f"{name} left {gain:.2f} nats less between the subspaces than ICA with grouping did.")
    draw(ax, np.split(white @ found.rotation.T, edges, axis=1), f"{name}, one colour a subspace")
figure.savefig(args.out / "foetal_ecg.png", dpi=110)
